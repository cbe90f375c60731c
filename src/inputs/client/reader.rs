//! What is gathered while one client config is read.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use smol_str::SmolStr;

use super::dialects::Client;
use super::entry::holds_servers;
use super::format::{Contents, Format};
use super::graded::as_written;
use super::heed::{Heed, Ineffective};
use super::layers::Layer;
use super::mentions::Mentions;
use super::places::Found;
use super::settings::Setting;
use super::topic::{AgentGrant, EntryId, Part, Topic};
use super::{ClientConfig, Command, Declared, Include, Skill, Subagent};
use crate::finding::{Finding, Findings, Rule};
use crate::grant::{Grant, Power, digest};
use crate::inputs::file_name;
use crate::launch::server::Server;
use crate::syntax::{Node, Value};
use crate::text::secrets;
use crate::text::source::{Source, Span, Text};
use crate::text::words::quote;

/// A name is repeated in each of its server's grants and findings.
const LONGEST_NAME: usize = 256;

pub struct ConfigReader<'a> {
    pub path: SmolStr,
    pub source: &'a Arc<Source>,
    pub client: Client,
    pub format: &'static Format,
    pub project: &'a str,
    precedence: usize,
    /// For a setting whose meaning depends on another.
    pub root: Node,
    /// Whether `mcpServers` or `servers` at the top holds a server.
    pub has_server_section: bool,
    pub limits_only_itself: bool,
    pub subagent: Subagent,
    pub grants: Vec<AgentGrant>,
    pub commands: Vec<Command>,
    pub includes: Vec<Include>,
    pub mentions: Mentions,
    pub variables: Vec<(String, String)>,
    pub skill: Option<Skill>,
    pub custom_agents: Vec<Text>,
    /// The values in which a reference to a file brings in only prose.
    pub harmless_values: HashSet<Span>,
    pub servers: Vec<Server>,
    pub entries: Vec<Declared>,
    pub inputs: Vec<Node>,
    /// What each input runs or fills in, by id.
    pub input_effects: HashMap<SmolStr, String>,
    /// Entries are read last, since an input may be defined after the server that uses it.
    unread_entries: Vec<Setting>,
    /// Where keys may have dots, the first setting that was read under each path.
    pub spellings: HashMap<String, Setting>,
    /// The entry that is being read.
    pub current: Option<EntryId>,
    /// What the client makes of the file as a whole.
    pub file_heed: Heed,
    pub ineffective: Vec<Ineffective>,
    pub layer: Layer,
    /// The names and commands of the hooks that the file switches off, once they are read.
    pub disabled_hooks: Option<HashSet<SmolStr>>,
    /// The first key that a mapping has twice.
    pub repeated_key: Option<Span>,
    pub mcp_spans: Vec<Span>,
    /// What is wrong with the part that is being read.
    pub faults: Vec<(Span, String)>,
    pub findings: Findings,
}

impl<'a> ConfigReader<'a> {
    pub fn new(path: &str, source: &'a Arc<Source>, found: Found<'a>) -> Self {
        Self {
            path: path.into(),
            source,
            client: found.client,
            format: found.format,
            project: found.project,
            precedence: found.precedence,
            root: Node::detached(Value::Null),
            has_server_section: false,
            limits_only_itself: found.format.contents == Contents::Prose,
            subagent: Subagent::default(),
            grants: Vec::new(),
            commands: Vec::new(),
            includes: Vec::new(),
            mentions: Mentions::default(),
            variables: Vec::new(),
            skill: None,
            custom_agents: Vec::new(),
            harmless_values: HashSet::new(),
            servers: Vec::new(),
            entries: Vec::new(),
            inputs: Vec::new(),
            input_effects: HashMap::new(),
            unread_entries: Vec::new(),
            spellings: HashMap::new(),
            current: None,
            file_heed: Heed::Obeyed,
            ineffective: Vec::new(),
            layer: Layer::default(),
            disabled_hooks: None,
            repeated_key: None,
            mcp_spans: Vec::new(),
            faults: Vec::new(),
            findings: Findings::default(),
        }
    }

    pub fn read_root(&mut self, root: &Node) {
        self.root = root.clone();
        let mut sections = ["mcpServers", "servers"]
            .into_iter()
            .filter_map(|key| root.get(key));
        self.has_server_section = sections.any(holds_servers);
        if root.as_map().is_some() {
            self.walk(&Setting::root(root), self.format.table);
        } else if self.format.is_dedicated() && !(self.format.is_lenient && root.is_null()) {
            let name = file_name(&self.path).to_owned();
            self.mismatch::<()>(root, &name, "a mapping that holds servers");
        }
        if let Some(then) = self.format.then {
            then(self, root);
        }
        self.report_faults(None, root);
        self.weigh_inputs();
        for entry in std::mem::take(&mut self.unread_entries) {
            self.read_entry(&entry);
            self.report_faults(Some(entry.key()), &entry.value);
        }
        self.weigh_file();
    }

    pub fn finish(self) -> ClientConfig {
        ClientConfig {
            path: self.path,
            source: Arc::clone(self.source),
            client: self.client,
            project: self.project.to_owned(),
            precedence: self.precedence,
            servers: self.servers,
            entries: self.entries,
            grants: self.grants,
            ineffective: self.ineffective,
            layer: Box::new(self.layer),
            commands: self.commands,
            includes: self.includes,
            mentions: self.mentions,
            variables: self.variables,
            skill: self.skill,
            custom_agents: self.custom_agents,
            contents: self.format.contents(),
            limits_only_itself: self.limits_only_itself,
            subagent: self.subagent,
            inputs: self.inputs,
        }
    }

    /// Whose rules and settings these are: the file's, or "" where the client merges its files.
    /// A file that only some systems open must not hold back what the others allow.
    pub fn holder(&self) -> SmolStr {
        if self.client.dialect().merges_files
            && !self.format.has_own_rules
            && self.format.is_spelled_exactly(&self.path, self.project)
        {
            SmolStr::default()
        } else {
            self.path.clone()
        }
    }

    pub fn whole_file(&self) -> Span {
        Span::new(0, self.source.text.len())
    }

    pub fn concerns_mcp(&self, span: Span) -> bool {
        let mut parts = self.mcp_spans.iter();
        self.format.is_dedicated()
            || parts.any(|part| part.start <= span.start && span.end <= part.end)
    }

    pub fn declare_servers(&mut self, section: &Setting) {
        if section.value.as_map().is_none() {
            self.mismatch::<()>(&section.value, &section.path(), "a mapping of servers");
        }
        for entry in section.children() {
            self.declare_server(entry);
        }
    }

    pub fn declare_server(&mut self, entry: Setting) {
        if entry.key().len() > LONGEST_NAME {
            let fault = format!("a server's name may have at most {LONGEST_NAME} bytes");
            self.faults.push((entry.key_span, fault));
        } else {
            self.unread_entries.push(entry);
        }
    }

    pub fn grant(&mut self, topic: Topic, power: Power, target: impl Into<SmolStr>, span: Span) {
        self.grants.push(Grant {
            server: self.current.as_ref().map(|entry| entry.name.clone()),
            ..Grant::new(topic, power, target, self.source.at(span))
        });
    }

    /// Any change to a value in `setting` will need review.
    pub fn unexplained(&mut self, setting: &Setting) {
        if !setting.value.entries().is_empty() {
            setting
                .children()
                .for_each(|child| self.unexplained(&child));
        } else if !setting.value.is_null() {
            self.note_unexplained_commands(&quote(&setting.path()), setting.key(), &setting.value);
            self.note_likely_approvals(setting);
            self.unexplained_as(setting, Power::Decides(digest(&setting.value)));
        }
    }

    pub fn unexplained_as(&mut self, setting: &Setting, power: Power) {
        let keys = setting.keys.clone();
        let topic = match self.current.clone() {
            Some(entry) => Topic::Server {
                entry,
                part: Part::Unexplained { keys },
            },
            None => Topic::Unexplained {
                file: self.path.clone(),
                keys,
                item: None,
            },
        };
        self.grant(
            topic,
            power,
            shown(setting.key(), &setting.value),
            setting.span(),
        );
    }

    /// For an item of which only the direction is known: `power` is `Gives` or `Restrains`.
    pub fn unexplained_item(&mut self, list: &Setting, item: &Node, power: fn(SmolStr) -> Power) {
        let topic = Topic::Unexplained {
            file: self.path.clone(),
            keys: list.keys.clone(),
            item: Some(digest(item)),
        };
        self.grant(
            topic,
            power(SmolStr::default()),
            shown(list.key(), item),
            item.span,
        );
    }

    /// The client may be more forgiving than flowpin, so any edit to the file will need review.
    pub fn unreadable(&mut self) {
        self.unreadable_as(&self.source.digest());
    }

    pub fn unreadable_as(&mut self, identity: &str) {
        let topic = Topic::Unexplained {
            file: self.path.clone(),
            keys: Vec::new(),
            item: None,
        };
        self.grant(topic, Power::Decides(identity.into()), "", Span::default());
    }

    pub fn mismatch<T>(&mut self, node: &Node, field: &str, expected: &str) -> Option<T> {
        let fault = format!("{} must be {expected}, not {}", quote(field), node.kind());
        self.faults.push((node.anchor(), fault));
        None
    }

    /// The items of a setting that must be a list.
    pub fn items<'s>(&mut self, setting: &'s Setting) -> &'s [Node] {
        if !setting.value.is_null() && setting.value.as_list().is_none() {
            self.mismatch::<()>(&setting.value, setting.key(), "a list");
        }
        setting.value.items()
    }

    /// The strings of a list. Anything else in it is unexplained.
    pub fn names(&mut self, setting: &Setting) -> Vec<Text> {
        let items = self.items(setting);
        let names: Vec<Text> = items.iter().filter_map(Node::as_text).collect();
        if names.len() < items.len() {
            self.unexplained(setting);
        }
        names
    }

    /// Part of `node` went unchecked, so any edit to it makes these faults new.
    fn report_faults(&mut self, server: Option<&str>, node: &Node) {
        if self.faults.is_empty() {
            return;
        }
        if self.format.is_lenient {
            let key_span = std::mem::take(&mut self.faults)[0].0;
            let keys = vec![server.unwrap_or("servers").into()];
            let setting = Setting {
                keys,
                key_span,
                value: node.clone(),
            };
            return self.unexplained_as(&setting, Power::Gives(digest(node)));
        }
        let digest = digest(node);
        for (span, message) in self.faults.drain(..) {
            let finding = Finding::new(Rule::ConfigInvalid, self.source.at(span), &message);
            self.findings.push(Finding {
                server: server.map(Into::into),
                ..finding.identity(message + &digest)
            });
        }
    }
}

/// A value for a message, without its secrets.
fn shown(key: &str, value: &Node) -> String {
    secrets::redact(key, &as_written(value))
}
