//! Cursor.

use super::Dialect;
use crate::grant::GrantKind::{Autorun, File, Plugin, Sandbox, Shell, Web};
use crate::grant::{GrantKind, Wildcards};
use crate::inputs::client::Include;
use crate::inputs::client::approvals::Matched;
use crate::inputs::client::format::{Format, Keys};
use crate::inputs::client::graded::{guards, scale};
use crate::inputs::client::ignore_files::ignore_file;
use crate::inputs::client::patterns::Start;
use crate::inputs::client::reader::ConfigReader;
use crate::inputs::client::settings::Meaning::{Allows, Forbids, Harmless, Hooks, Read};
use crate::inputs::client::settings::{Setting, Table};
use crate::inputs::client::topic::{List, Verdict};
use crate::launch::variables::Variables;
use crate::syntax::{Node, one_or_many};

pub static DIALECT: Dialect = Dialect {
    folders: &[".cursor"],
    formats: &[
        ignore_file(&[".cursorignore"]),
        Format::of_servers(".cursor", &["mcp.json"], Variables::Editor),
        Format {
            then: Some(require_version),
            ..Format::of_settings(".cursor", &["hooks.json"], HOOKS)
        },
        Format::of_settings(".cursor", &["cli.json"], CLI),
        Format::of_settings(".cursor", &["permissions.json"], PERMISSIONS),
        Format::of_settings(".cursor", &["sandbox.json"], SANDBOX),
        Format::of_settings(".cursor", &["worktrees.json"], WORKTREES),
        Format::of_settings(".cursor", &["environment.json"], CLOUD),
    ],
    ..Dialect::PLAIN
};

#[rustfmt::skip]
const HOOKS: Table = &[
    ("hooks", Hooks),
    // Cursor loads no hooks from a file of another version.
    ("version", Read(hooks_version)),
    ("description", Harmless),
];

#[rustfmt::skip]
const CLI: Table = &[
    ("permissions.allow", Read(allow)),
    ("permissions.deny", Read(deny)),
    ("version editor model display attribution hasChangedDefaultModel", Harmless),
];

#[rustfmt::skip]
const PERMISSIONS: Table = &[
    ("mcpAllowlist", Read(approve_tools)),
    ("terminalAllowlist", Read(approve_commands)),
    ("autoRun.allow_instructions", Allows(Sandbox)),
    ("autoRun.block_instructions", Forbids(Sandbox)),
];

#[rustfmt::skip]
const SANDBOX: Table = &[
    ("type", scale(Sandbox, SANDBOX_TYPES, "workspace_readwrite")),
    ("readBoundary", scale(File, &["workspace", "system"], "system")),
    ("additionalReadwritePaths additionalReadonlyPaths additionalReadPaths", Allows(File)),
    ("disableTmpWrite", guards(File)),
    ("networkPolicy.default", scale(Web, &["deny", "allow"], "deny")),
    ("networkPolicy.allow", Allows(Web)),
    ("networkPolicy.deny", Forbids(Web)),
    ("enableSharedBuildCache", Harmless),
];

const SANDBOX_TYPES: Keys = &["workspace_readonly", "workspace_readwrite", "insecure_none"];

#[rustfmt::skip]
const WORKTREES: Table = &[
    ("setup-worktree setup-worktree-unix setup-worktree-windows", Read(run_each)),
];

/// The machine of a cloud agent.
#[rustfmt::skip]
const CLOUD: Table = &[
    ("install start terminals", Read(run_each)),
    ("build", Read(build)),
    ("snapshot", Allows(Autorun)),
    ("name user ports agentCanUpdateSnapshot", Harmless),
];

fn require_version(reader: &mut ConfigReader, root: &Node) {
    if root.get("version").and_then(Node::as_f64) != Some(1.0) {
        reader.doubt_file("without version 1");
    }
}

fn hooks_version(reader: &mut ConfigReader, setting: &Setting) {
    if setting.value.as_f64() != Some(1.0) {
        reader.unexplained(setting);
    }
}

/// The path of the Dockerfile starts at `.cursor`.
fn build(reader: &mut ConfigReader, setting: &Setting) {
    reader.apply(Allows(Autorun), setting);
    if let Some(mut path) = setting.value.get("dockerfile").and_then(Node::as_text) {
        path.value = format!(".cursor/{}", path.value).into();
        reader.includes.push(Include {
            reader: "the cloud agent's machine".into(),
            path,
        });
    }
}

fn run_each(reader: &mut ConfigReader, setting: &Setting) {
    for command in one_or_many(&setting.value) {
        reader.autorun(&format!("`{}`", setting.key()), command);
    }
}

fn allow(reader: &mut ConfigReader, rules: &Setting) {
    read_rules(reader, rules, &List::HEEDED, Verdict::Allow);
}

fn deny(reader: &mut ConfigReader, rules: &Setting) {
    read_rules(reader, rules, &List::Overrides, Verdict::Deny);
}

fn read_rules(reader: &mut ConfigReader, rules: &Setting, list: &List, verdict: Verdict) {
    for rule in reader.names(rules) {
        let call = rule.strip_suffix(')').and_then(|rest| rest.split_once('('));
        let (kind, matched) = match call.unwrap_or((&rule, "")) {
            ("Shell", pattern) if verdict == Verdict::Deny && has_spaced_program(pattern) => {
                (Shell, command(pattern).only_if(pattern))
            }
            ("Shell", pattern) if !pattern.is_empty() => (Shell, command(pattern)),
            (tool @ ("Read" | "Write"), path) if !path.is_empty() => {
                (File, file(tool, path, &rule))
            }
            ("WebFetch", host) if !host.is_empty() => (Web, Matched::host("WebFetch", host, &rule)),
            ("Mcp", name) if name.contains(':') => (GrantKind::Tool, tools(reader, name)),
            _ => (Plugin, Matched::anywhere(&rule, Wildcards::None)),
        };
        reader.rule(kind, list.clone(), matched, verdict, rule.span);
    }
}

/// Cursor's manual matches what stands before any `:` against the command's first word. So
/// `rm *` may deny nothing, and cannot stand in for `rm`.
fn has_spaced_program(pattern: &str) -> bool {
    let program = pattern.split(':').next().unwrap_or(pattern);
    program.contains(char::is_whitespace)
}

/// `git` is every git command, and `npm:install*` is `npm` with such arguments.
fn command(pattern: &str) -> Matched {
    let line = match pattern.split_once(':') {
        Some((program, arguments)) if !program.contains(' ') => format!("{program} {arguments}"),
        _ if pattern.ends_with('*') => pattern.to_owned(),
        _ => format!("{pattern} *"),
    };
    Matched::command("Shell", &line, Wildcards::Star)
}

fn file(tool: &str, path: &str, shown: &str) -> Matched {
    match path.strip_prefix("~/") {
        Some(rest) => Matched::path(tool, Start::Home, rest, shown),
        None if path.starts_with('/') => Matched::path(tool, Start::Root, path, shown),
        None => Matched::path(tool, Start::Project, path, shown),
    }
}

fn tools(reader: &ConfigReader, name: &str) -> Matched {
    match name.split_once(':').unwrap_or((name, "")) {
        ("*", "*") => Matched::everything(),
        (server, tool) if server.contains('*') => {
            Matched::anywhere(&format!("{server}/{tool}"), Wildcards::Star)
        }
        (server, tool) => reader.tools_of(server, tool, Wildcards::Star),
    }
}

fn approve_tools(reader: &mut ConfigReader, setting: &Setting) {
    for name in reader.names(setting) {
        if name.contains(':') {
            let matched = tools(reader, &name);
            reader.tool_rule(List::HEEDED, matched, Verdict::Allow, name.span);
        }
    }
}

fn approve_commands(reader: &mut ConfigReader, setting: &Setting) {
    for pattern in reader.names(setting) {
        reader.rule(
            Shell,
            List::HEEDED,
            command(&pattern),
            Verdict::Allow,
            pattern.span,
        );
    }
}
