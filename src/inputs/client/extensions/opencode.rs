//! opencode's agents, commands, skills and plugins. Each folder has a singular name too.

use super::{SCRIPTS, code, inline_shell, json, limits, markdown, metadata, skill};
use crate::grant::GrantKind;
use crate::inputs::client::format::Format;
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::{Allows, Harmless, Read};
use crate::inputs::client::settings::{Setting, Table};
use crate::inputs::client::topic::{Topic, Verdict};
use crate::syntax::Node;
use crate::text::source::Span;

pub const FORMATS: &[Format] = &[
    agents(".opencode/agent/**"),
    agents(".opencode/agents/**"),
    agents(".opencode/mode/**"),
    agents(".opencode/modes/**"),
    commands(".opencode/command/**"),
    commands(".opencode/commands/**"),
    skill::skills(".opencode/skill/**"),
    skill::skills(".opencode/skills/**"),
    code(".opencode/plugin/**", SCRIPTS),
    code(".opencode/plugins/**", SCRIPTS),
    code(".opencode/tool/**", SCRIPTS),
    code(".opencode/tools/**", SCRIPTS),
    json(".opencode", &["package.json"], PACKAGE),
];

/// The files that `opencode.json` takes commands from.
pub const TEMPLATES: Format = commands("");

const AGENT: Table = &[
    ("permission permissions", Read(permission)),
    ("tools", Read(tools)),
    ("disable", Harmless),
    ("*", Read(metadata::other_key)),
];

const COMMAND: Table = &[
    // The second is a key of Claude's commands, which does nothing here.
    ("subtask allowed-tools", Harmless),
    ("*", Read(metadata::other_key)),
];

/// The client installs these for its plugins when it starts.
const PACKAGE: Table = &[
    (
        "dependencies devDependencies optionalDependencies scripts",
        Allows(GrantKind::Plugin),
    ),
    ("name version description private type license", Harmless),
];

/// An agent's rules follow those of the project's config.
const fn agents(folder: &'static str) -> Format {
    Format {
        has_own_rules: false,
        then: Some(read_rest),
        ..markdown(folder, &["*.md"], AGENT)
    }
}

const fn commands(folder: &'static str) -> Format {
    Format {
        then: Some(inline_shell::read_opencode),
        ..markdown(folder, &["*.md"], COMMAND)
    }
}

/// Its path inside the folder of agents, without `.md`.
fn agent_name(reader: &ConfigReader) -> String {
    let inside = reader.path[reader.project.len()..].trim_start_matches('/');
    let file = inside.splitn(3, '/').last().unwrap_or_default();
    file.rsplit_once('.')
        .map_or(file, |(name, _)| name)
        .to_owned()
}

fn permission(reader: &mut ConfigReader, setting: &Setting) {
    reader.opencode_permission(setting, Some(&agent_name(reader)));
    excuse_bare_read(reader, setting);
}

fn tools(reader: &mut ConfigReader, setting: &Setting) {
    reader.opencode_tools(setting, Some(&agent_name(reader)));
    excuse_bare_read(reader, setting);
}

/// Most agents list `read` among their tools. That is not taken for a grant of `.env` files, though
/// it still counts against the project's own rules on reading.
fn excuse_bare_read(reader: &mut ConfigReader, tools: &Setting) {
    let Some(read) = tools.get("read") else {
        return;
    };
    reader.grants.retain(|grant| {
        let is_about_secrets =
            matches!(grant.topic, Topic::Rules { kind, .. } if kind == GrantKind::Sandbox);
        !(is_about_secrets && grant.place.span == read.key_span && Verdict::Allow.is_that_of(grant))
    });
}

fn read_rest(reader: &mut ConfigReader, root: &Node) {
    limits::weigh(reader, root);
    let whole = Span::new(0, reader.source.text.len());
    reader.limits_only_itself = reader.define_opencode_agent(&agent_name(reader), whole);
}
