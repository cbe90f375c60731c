//! Gemini CLI.

use super::Dialect;
use crate::inputs::client::format::Format;
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::{Harmless, ReadMcp, Servers};
use crate::inputs::client::settings::{Setting, Table};
use crate::launch::variables::Variables;

pub static DIALECT: Dialect = Dialect {
    formats: &[Format {
        table: SETTINGS,
        mcp_marks: &["mcpServer", "serverCommand"],
        ..Format::of_servers(".gemini", &["settings.json"], Variables::Bare)
    }],
    approving_keys: &["trust"],
    only_tools_key: Some("includeTools"),
    held_tools_key: Some("excludeTools"),
    ..Dialect::PLAIN
};

const SETTINGS: Table = &[
    ("mcpServers", Servers),
    ("mcp.serverCommand", ReadMcp(server_command)),
    ("mcpServerCommand", ReadMcp(server_command)),
    ("general.checkpointing", Harmless),
    ("general.vimMode", Harmless),
    ("model", Harmless),
    ("output", Harmless),
    ("privacy", Harmless),
    ("theme", Harmless),
    ("ui", Harmless),
];

fn server_command(reader: &mut ConfigReader, setting: &Setting) {
    reader.read_bare_command(setting);
}
