//! Gemini CLI's commands, subagents, skills and extensions.

use super::{at_home, code, inline_shell, json, markdown, metadata, skill, subagent};
use crate::grant::GrantKind;
use crate::inputs::client::format::{Format, Home};
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::{Allows, Forbids, Harmless, Read, Servers};
use crate::inputs::client::settings::{Setting, Table};
use crate::launch::variables::Variables;
use crate::syntax::Language;

pub const FORMATS: &[Format] = &[
    Format {
        variables: Variables::Bare,
        then: Some(subagent::read_named),
        ..markdown(".gemini/agents/**", &["*.md"], SUBAGENT)
    },
    skill::skills(".gemini/skills/**"),
    commands(".gemini/commands/**"),
    // These make the sandbox.
    code(".gemini", &["sandbox.Dockerfile", "sandbox.bashrc", "*.sb"]),
    Format {
        variables: Variables::Bare,
        ..json("", &["gemini-extension.json"], EXTENSION)
    },
    at_home(Home::Manifest, commands("commands/**")),
];

pub const CONTEXT: Format = Format {
    then: Some(|reader, _| inline_shell::read_attachments(reader)),
    ..markdown("", &[], &[("*", Harmless)])
};

const SUBAGENT: Table = &[
    ("tools", Read(subagent::only_tools)),
    ("mcp_servers mcpServers", Servers),
    // A remote agent receives the conversation.
    (
        "agent_card_url agent_card_json auth",
        Allows(GrantKind::Web),
    ),
    ("*", Read(metadata::other_key)),
];

const EXTENSION: Table = &[
    ("mcpServers", Servers),
    ("excludeTools", Forbids(GrantKind::Tool)),
    ("migratedTo", Allows(GrantKind::Plugin)),
    (
        "name version description contextFileName settings themes plan",
        Harmless,
    ),
    ("author license homepage repository keywords", Harmless),
];

const COMMAND: Table = &[("prompt", Read(prompt)), ("*", Read(metadata::other_key))];

const fn commands(folder: &'static str) -> Format {
    Format {
        language: Language::Toml,
        agent_marks: &["!{"],
        ..markdown(folder, &["*.toml"], COMMAND)
    }
}

fn prompt(reader: &mut ConfigReader, setting: &Setting) {
    inline_shell::read_gemini(reader, &setting.value);
}
