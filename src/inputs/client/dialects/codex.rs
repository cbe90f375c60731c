//! Codex.

use super::Dialect;
use crate::inputs::client::format::Format;
use crate::inputs::client::settings::Meaning::{Harmless, Servers};
use crate::inputs::client::settings::Table;
use crate::launch::variables::Variables;
use crate::syntax::Language;

pub static DIALECT: Dialect = Dialect {
    formats: &[Format {
        language: Language::Toml,
        table: CONFIG,
        mcp_marks: &["mcp_servers"],
        // Codex reads TOML with the same library, so it refuses such a file too.
        agent_marks: &[],
        ..Format::of_servers(".codex", &["config.toml"], Variables::None)
    }],
    approving_keys: &["default_tools_approval_mode", "tools"],
    only_tools_key: Some("enabled_tools"),
    held_tools_key: Some("disabled_tools"),
    off_keys: &["enabled"],
    ..Dialect::PLAIN
};

const CONFIG: Table = &[
    ("mcp_servers", Servers),
    ("model", Harmless),
    ("model_context_window", Harmless),
    ("model_reasoning_effort", Harmless),
    ("model_reasoning_summary", Harmless),
    ("model_verbosity", Harmless),
    ("personality", Harmless),
    ("tui", Harmless),
];
