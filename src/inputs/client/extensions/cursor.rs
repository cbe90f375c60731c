//! Cursor's subagents, skills and plugins. Its commands and rules are only text.

use super::{markdown, marketplace, metadata, plugin, skill, subagent};
use crate::grant::GrantKind;
use crate::inputs::client::format::Format;
use crate::inputs::client::graded::guards;
use crate::inputs::client::settings::Meaning::{Harmless, Read};
use crate::inputs::client::settings::Table;

pub const FORMATS: &[Format] = &[
    markdown(".cursor/agents/**", &["*.md"], SUBAGENT),
    skill::skills(".cursor/skills/**"),
    plugin::manifest(".cursor-plugin"),
    marketplace::format(".cursor-plugin"),
];

const SUBAGENT: Table = &[
    ("readonly", guards(GrantKind::File)),
    ("tools", Read(subagent::only_tools)),
    ("is_background background", Harmless),
    ("*", Read(metadata::other_key)),
];
