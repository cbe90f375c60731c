//! Claude Code.

use super::Dialect;
use crate::grant::{GrantKind, Wildcards};
use crate::inputs::client::approvals::Matched;
use crate::inputs::client::entry::has_launch;
use crate::inputs::client::format::Format;
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::{
    Environment, Harmless, Hooks, Inputs, Read, ReadMcp, Servers,
};
use crate::inputs::client::settings::{Setting, Table};
use crate::inputs::client::topic::{List, Verdict};
use crate::launch::variables::Variables;

pub static DIALECT: Dialect = Dialect {
    formats: &[
        Format {
            table: MCP_FILE,
            ..Format::of_servers("", &[".mcp.json"], Variables::Shell)
        },
        settings_file(&["settings.json"]),
        settings_file(&["settings.local.json"]),
    ],
    merges_files: true,
    separator: "__",
    rewrites_names: true,
    ..Dialect::PLAIN
};

const fn settings_file(names: &'static [&'static str]) -> Format {
    Format {
        table: SETTINGS,
        mcp_marks: &[
            "mcp__",
            "mcpServers",
            "McpServers",
            "McpjsonServers",
            "bypassPermissions",
        ],
        ..Format::of_servers(".claude", names, Variables::Shell)
    }
}

const MCP_FILE: Table = &[
    ("mcpServers", Servers),
    ("servers", Servers),
    ("inputs", Inputs),
    ("*", Read(server_at_top)),
];

const SETTINGS: Table = &[
    ("mcpServers", Servers),
    ("permissions.allow", ReadMcp(allow)),
    ("permissions.ask", ReadMcp(ask)),
    ("permissions.deny", ReadMcp(deny)),
    ("permissions.defaultMode", ReadMcp(default_mode)),
    ("enableAllProjectMcpServers", ReadMcp(start_all)),
    ("enabledMcpjsonServers", ReadMcp(start_named)),
    ("disabledMcpjsonServers", ReadMcp(stop_named)),
    ("hooks", Hooks),
    ("env", Environment),
    ("alwaysThinkingEnabled", Harmless),
    ("attribution", Harmless),
    ("cleanupPeriodDays", Harmless),
    ("companyAnnouncements", Harmless),
    ("effortLevel", Harmless),
    ("includeCoAuthoredBy", Harmless),
    ("language", Harmless),
    ("model", Harmless),
    ("spinnerTipsEnabled", Harmless),
    ("theme", Harmless),
];

/// A plugin's `.mcp.json` has its servers at the top.
fn server_at_top(reader: &mut ConfigReader, setting: &Setting) {
    if has_launch(&setting.value) {
        reader.declare_server(setting.clone());
    } else {
        reader.unexplained(setting);
    }
}

fn allow(reader: &mut ConfigReader, list: &Setting) {
    read_rules(reader, list, Verdict::Allow);
}

fn ask(reader: &mut ConfigReader, list: &Setting) {
    read_rules(reader, list, Verdict::Ask);
}

fn deny(reader: &mut ConfigReader, list: &Setting) {
    read_rules(reader, list, Verdict::Deny);
}

fn read_rules(reader: &mut ConfigReader, setting: &Setting, verdict: Verdict) {
    let list = match verdict {
        Verdict::Allow => List::HEEDED,
        _ => List::Overrides,
    };
    for rule in reader.names(setting) {
        reader.claude_rule(&rule, &list, verdict, rule.span);
    }
}

fn default_mode(reader: &mut ConfigReader, setting: &Setting) {
    match setting.value.as_str() {
        // Only older releases obey this in a project.
        Some("bypassPermissions") => {
            let list = List::Approvals("defaultMode".into());
            reader.tool_rule(list, Matched::everything(), Verdict::Allow, setting.span());
        }
        Some("default") => {}
        _ => reader.unexplained(setting),
    }
}

fn start_all(reader: &mut ConfigReader, setting: &Setting) {
    if reader.is_on(setting) {
        reader.rule(
            GrantKind::Server,
            List::HEEDED,
            Matched::everything(),
            Verdict::Allow,
            setting.span(),
        );
    }
}

fn start_named(reader: &mut ConfigReader, setting: &Setting) {
    for name in reader.names(setting) {
        reader.rule(
            GrantKind::Server,
            List::HEEDED,
            server(&name),
            Verdict::Allow,
            name.span,
        );
    }
}

fn stop_named(reader: &mut ConfigReader, setting: &Setting) {
    for name in reader.names(setting) {
        reader.rule(
            GrantKind::Server,
            List::Overrides,
            server(&name),
            Verdict::Deny,
            name.span,
        );
    }
}

fn server(name: &str) -> Matched {
    Matched {
        server: Some(name.into()),
        ..Matched::anywhere(name, Wildcards::None)
    }
}
