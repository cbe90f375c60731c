//! Walks a file along its client's table of keys.

use smol_str::SmolStr;

use super::dialects::Client;
use super::graded::{Scale, as_written};
use super::heed::Heed;
use super::prompt_files::is_more_than_prose;
use super::reader::ConfigReader;
use super::shapes::{Misfit, Shape};
use crate::grant::{GrantKind, Power, digest};
use crate::syntax::{Entry, Node};
use crate::text::source::Span;
use crate::text::words::quote;

/// The first row that fits a key says what it means. With none, it is unexplained.
///
/// A row's key is a path with dots, in which `*` is any one key. It also fits all that lies below.
/// Spaces separate several keys with one meaning.
pub type Table = &'static [(&'static str, Meaning)];

#[derive(Clone, Copy)]
pub enum Meaning {
    /// No value of it lets an agent do more.
    Harmless,
    /// For the agents' part of a file whose other keys are harmless.
    Unexplained,
    /// The client does not obey it in a project, and has not for a year.
    Ignored,
    /// Harmless, except that the client skips the file if it has another type.
    Typed(Shape),
    /// The older place of this key of the same table. The client no longer reads it there.
    Formerly(&'static str),
    /// A switch or a mode.
    Graded(Scale),
    /// A list or mapping, each part of which allows something.
    Allows(GrantKind),
    /// A list or mapping, each part of which holds something back.
    Forbids(GrantKind),
    /// A list of the only things that are allowed.
    Limits(GrantKind),
    /// A mapping from a name to whether it is on.
    Enables(GrantKind),
    /// Any change to it may widen.
    Decides(GrantKind),
    /// Files whose text goes into the prompt, as seen from the project's folder.
    PromptFiles,
    /// A command that runs unasked.
    Runs,
    /// A mapping from event to handlers.
    Hooks,
    /// A switch that turns every hook off when it has this value.
    HooksOffWhen(bool),
    /// A mapping from a variable's name to its value.
    Environment,
    /// A mapping from name to server.
    Servers,
    /// The definitions behind `${input:id}`.
    Inputs,
    /// Settings that have a table of their own.
    Embeds(Table),
    /// Read by a function, which must call whatever it does not understand unexplained.
    Read(fn(&mut ConfigReader, &Setting)),
    /// The same for a setting about MCP, in which a repeated key is an error.
    ReadMcp(fn(&mut ConfigReader, &Setting)),
}

impl Meaning {
    fn is_about_mcp(self) -> bool {
        matches!(self, Self::Servers | Self::Inputs | Self::ReadMcp(_))
    }
}

pub const SERVERS_ONLY: Table = &[
    ("mcpServers", Meaning::Servers),
    ("servers", Meaning::Servers),
    ("inputs", Meaning::Inputs),
];

/// People and editors put these anywhere, and no client acts on them.
const REMARKS: &[&str] = &["$schema", "$comment", "_comment", "comment", "//"];

/// A value, and the keys that lead to it.
#[derive(Clone)]
pub struct Setting {
    pub keys: Vec<SmolStr>,
    pub key_span: Span,
    pub value: Node,
}

impl Setting {
    pub fn root(value: &Node) -> Self {
        Self {
            keys: Vec::new(),
            key_span: value.anchor(),
            value: value.clone(),
        }
    }

    fn child(&self, entry: &Entry) -> Self {
        Self {
            keys: self
                .keys
                .iter()
                .cloned()
                .chain([entry.name().into()])
                .collect(),
            key_span: entry.key.span,
            value: entry.value.clone(),
        }
    }

    pub fn get(&self, key: &str) -> Option<Self> {
        self.value.entry(key).map(|entry| self.child(entry))
    }

    pub fn entries(&self) -> impl Iterator<Item = Self> {
        self.value.entries().iter().map(|entry| self.child(entry))
    }

    /// The settings of a mapping, without those that are only remarks.
    pub fn children(&self) -> impl Iterator<Item = Self> {
        let entries = self.value.entries().iter();
        entries
            .filter(|entry| !is_remark(entry))
            .map(|entry| self.child(entry))
    }

    /// The items of a list, each under the list's own keys.
    pub fn items(&self) -> impl Iterator<Item = Self> {
        self.value.items().iter().map(|item| Self {
            keys: self.keys.clone(),
            key_span: item.span,
            value: item.clone(),
        })
    }

    pub fn key(&self) -> &str {
        self.keys.last().map_or("", |key| key)
    }

    pub fn path(&self) -> String {
        self.keys.join(".")
    }

    /// From its key to the end of its value.
    pub fn span(&self) -> Span {
        self.key_span.to(self.value.span)
    }
}

/// A mapping under such a key could be a server or an agent of that name.
fn is_remark(entry: &Entry) -> bool {
    REMARKS.contains(&entry.name()) && entry.value.as_map().is_none()
}

enum Fit {
    Exact,
    /// The row is about a key further in.
    OnTheWay,
    /// The row is about a mapping further out.
    Inside,
    None,
}

fn fit(row: &str, path: &[&str]) -> Fit {
    let mut wanted = row.split('.');
    for &key in path {
        match wanted.next() {
            Some(wanted) if wanted == key || wanted == "*" => {}
            Some(_) => return Fit::None,
            None => return Fit::Inside,
        }
    }
    if wanted.next().is_some() {
        Fit::OnTheWay
    } else {
        Fit::Exact
    }
}

/// Each key of `table` with its meaning.
fn rows(table: Table) -> impl Iterator<Item = (&'static str, Meaning)> {
    table
        .iter()
        .flat_map(|&(keys, meaning)| keys.split_ascii_whitespace().map(move |key| (key, meaning)))
}

fn leads_to_mcp(table: Table, path: &[&str]) -> bool {
    rows(table)
        .any(|(row, meaning)| meaning.is_about_mcp() && matches!(fit(row, path), Fit::OnTheWay))
}

impl ConfigReader<'_> {
    /// Reads the settings inside `parent`, to which the keys of `table` are relative.
    pub fn walk(&mut self, parent: &Setting, table: Table) {
        if parent.value.as_map().is_none() {
            return self.unexplained(parent);
        }
        self.walk_below(parent, table, parent.keys.len());
    }

    fn walk_below(&mut self, parent: &Setting, table: Table, table_depth: usize) {
        for setting in parent.children() {
            self.read_setting(&setting, table, table_depth);
        }
    }

    fn read_setting(&mut self, setting: &Setting, table: Table, table_depth: usize) {
        let keys = setting.keys[table_depth..].iter();
        let path: Vec<&str> = if self.format.has_dotted_keys {
            keys.flat_map(|key| key.split('.')).collect()
        } else {
            keys.map(SmolStr::as_str).collect()
        };
        for (row, meaning) in rows(table) {
            match (fit(row, &path), meaning) {
                (Fit::OnTheWay, _) if setting.value.as_map().is_some() => {
                    if leads_to_mcp(table, &path) {
                        self.mcp_spans.push(setting.key_span);
                    }
                    return self.walk_below(setting, table, table_depth);
                }
                (Fit::Exact, _) => {
                    if self.format.has_dotted_keys && !matches!(meaning, Meaning::Harmless) {
                        self.check_spelling(setting, table);
                    }
                    return self.apply(meaning, setting);
                }
                (Fit::Inside, Meaning::Harmless) => return self.harmless(setting),
                (Fit::Inside, _) => break,
                (Fit::OnTheWay | Fit::None, _) => {}
            }
        }
        self.unexplained(setting);
    }

    /// A spelling that the client may not read must never stand in for the one that it does.
    fn check_spelling(&mut self, setting: &Setting, table: Table) {
        // Dots are for the editor's settings, and not for the file around them.
        let is_outer = table
            .iter()
            .any(|(_, meaning)| matches!(meaning, Meaning::Embeds(_)));
        if is_outer && setting.keys.iter().any(|key| key.contains('.')) {
            self.unexplained(setting);
        } else if let Some(first) = self.spellings.insert(setting.path(), setting.clone()) {
            self.unexplained(&first);
            self.unexplained(setting);
        }
    }

    /// Harmless, unless it makes the client read a file that is not the project's own prose.
    pub fn harmless(&mut self, setting: &Setting) {
        let Some(mark) = self.client.dialect().file_reference else {
            return;
        };
        if setting.value.as_map().is_some() {
            return setting.children().for_each(|child| self.harmless(&child));
        }
        self.harmless_values.insert(setting.value.span);
        let text = as_written(&setting.value);
        let rests = text.split(mark).skip(1);
        let mut paths = rests.filter_map(|rest| rest.split(['}', '"']).next());
        if paths.any(|path| is_more_than_prose(path, "")) {
            self.unexplained(setting);
        }
    }

    fn read_former(&mut self, setting: &Setting, key: &str) {
        let Some((_, meaning)) = rows(self.format.table).find(|&(row, _)| row == key) else {
            return self.unexplained(setting);
        };
        let effect = format!("no longer reads {}", quote(&setting.path()));
        let heed = Heed::ignored(setting.key_span, effect, format!("move it to `{key}`"));
        self.read_as(heed, |reader| reader.apply(meaning, setting));
    }

    pub fn apply(&mut self, meaning: Meaning, setting: &Setting) {
        if meaning.is_about_mcp() {
            self.mcp_spans
                .extend([setting.key_span, setting.value.span]);
        }
        if setting.value.as_list().is_some() && self.client == Client::Codex {
            self.layer.lists.push(setting.path().into());
        }
        match meaning {
            Meaning::Typed(shape) if shape.fits(&setting.value) => {}
            Meaning::Typed(shape) => {
                let setting = setting.clone();
                self.skip_file_for(&Misfit { setting, shape });
            }
            Meaning::Harmless => self.harmless(setting),
            _ if setting.value.is_null() => {}
            Meaning::Formerly(key) => self.read_former(setting, key),
            Meaning::Unexplained => self.unexplained(setting),
            Meaning::Ignored => self.ignored(&setting.path(), &setting.value, setting.span()),
            Meaning::Graded(scale) => self.read_scale(setting, &scale),
            Meaning::Allows(kind) => self.read_items(kind, setting, Power::Gives),
            Meaning::Forbids(kind) => self.read_items(kind, setting, Power::Restrains),
            Meaning::Limits(kind) => self.read_limit(kind, setting),
            Meaning::Enables(kind) => self.read_switches(kind, setting),
            Meaning::Decides(kind) => {
                self.grade_whole(kind, setting, Power::Decides(digest(&setting.value)));
            }
            Meaning::PromptFiles => self.read_prompt_files(setting, ""),
            Meaning::Runs => self.autorun(&quote(&setting.path()), &setting.value),
            Meaning::Hooks => self.read_hooks(setting),
            Meaning::HooksOffWhen(off) => self.read_hooks_switch(setting, off),
            Meaning::Environment => self.read_environment(setting),
            Meaning::Servers => self.declare_servers(setting),
            Meaning::Inputs if setting.value.as_list().is_none() => self.unexplained(setting),
            Meaning::Inputs => self.inputs.extend_from_slice(setting.value.items()),
            Meaning::Embeds(table) => {
                self.mcp_spans.push(setting.key_span);
                self.walk(setting, table);
            }
            Meaning::Read(read) | Meaning::ReadMcp(read) => read(self, setting),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_of_a_main_clients_tables_has_a_case_in_the_corpus() {
        use Client::*;
        let mut missing = Vec::new();
        for client in [Claude, Codex, Cursor, Gemini, OpenCode, VsCode] {
            let path = format!(
                "{}/corpus/settings/{client}.txt",
                env!("CARGO_MANIFEST_DIR")
            );
            let cases = std::fs::read_to_string(path).unwrap();
            let tried = cases
                .lines()
                .flat_map(|case| case.split(['|', '(']).take(3));
            let tried: Vec<Vec<&str>> = tried
                .flat_map(str::split_whitespace)
                .map(|key| key.split('.').collect())
                .collect();
            for (keys, _) in client
                .dialect()
                .formats
                .iter()
                .flat_map(|format| format.table)
            {
                let mut row = keys.split_whitespace();
                if !row.any(|key| {
                    tried
                        .iter()
                        .any(|path| matches!(fit(key, path), Fit::Exact | Fit::Inside))
                }) {
                    missing.push(format!("{client} {keys}"));
                }
            }
        }
        assert!(missing.is_empty(), "{missing:#?}");
    }
}
