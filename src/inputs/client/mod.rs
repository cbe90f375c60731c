//! The settings files of AI clients: the servers that they wire in, and all else that they grant.
//!
//! `dialects/` has one file for each client, mostly tables. `settings` walks a file along its table,
//! so that every value is read, or is known to be harmless, or becomes [`Topic::Unexplained`].

mod approvals;
mod autoruns;
mod claude_rules;
mod dialects;
mod entry;
mod entry_grants;
mod environment;
mod format;
mod graded;
mod opencode_rules;
mod patterns;
mod reader;
mod settings;
mod topic;

use std::sync::Arc;

use smol_str::SmolStr;

pub use self::autoruns::Command;
pub use self::dialects::Client;
use self::format::Format;
pub use self::format::is_config_folder;
use self::reader::ConfigReader;
pub use self::topic::{AgentGrant, EntryId, List, Part, Role, Topic, Verdict};
use crate::finding::{Findings, Rule};
use crate::launch::server::Server;
use crate::syntax::{self, Budget, Language, Node, Value};
use crate::text::source::{Source, Text};

#[derive(Debug)]
pub struct ClientConfig {
    /// The name that the client opens. For a link, `source` has the target's path.
    pub path: SmolStr,
    pub source: Arc<Source>,
    pub client: Client,
    /// The folder of the project that it configures; empty at the root.
    pub project: String,
    /// Among the client's files, the higher wins.
    pub precedence: usize,
    pub servers: Vec<Server>,
    /// Every entry, including those that gave no server.
    pub entries: Vec<Declared>,
    pub grants: Vec<AgentGrant>,
    /// What it runs unasked, besides its servers.
    pub commands: Vec<Command>,
    /// Whether all of the file is about MCP.
    pub is_dedicated: bool,
    /// The definitions behind `${input:id}`.
    pub inputs: Vec<Node>,
}

#[derive(Debug)]
pub struct Declared {
    pub name: Text,

    pub node: Node,
    /// Whether it is switched off in a way that its client heeds.
    pub is_off: bool,
}

pub fn is_config(path: &str) -> bool {
    format::of(path).is_some()
}

/// Whether a fault in the file's syntax is an error. Other files are read as far as they can be.
pub fn must_parse(path: &str, text: &str) -> bool {
    format::of(path).is_some_and(|found| found.format.may_concern_mcp(text))
}

/// `None` with no findings means that the file grants nothing.
pub fn read(
    path: &str,
    source: &Arc<Source>,
    budget: &mut Budget,
    findings: &mut Findings,
) -> Option<ClientConfig> {
    let found = format::of(path)?;
    let format = found.format;
    let is_strict = format.may_concern_mcp(&source.text);
    let mut reader = ConfigReader::new(path, source, found);
    let mut syntax_faults = Findings::default();
    match parse(source, format, budget, &mut syntax_faults) {
        Some(root) => {
            reader.read_root(&root);
            if is_strict {
                let faults = syntax_faults.into_vec().into_iter();
                findings.extend(faults.filter(|fault| reader.concerns_mcp(fault.place.span)));
                findings.append(std::mem::take(&mut reader.findings));
            }
        }
        None if is_strict => {
            findings.append(syntax_faults);
            return None;
        }
        None => {
            let mut faults = syntax_faults.into_vec().into_iter();
            let is_too_large = faults.any(|fault| fault.rule == Rule::ParseLimit);
            if is_too_large || format.may_concern_agents(&source.text) {
                reader.unreadable();
            }
        }
    }
    let config = reader.finish();
    let is_silent = config.entries.is_empty() && config.grants.is_empty();
    (format.is_dedicated() || !is_silent).then_some(config)
}

fn parse(
    source: &Arc<Source>,
    format: &Format,
    budget: &mut Budget,
    faults: &mut Findings,
) -> Option<Node> {
    if format.language == Language::Jsonc && is_blank(&source.text) {
        return Some(Node::detached(Value::Map([].into())));
    }
    syntax::parse(source, format.language, budget, faults)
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
