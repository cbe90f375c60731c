//! Codex's subagents, skills and plugins.

use super::{markdown, marketplace, plugin, skill, without_keys};
use crate::inputs::client::dialects::CODEX_CONFIG;
use crate::inputs::client::format::{Format, Keys};
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::Harmless;
use crate::inputs::client::settings::Setting;
use crate::launch::variables::Variables;
use crate::syntax::{Language, Node};

pub const FORMATS: &[Format] = &[
    AGENTS,
    skill::skills(".codex/skills/**"),
    plugin::manifest(".codex-plugin"),
    marketplace::format(".agents/plugins"),
];

pub const AGENTS: Format = Format {
    language: Language::Toml,
    variables: Variables::None,
    // Codex reads TOML with the same library, so it refuses such a file too.
    agent_marks: &[],
    then: Some(read_as_config),
    ..markdown(".codex/agents/**", &["*.toml"], &[("*", Harmless)])
};

const PROSE: Keys = &[
    "name",
    "description",
    "developer_instructions",
    "nickname_candidates",
];

/// A subagent is a layer over the project's config.
fn read_as_config(reader: &mut ConfigReader, root: &Node) {
    reader.walk(&Setting::root(&without_keys(root, PROSE)), CODEX_CONFIG);
}
