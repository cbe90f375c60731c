//! opencode.

use super::Dialect;
use crate::inputs::client::format::{Format, Keys};
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::{Harmless, ReadMcp, Servers};
use crate::inputs::client::settings::{Setting, Table};
use crate::launch::variables::Variables;

pub static DIALECT: Dialect = Dialect {
    formats: &[
        config_file(&["opencode.json"]),
        config_file(&["opencode.jsonc"]),
    ],
    merges_files: true,
    separator: "_",
    rewrites_names: true,
    off_keys: &["enabled"],
    ..Dialect::PLAIN
};

const fn config_file(names: Keys) -> Format {
    Format {
        table: CONFIG,
        mcp_marks: &["\"mcp\"", "\"permission\""],
        ..Format::of_servers("", names, Variables::OpenCode)
    }
}

const CONFIG: Table = &[
    ("mcp", Servers),
    ("permission", ReadMcp(permission)),
    ("agent.*.permission", ReadMcp(permission)),
    ("agent.*.color", Harmless),
    ("agent.*.description", Harmless),
    ("agent.*.model", Harmless),
    ("agent.*.temperature", Harmless),
    ("keybinds", Harmless),
    ("model", Harmless),
    ("small_model", Harmless),
    ("theme", Harmless),
    ("tui", Harmless),
];

fn permission(reader: &mut ConfigReader, setting: &Setting) {
    reader.opencode_permission(setting, agent_of(setting));
}

fn agent_of(setting: &Setting) -> Option<&str> {
    match &setting.keys[..] {
        [_, agent, _] => Some(agent),
        _ => None,
    }
}
