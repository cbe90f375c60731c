//! Trees to typed, spanned flows, pins and servers. Reading records each error and carries on.

pub mod agent_workflow;
pub mod aliases;
pub mod catalog;
pub mod client;
mod endings;
pub mod flow;
pub mod gate_workflow;
pub mod instructions;
pub mod listing;
pub mod lockfile;
pub mod safety;
pub mod shown;
pub mod variables;

use self::catalog::Catalog;
use self::client::ClientConfig;
pub use self::endings::may_have_kind;
use self::flow::Flow;
use crate::text::paths::{file_name, has_suffix};
use crate::text::words::word_enum;

word_enum! {
    /// The kinds of file that are checked.
    Kind { Flow = "flow", Pin = "pin", Config = "config", Instructions = "instructions", Workflow = "workflow" }
}

const FLOW_SUFFIXES: [&str; 3] = [".flow.yaml", ".flow.yml", ".flow.json"];
pub const PIN_FOLDER: &str = ".chainweaver";
pub const PIN_SUFFIX: &str = ".mcp-pins.json";

impl Kind {
    /// What a file is by its name alone, which leaves out workflows and the parts of a plugin.
    /// Letter case never matters, as it does not to ChainWeaver or to some file systems.
    pub fn of(path: &str) -> Option<Kind> {
        if !may_have_kind(path) {
            None
        } else if FLOW_SUFFIXES.iter().any(|suffix| has_suffix(path, suffix)) {
            Some(Kind::Flow)
        } else if has_suffix(path, PIN_SUFFIX)
            || file_name(path).eq_ignore_ascii_case(&PIN_SUFFIX[1..])
        {
            Some(Kind::Pin)
        } else if client::is_config(path) {
            Some(Kind::Config)
        } else {
            instructions::is_instructions(path).then_some(Kind::Instructions)
        }
    }
}

/// Whether the folder's name gives the files in it their meaning, so that a link of that name matters.
pub fn is_special_folder(path: &str) -> bool {
    file_name(path).eq_ignore_ascii_case(PIN_FOLDER) || client::is_config_folder(path)
}

/// The same, where a fault in those files is an error.
pub fn is_strict_folder(path: &str) -> bool {
    file_name(path).eq_ignore_ascii_case(PIN_FOLDER) || client::is_strict_folder(path)
}

/// All that could be read of one revision, in order of path.
#[derive(Debug, Default)]
pub struct Project<'a> {
    pub flows: Vec<&'a Flow>,
    pub catalogs: Vec<&'a Catalog>,
    pub configs: Vec<&'a ClientConfig>,
}

/// One file before and after a change. An added file has no `old`, and a deleted one no `new`.
#[derive(Debug)]
pub struct Pair<'a, T> {
    pub old: Option<&'a T>,
    pub new: Option<&'a T>,
}

/// The files that a change touched, with renames followed.
#[derive(Debug, Default)]
pub struct Touched<'a> {
    pub catalogs: Vec<Pair<'a, Catalog>>,
}
