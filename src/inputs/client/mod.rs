//! MCP client configs: the servers that they wire in, and what they approve unasked.

pub mod approvals;
mod entry;
mod formats;

use std::collections::HashMap;
use std::sync::Arc;

use smol_str::SmolStr;

use self::approvals::Approvals;
use self::entry::EntryReader;
pub use self::entry::{digest, is_disabled};
pub use self::formats::Client;
use self::formats::{Format, Keys};
use crate::finding::Findings;
use crate::launch::server::Server;
use crate::syntax::{self, Budget, Language, Node, write};
use crate::text::source::{Source, Span, Text};

const LONGEST_NAME: usize = 256;

#[derive(Debug)]
pub struct ClientConfig {
    pub source: Arc<Source>,
    pub client: Client,
    /// The folder of the project that it configures; empty at the root.
    pub project: String,
    pub servers: Vec<Server>,
    /// Every entry, including those that gave no server.
    pub entries: Vec<Declared>,
    pub approvals: Approvals,
    /// The whole file, if all of it is about MCP.
    pub whole: Option<Node>,
    /// The definitions behind `${input:id}`.
    pub inputs: Vec<Node>,
}

#[derive(Debug)]
pub struct Declared {
    pub name: Text,
    pub section: Keys,
    pub node: Node,
    /// Whether it is valid with no command or URL, as an entry for a Zed extension is.
    pub is_defined_elsewhere: bool,
}

pub fn is_config(path: &str) -> bool {
    formats::of(path).is_some()
}

/// Whether a folder of this name gives the files in it their meaning.
pub fn is_config_folder(name: &str) -> bool {
    formats::is_folder(name)
}

/// `path` picks the format. It differs from the source's path when it is a link.
/// `None` with no findings means that the file says nothing about MCP.
pub fn read(
    path: &str,
    source: &Arc<Source>,
    budget: &mut Budget,
    findings: &mut Findings,
) -> Option<ClientConfig> {
    let (format, project) = formats::of(path)?;
    if !format.may_concern_mcp(&source.text) {
        return None;
    }
    let watched = std::cell::OnceCell::new();
    let matters = |root: &Node, span: Span| {
        let holds = |part: &Span| part.start <= span.start && span.end <= part.end;
        format.is_dedicated()
            || watched
                .get_or_init(|| watched_spans(format, root))
                .iter()
                .any(holds)
    };
    let root = if format.language() == Language::Jsonc && is_blank(&source.text) {
        Node::detached(syntax::Value::Map([].into()))
    } else {
        syntax::parse_noting(source, format.language(), budget, findings, matters)?
    };
    let inputs = inputs(format, &root);
    let mut reader = EntryReader {
        source,
        format,
        inputs: input_digests(&inputs),
        faults: Vec::new(),
    };
    if root.as_map().is_none() && format.is_dedicated() {
        reader.mismatch::<()>(
            &root,
            super::file_name(path),
            "a mapping that holds servers",
        );
    }
    let mut entries = entries(&mut reader, &root);
    let approvals = reader.approvals(&root, &entries);
    let commands = format
        .settings
        .iter()
        .filter(|_| format.client == Client::Gemini);
    let mut servers: Vec<Server> = commands
        .filter_map(|keys| reader.bare_command(keys, at(&root, keys)?))
        .collect();
    let commands = Vec::from_iter(servers.iter().map(|server| Declared {
        name: server.name.clone(),
        section: server.section,
        node: server.entry.clone(),
        is_defined_elsewhere: false,
    }));
    reader.report(None, &root, findings);
    for entry in &mut entries {
        let server = reader.server(&entry.name, entry.section, &entry.node);
        entry.is_defined_elsewhere = server.is_none() && reader.faults.is_empty();
        servers.extend(server);
        reader.report(Some(&entry.name), &entry.node, findings);
    }
    entries.extend(commands);
    let is_silent =
        entries.is_empty() && approvals.lists.is_empty() && approvals.started.is_empty();
    (format.is_dedicated() || !is_silent || !approvals.stopped.is_empty()).then(|| ClientConfig {
        source: Arc::clone(source),
        client: format.client,
        project: project.to_owned(),
        servers,
        entries,
        approvals,
        whole: format.is_dedicated().then_some(root),
        inputs,
    })
}

/// The value that nested `keys` lead to, unless it is null.
fn at<'n>(root: &'n Node, keys: &[&str]) -> Option<&'n Node> {
    keys.iter().try_fold(root, |node, key| node.given(key))
}

/// Editors create these files empty, and people comment out all of one.
fn is_blank(text: &str) -> bool {
    let lines = text
        .trim_start_matches('\u{feff}')
        .split(['\n', '\r', '\u{2028}', '\u{2029}']);
    lines
        .map(str::trim)
        .all(|line| line.is_empty() || line.starts_with("//"))
}

/// The parts of a general settings file that concern MCP: their values, and the keys on the way.
fn watched_spans(format: &Format, root: &Node) -> Vec<Span> {
    let mut spans = Vec::new();
    for keys in format.sections.iter().chain(format.settings) {
        let value = keys.iter().try_fold(root, |node, key| {
            let entry = node.entry(key)?;
            spans.push(entry.key.span);
            Some(&entry.value)
        });
        spans.extend(value.map(|value| value.span));
    }
    spans
}

fn entries(reader: &mut EntryReader, root: &Node) -> Vec<Declared> {
    let format = reader.format;
    let declare = |section: Keys, entry: &syntax::Entry| {
        let (name, node) = (entry.key.as_text()?, entry.value.clone());
        Some(Declared {
            name,
            section,
            node,
            is_defined_elsewhere: false,
        })
    };
    let mut entries = Vec::new();
    for &section in format.sections {
        let Some(node) = at(root, section) else {
            continue;
        };
        let has_servers = || {
            node.entries()
                .iter()
                .any(|entry| entry::has_launch(&entry.value))
        };
        if section == ["servers"] && !format.is_dedicated() && !has_servers() {
            continue;
        }
        let map = node
            .as_map()
            .or_else(|| reader.mismatch(node, &section.join("."), "a mapping of servers"));
        entries.extend(
            map.unwrap_or_default()
                .iter()
                .filter_map(|entry| declare(section, entry)),
        );
    }
    // A plugin's `.mcp.json` has its servers at the top.
    if format.is_dedicated() && format.client == Client::Claude {
        let is_server = |entry: &&syntax::Entry| {
            entry::has_launch(&entry.value) && !format.sections.contains(&[entry.name()].as_slice())
        };
        entries.extend(
            root.entries()
                .iter()
                .filter(is_server)
                .filter_map(|entry| declare(&[], entry)),
        );
    }
    // A name is repeated in each of its server's approvals and findings.
    for entry in entries.extract_if(.., |entry| entry.name.len() > LONGEST_NAME) {
        reader.faults.push((
            entry.name.span,
            format!("a server's name may have at most {LONGEST_NAME} bytes"),
        ));
    }
    entries
}

/// `inputs` stands beside the servers.
fn inputs(format: &Format, root: &Node) -> Vec<Node> {
    let mut parents: Vec<_> = format
        .sections
        .iter()
        .filter_map(|keys| Some(keys.split_last()?.1))
        .collect();
    parents.dedup();
    let lists = parents
        .into_iter()
        .filter_map(|keys| at(root, keys)?.get("inputs"));
    lists.flat_map(Node::items).cloned().collect()
}

/// What an input asks its user is left out: only what it runs or fills in matters.
fn input_digests(inputs: &[Node]) -> HashMap<SmolStr, SmolStr> {
    let mut effects: HashMap<SmolStr, String> = HashMap::new();
    for input in inputs {
        let Some(id) = input.get("id").and_then(Node::as_text) else {
            continue;
        };
        let fields = ["command", "args", "default", "options"]
            .map(|field| input.get(field).map(write::canonical));
        effects
            .entry(id.value)
            .or_default()
            .push_str(&format!("{fields:?}"));
    }
    let digest_of = |effect: String| digest(&Node::detached(syntax::Value::Str(effect.into())));
    effects
        .into_iter()
        .map(|(id, effect)| (id, digest_of(effect)))
        .collect()
}
