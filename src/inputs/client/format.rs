//! Where a client's file lives, and how it is written.

use super::dialects::{Client, Dialect};
use super::settings::Table;
use crate::launch::variables::Variables;
use crate::syntax::Language;
use crate::text::paths::{folders_above, has_suffix};
use crate::text::words::Word;

pub type Keys = &'static [&'static str];

pub struct Format {
    /// The folders that lead to the file from its project's folder.
    pub folder: &'static str,
    /// A leading `*` stands for any text.
    pub names: Keys,
    pub language: Language,
    pub variables: Variables,
    pub table: Table,
    /// Whether `"a.b": 1` means the same as `"a": {"b": 1}`.
    pub has_dotted_keys: bool,
    /// Text that shows the file to be about MCP. Empty for a file that always is.
    pub mcp_marks: Keys,
    /// Text that shows a file which does not parse to be about agents. `""` is in every file.
    pub agent_marks: Keys,
}

#[derive(Clone, Copy)]
pub struct Found<'p> {
    pub client: Client,
    pub format: &'static Format,
    /// Among the client's files, the higher wins.
    pub precedence: usize,
    /// The folder of the project that the file configures.
    pub project: &'p str,
}

/// The first format that fits the path, in any letter case.
pub fn of(path: &str) -> Option<Found<'_>> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    if ![".json", ".jsonc", ".toml"]
        .iter()
        .any(|suffix| has_suffix(name, suffix))
    {
        return None;
    }
    for &client in Client::ALL {
        for (precedence, format) in client.dialect().formats.iter().enumerate() {
            if format.has_name(name)
                && let Some(project) = without_tail(folder, format.folder)
            {
                return Some(Found {
                    client,
                    format,
                    precedence,
                    project,
                });
            }
        }
    }
    None
}

/// Whether a folder at `path` gives the files in it their meaning, as `.kiro` and `.kiro/agents` do.
pub fn is_config_folder(path: &str) -> bool {
    let dialects = Client::ALL.iter().map(|client| client.dialect());
    let folders = dialects
        .flat_map(|dialect: &Dialect| dialect.formats)
        .map(|format| format.folder);
    folders.chain([".devcontainer"]).any(|folder| {
        let mut on_the_way = folders_above(folder).chain([folder]);
        on_the_way.any(|start| !start.is_empty() && without_tail(path, start).is_some())
    })
}

/// What is left of `path` without its last parts `tail`, in any letter case.
fn without_tail<'p>(path: &'p str, tail: &str) -> Option<&'p str> {
    let rest = path
        .get(..path.len().checked_sub(tail.len())?)
        .filter(|_| has_suffix(path, tail))?;
    if rest.is_empty() || tail.is_empty() {
        Some(rest)
    } else {
        rest.strip_suffix('/')
    }
}

impl Format {
    /// A file that lists servers and nothing else.
    pub const fn of_servers(folder: &'static str, names: Keys, variables: Variables) -> Self {
        Self {
            folder,
            names,
            language: Language::Jsonc,
            variables,
            table: super::settings::SERVERS_ONLY,
            has_dotted_keys: false,
            mcp_marks: &[],
            agent_marks: &[""],
        }
    }

    fn has_name(&self, name: &str) -> bool {
        self.names
            .iter()
            .any(|known| match known.strip_prefix('*') {
                Some(suffix) => has_suffix(name, suffix),
                None => name.eq_ignore_ascii_case(known),
            })
    }

    pub fn is_dedicated(&self) -> bool {
        self.mcp_marks.is_empty()
    }

    /// Whether any parser, however forgiving, could find servers or their approvals in `text`.
    pub fn may_concern_mcp(&self, text: &str) -> bool {
        self.is_dedicated()
            || self.mcp_marks.iter().any(|mark| has_key(text, mark))
            || self.escapes_ascii(text)
    }

    pub fn may_concern_agents(&self, text: &str) -> bool {
        self.agent_marks.iter().any(|mark| text.contains(mark))
    }

    /// An escaped ASCII character can spell any key.
    fn escapes_ascii(&self, text: &str) -> bool {
        let escapes: Keys = match self.language {
            Language::Toml => &["\\u00", "\\U000000", "\\x"],
            _ => &["\\u00"],
        };
        let mut rests = escapes
            .iter()
            .flat_map(|escape| text.split(*escape).skip(1));
        rests.any(|rest| rest.starts_with(['2', '3', '4', '5', '6', '7']))
    }
}

/// A quoted word before `,` or `]` is no key, but an item of a list such as a spell checker's.
fn has_key(text: &str, mark: &str) -> bool {
    let mut rests = text.split(mark).skip(1);
    rests.any(|rest| !mark.ends_with('"') || !rest.trim_start().starts_with([',', ']']))
}
