//! Copilot's agents, prompt files, skills, plugins and extensions.

use super::{
    SCRIPTS, code, json, limits, markdown, marketplace, metadata, plugin, skill, subagent,
};
use crate::grant::{GrantKind, Power};
use crate::inputs::client::format::Format;
use crate::inputs::client::graded::as_written;
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::{Harmless, Hooks, Read, Servers};
use crate::inputs::client::settings::{Setting, Table};
use crate::syntax::{Node, one_or_many};

pub const FORMATS: &[Format] = &[
    AGENTS,
    markdown(".github/chatmodes/**", &["*.chatmode.md"], AGENT),
    PROMPTS,
    skill::skills(".github/skills/**"),
    code(".github/extensions/**", SCRIPTS),
    json(".github", &["lsp.json"], plugin::LANGUAGE_SERVERS),
    plugin::manifest(".github/plugin"),
    marketplace::format(".github/plugin"),
];

pub const AGENTS: Format = Format {
    then: Some(read_agent),
    ..markdown(".github/agents/**", &["*.md"], AGENT)
};
pub const PROMPTS: Format = markdown(".github/prompts/**", &["*.prompt.md"], AGENT);

const AGENT: Table = &[
    ("tools agents", Read(subagent::only_tools)),
    ("mcp-servers", Servers),
    ("hooks", Hooks),
    ("handoffs", Read(handoffs)),
    ("agent mode target infer disable-model-invocation", Harmless),
    ("*", Read(metadata::other_key)),
];

/// Copilot finds an agent by its file's name, with either ending, or by its `name`.
fn read_agent(reader: &mut ConfigReader, root: &Node) {
    let by_path = reader.name_by_path();
    let name = root.get("name").and_then(Node::as_str);
    let aliases = name.into_iter().chain([by_path.trim_end_matches(".agent")]);
    reader.subagent.aliases = aliases.map(Into::into).collect();
    limits::weigh(reader, root);
}

/// With `send`, the next agent starts without the user reading its prompt.
fn handoffs(reader: &mut ConfigReader, setting: &Setting) {
    for handoff in one_or_many(&setting.value) {
        let Some(send) = handoff
            .given("send")
            .filter(|send| send.as_bool() != Some(false))
        else {
            continue;
        };
        let agent = as_written(handoff.get("agent").unwrap_or(handoff));
        let (item, power) = (
            Some(agent.as_str().into()),
            Power::Gives(Default::default()),
        );
        reader.grade(GrantKind::Tool, setting, item, power, &agent, send.span);
    }
}
