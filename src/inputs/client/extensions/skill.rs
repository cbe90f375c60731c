//! Skills and commands, whose front matter approves tools while they run.

use std::ops::Range;

use super::{inline_shell, limits, markdown, metadata};
use crate::grant::{GrantKind, Level, Power};
use crate::inputs::client::format::{Format, Keys};
use crate::inputs::client::graded::as_written;
use crate::inputs::client::heed::Heed;
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::{Harmless, Hooks, Read};
use crate::inputs::client::settings::{Setting, Table};
use crate::inputs::client::topic::{List, Verdict};
use crate::syntax::{Node, Value, one_or_many};
use crate::text::paths::{file_name, folder_of};
use crate::text::source::{Span, Text};

pub const INVOCATION_KEY: &str = "disable-model-invocation";
/// Names the subagent that a forked skill runs as.
pub const FORK_KEY: &str = "agent";

const KEYS: Table = &[
    ("allowed-tools", Read(allowed_tools)),
    ("disallowed-tools", Read(disallowed_tools)),
    ("hooks", Hooks),
    // The first two are read together. `shell` only picks who runs the inline shell.
    ("agent context shell", Harmless),
    (INVOCATION_KEY, Harmless),
    // Only a subagent's file limits tools under this key, and nothing approves them under it.
    ("tools", Harmless),
    ("*", Read(metadata::other_key)),
];

/// What the model is told of a skill in every session.
#[derive(Clone, Debug)]
pub struct Skill {
    pub name: Text,
    pub description: String,
}

pub const fn skills(folder: &'static str) -> Format {
    format(folder, &["SKILL.md"])
}

pub const fn format(folder: &'static str, names: Keys) -> Format {
    Format {
        then: Some(read_rest),
        ..markdown(folder, names, KEYS)
    }
}

fn read_rest(reader: &mut ConfigReader, root: &Node) {
    if file_name(&reader.path).eq_ignore_ascii_case("SKILL.md") {
        let by_folder = || Text::detached(file_name(folder_of(&reader.path)));
        reader.skill = Some(Skill {
            name: root
                .get("name")
                .and_then(Node::as_text)
                .unwrap_or_else(by_folder),
            description: root.get("description").map(as_written).unwrap_or_default(),
        });
    }
    inline_shell::read_claude(reader);
    read_invocation(reader, root);
    read_fork(reader, root);
    limits::weigh(reader, root);
    if reader.format.folder.starts_with(".claude/skills") && !is_where_claude_looks(&reader.path) {
        reader.doubt_approvals_in(reader.whole_file(), "not loaded");
    } else if reader.format.folder.starts_with(".claude/") {
        let name = reader.name_by_path();
        reader.define_slash_command(name.trim_end_matches("/SKILL"), reader.whole_file());
    }
}

fn is_where_claude_looks(path: &str) -> bool {
    let folder = path.strip_suffix("/SKILL.md");
    folder.is_some_and(|folder| folder_of(folder).ends_with(".claude/skills"))
}

fn read_fork(reader: &mut ConfigReader, root: &Node) {
    let is_forked = root.get("context").and_then(Node::as_str) == Some("fork");
    if let Some(agent) = Setting::root(root).get(FORK_KEY).filter(|_| is_forked) {
        let name = as_written(&agent.value);
        reader.grade_whole(GrantKind::Sandbox, &agent, Power::Gives(name.trim().into()));
    }
}

/// Who may invoke it matters only if it grants something.
fn read_invocation(reader: &mut ConfigReader, root: &Node) {
    if reader.grants.is_empty() {
        return;
    }
    let setting = Setting::root(root)
        .get(INVOCATION_KEY)
        .unwrap_or_else(|| Setting {
            keys: vec![INVOCATION_KEY.into()],
            key_span: root.anchor(),
            value: Node {
                value: Value::Bool(false),
                span: root.anchor(),
            },
        });
    let written = as_written(&setting.value).to_lowercase();
    let is_by_hand = matches!(written.as_str(), "true" | "yes" | "on" | "1");
    let level = Level {
        rank: u64::from(!is_by_hand),
        default: 1,
    };
    reader.grade_whole(GrantKind::Plugin, &setting, Power::Level(level));
}

fn allowed_tools(reader: &mut ConfigReader, setting: &Setting) {
    read_rules(reader, setting, &List::HEEDED, Verdict::Allow);
}

fn disallowed_tools(reader: &mut ConfigReader, setting: &Setting) {
    read_rules(reader, setting, &List::Overrides, Verdict::Deny);
}

fn read_rules(reader: &mut ConfigReader, setting: &Setting, list: &List, verdict: Verdict) {
    reader.read_as(heed_of_list(setting), |reader| {
        for rule in rules_in(reader, setting) {
            // A bare `Read` also reads outside the project.
            if verdict != Verdict::Allow || rule.value == "Read" || !only_reads(&rule) {
                reader.claude_rule(&rule, list, verdict, rule.span);
            }
        }
    });
}

/// In a string, the client takes brackets and quotes for part of a tool's name.
pub fn heed_of_list(setting: &Setting) -> Heed {
    let mut texts = one_or_many(&setting.value).iter().filter_map(Node::as_str);
    let is_odd = texts.any(|text| text.trim_start().starts_with(['[', '"', '\'', '-']));
    Heed::unproven_if(is_odd, "a list in a string")
}

/// Whether a rule just names a tool with which every session reads the project unasked.
pub fn only_reads(rule: &str) -> bool {
    let tool = rule.strip_suffix("(*)").unwrap_or(rule);
    matches!(tool, "Read" | "Grep" | "Glob" | "LS" | "NotebookRead")
}

/// A list of rules, or a string of them. Anything else in it is unexplained.
pub fn rules_in(reader: &mut ConfigReader, setting: &Setting) -> Vec<Text> {
    let mut rules = Vec::new();
    for item in one_or_many(&setting.value) {
        let Some(text) = item.as_str() else {
            reader.unexplained_item(setting, item, Power::Decides);
            continue;
        };
        let written = reader
            .source
            .text
            .get(item.span.range())
            .unwrap_or_default();
        let start = written
            .find(text)
            .map(|offset| item.span.range().start + offset);
        rules.extend(split_rules(text).into_iter().map(|rule| Text {
            span: start.map_or(item.span, |start| {
                Span::new(start + rule.start, start + rule.end)
            }),
            value: text[rule].into(),
        }));
    }
    rules
}

/// Commas and spaces separate rules, except in parentheses. So do the brackets and quotes of a list
/// that was not valid YAML.
pub fn split_rules(text: &str) -> Vec<Range<usize>> {
    let mut rules = Vec::new();
    let (mut start, mut is_in_argument) = (0, false);
    for (offset, character) in text.char_indices() {
        match character {
            // The client does not count nested parentheses, so no rule can hide in them.
            '(' | ')' => is_in_argument = character == '(',
            _ if !is_in_argument && (character.is_whitespace() || ",[]\"'".contains(character)) => {
                rules.push(start..offset);
                start = offset + character.len_utf8();
            }
            _ => {}
        }
    }
    rules.push(start..text.len());
    rules.retain(|rule| !matches!(&text[rule.clone()], "" | "-"));
    rules
}
