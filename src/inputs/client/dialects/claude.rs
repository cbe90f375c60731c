//! Claude Code.

use super::Dialect;
use crate::grant::{Glob, GrantKind, Power, Wildcards};
use crate::inputs::client::approvals::Matched;
use crate::inputs::client::entry::has_launch;
use crate::inputs::client::format::Format;
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::{Harmless, Inputs, Read, ReadMcp, Servers};
use crate::inputs::client::settings::{Setting, Table};
use crate::inputs::client::topic::{List, Verdict};
use crate::launch::variables::Variables;
use crate::text::source::Span;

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

fn read_rules(reader: &mut ConfigReader, list: &Setting, verdict: Verdict) {
    for item in reader.items(list) {
        match item.as_str().and_then(|rule| rule.strip_prefix("mcp__")) {
            Some(rule) => read_mcp_rule(reader, rule, verdict, item.span),
            None if verdict == Verdict::Allow => reader.unexplained_item(list, item, Power::Gives),
            None => reader.unexplained_item(list, item, Power::Restrains),
        }
    }
}

/// `SERVER`, `SERVER__TOOL` or `SERVER__TOOL(CONDITION)`. Only `*` is wild.
fn read_mcp_rule(reader: &mut ConfigReader, rule: &str, verdict: Verdict, span: Span) {
    let (name, condition) = rule.split_at(rule.find('(').unwrap_or(rule.len()));
    let (server, tool) = name.split_once("__").unwrap_or((name, "*"));
    let mut matched = match (server, tool) {
        ("*", "*") => Matched::everything(),
        _ if server.contains('*') => {
            Matched::anywhere(&format!("{server}__{tool}"), Wildcards::Star)
        }
        _ => reader.tools_of(server, tool, Wildcards::Star),
    };
    if !condition.is_empty() {
        matched = matched.only_if(condition);
    }
    // Claude matches rules against rewritten names, so one with `.` in it holds nothing back.
    let is_as_rewritten = DIALECT.rewrite(name) == name;
    if verdict != Verdict::Allow {
        if !is_as_rewritten {
            matched.pattern = Glob::new(&format!("{server}__{tool}"), Wildcards::Star);
        }
        reader.tool_rule(List::Overrides, matched, verdict, span);
    } else if is_as_rewritten && !server.contains('*') {
        reader.tool_rule(List::HEEDED, matched, verdict, span);
    } else {
        reader.tool_rule(
            List::Approvals("skipped rules".into()),
            matched,
            verdict,
            span,
        );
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
