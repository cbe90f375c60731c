//! Where a client's file lives, and how it is written.

use super::pointers::Pointer;
use super::reader::ConfigReader;
use super::settings::{Meaning, Setting, Table};
use crate::launch::variables::Variables;
use crate::syntax::{Language, Node};
use crate::text::paths::{folders_above, has_suffix};

pub type Keys = &'static [&'static str];

pub struct Format {
    /// The folders that lead to the file from its project's folder. They may end in `**`, which
    /// stands for any further folders or none.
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
    pub home: Home,
    pub contents: Contents,
    /// Whether nothing that makes the file hard to read is an error. Editing it then needs review.
    pub is_lenient: bool,
    /// Whether its rules form lists of their own, even where the client merges its files.
    pub has_own_rules: bool,
    /// The client and version that was run on such files. No warning speaks of any other.
    pub tested_with: Option<&'static str>,
    pub obeyed_elsewhere: ObeyedElsewhere,
    /// Reads what the table cannot, such as the text below the front matter.
    pub then: Option<fn(&mut ConfigReader, &Node)>,
    pub pointers: Option<FindPointers>,
}

/// Finds the further files that a file makes its client read, given its project's folder.
pub type FindPointers = fn(&Node, &str) -> Vec<Pointer>;

pub const ANY_DEPTH: &str = "**";

/// Of the restrictions that the tested client ignores, those that another client or a recent release
/// may obey. Taking one of these away still needs review.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ObeyedElsewhere {
    Nothing,
    Guards,
    Everything,
}

/// What the project's folder must be for the file to count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Anywhere,
    /// A plugin with a manifest, or one that a marketplace may list.
    Plugin,
    /// A plugin with a manifest, or in a marketplace's `plugins`.
    Manifest,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    Settings,
    /// Settings of which only some are about agents.
    SharedSettings,
    /// Mostly text for the model.
    Prose,
    /// Not parsed.
    Code,
}

/// What is left of `path` without its last parts `tail`, in any letter case.
pub fn without_tail<'p>(path: &'p str, tail: &str) -> Option<&'p str> {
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
            home: Home::Anywhere,
            contents: Contents::Settings,
            is_lenient: false,
            has_own_rules: false,
            tested_with: None,
            obeyed_elsewhere: ObeyedElsewhere::Nothing,
            then: None,
            pointers: None,
        }
    }

    /// A file of settings, in which no fault is an error.
    pub const fn of_settings(folder: &'static str, names: Keys, table: Table) -> Self {
        Self {
            table,
            is_lenient: true,
            ..Self::of_servers(folder, names, Variables::Braced)
        }
    }

    /// The `.env` in a client's own folder.
    pub const fn of_variables(folder: &'static str) -> Self {
        Self {
            language: Language::Dotenv,
            then: Some(|reader, root| reader.read_environment(&Setting::root(root))),
            ..Self::of_settings(folder, &[".env"], &[("*", Meaning::Harmless)])
        }
    }

    pub fn is_in_hidden_folder(&self) -> bool {
        self.folder.starts_with('.')
    }

    /// The folders without a final `**`.
    fn fixed_folder(&self) -> &'static str {
        self.folder
            .trim_end_matches(ANY_DEPTH)
            .trim_end_matches('/')
    }

    /// The projects for which a file in `folder` is in the right place, the nearest first.
    pub fn projects_of<'p>(&self, folder: &'p str) -> impl Iterator<Item = &'p str> {
        let depth = if self.folder.ends_with(ANY_DEPTH) {
            usize::MAX
        } else {
            0
        };
        let ends = [folder]
            .into_iter()
            .chain(folders_above(folder).take(depth));
        ends.filter_map(|end| without_tail(end, self.fixed_folder()))
    }

    /// The projects for which `folder` holds such files, or is on the way to them.
    pub fn projects_through<'p>(&self, folder: &'p str) -> impl Iterator<Item = &'p str> {
        let starts = folders_above(self.fixed_folder()).filter(|start| !start.is_empty());
        let on_the_way = starts.filter_map(|start| without_tail(folder, start));
        on_the_way.chain(self.projects_of(folder).filter(|_| !self.folder.is_empty()))
    }

    /// A settings file is shared if it takes a mark to show that it is about agents.
    pub fn contents(&self) -> Contents {
        let needs_mark = !self.is_dedicated() && self.agent_marks != [""];
        match self.contents {
            Contents::Settings if needs_mark && self.language != Language::Toml => {
                Contents::SharedSettings
            }
            contents => contents,
        }
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.names
            .iter()
            .any(|known| match known.strip_prefix('*') {
                Some(suffix) => has_suffix(name, suffix),
                None => name.eq_ignore_ascii_case(known),
            })
    }

    /// Whether a client opens the file at `path` in `project` even where letter case counts.
    pub fn is_spelled_exactly(&self, path: &str, project: &str) -> bool {
        let inside = path.strip_prefix(project).unwrap_or(path);
        let mut endings = self.names.iter().map(|name| name.trim_start_matches('*'));
        inside
            .trim_start_matches('/')
            .starts_with(self.fixed_folder())
            && endings.any(|ending| path.ends_with(ending))
    }

    pub fn is_dedicated(&self) -> bool {
        self.mcp_marks.is_empty()
    }

    /// Whether any parser, however forgiving, could find servers or their approvals in `text`, and
    /// a fault in it is therefore an error.
    pub fn may_concern_mcp(&self, text: &str) -> bool {
        !self.is_lenient
            && (self.is_dedicated()
                || self.mcp_marks.iter().any(|mark| has_key(text, mark))
                || self.escapes_ascii(text))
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
