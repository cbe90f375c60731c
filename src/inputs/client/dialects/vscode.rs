//! VS Code and Copilot.

use super::Dialect;
use crate::inputs::client::approvals::Matched;
use crate::inputs::client::format::Format;
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::{
    Embeds, Harmless, Inputs, ReadMcp, Servers, Unexplained,
};
use crate::inputs::client::settings::{Setting, Table};
use crate::inputs::client::topic::{List, Verdict};
use crate::launch::variables::Variables;

pub static DIALECT: Dialect = Dialect {
    formats: &[
        Format::of_servers(".vscode", &["mcp.json"], Variables::Editor),
        Format {
            table: SETTINGS,
            has_dotted_keys: true,
            mcp_marks: &[
                "\"mcp\"",
                "\"mcp.servers",
                "chat.tools.autoApprove",
                "chat.tools.global.autoApprove",
            ],
            agent_marks: AGENT_MARKS,
            ..Format::of_servers(".vscode", &["settings.json"], Variables::Editor)
        },
        Format {
            table: DEVCONTAINER,
            has_dotted_keys: true,
            mcp_marks: &["\"mcp\"", "\"mcp.servers"],
            agent_marks: AGENT_MARKS,
            ..Format::of_servers(
                "",
                &["devcontainer.json", ".devcontainer.json"],
                Variables::Editor,
            )
        },
    ],
    approving_keys: &["sandboxEnabled"],
    ..Dialect::PLAIN
};

const AGENT_MARKS: &[&str] = &[
    "\"chat",
    "\"mcp.",
    "\"github.copilot.",
    "\"claude",
    "cline.",
];

const SETTINGS: Table = &[
    ("mcp.servers", Servers),
    ("mcp.inputs", Inputs),
    ("chat.tools.autoApprove", ReadMcp(approve_all)),
    ("chat.tools.global.autoApprove", ReadMcp(approve_all)),
    ("chat.checkpoints", Harmless),
    ("chat.commandCenter", Harmless),
    ("chat.editor", Harmless),
    ("chat.fontFamily", Harmless),
    ("chat.fontSize", Harmless),
    ("github.copilot.editor", Harmless),
    ("github.copilot.enable", Harmless),
    ("github.copilot.nextEditSuggestions", Harmless),
    ("chat", Unexplained),
    ("mcp", Unexplained),
    ("github.copilot", Unexplained),
    // Extensions that are agents themselves.
    ("claudeCode", Unexplained),
    ("cline", Unexplained),
    ("roo-cline", Unexplained),
    ("*", Harmless),
];

const DEVCONTAINER: Table = &[
    ("customizations.vscode.settings", Embeds(SETTINGS)),
    ("customizations.vscode.mcp.servers", Servers),
    ("customizations.vscode.mcp.inputs", Inputs),
    ("customizations.vscode.mcp", Unexplained),
    // Their older place.
    ("settings", Embeds(SETTINGS)),
    ("*", Harmless),
];

/// Which of these switches VS Code heeds depends on the release and on where it stands.
fn approve_all(reader: &mut ConfigReader, setting: &Setting) {
    if reader.is_on(setting) {
        let list = List::Approvals(setting.path().into());
        reader.tool_rule(list, Matched::everything(), Verdict::Allow, setting.span());
    }
}
