//! One spelling for a rule on tools, whichever file or flag gives it.

use super::approvals::Matched;
use super::claude_rules::{kind_of, spaced};
use super::dialects::kind_of_gemini_tool;
use crate::grant::{Glob, GrantKind, Wildcards};

/// The kind and the target that a rule such as `Bash(git:*)` has in a settings file.
pub fn listed_form(rule: &str) -> (GrantKind, String) {
    if let Some(name) = rule.strip_prefix("mcp__") {
        let all_tools = if name.contains("__") { "" } else { "__*" };
        return (GrantKind::Tool, format!("{name}{all_tools}"));
    }
    let call = rule.strip_suffix(')').and_then(|it| it.split_once('('));
    let (tool, argument) = call.unwrap_or((rule, "*"));
    let kind = match tool {
        // Copilot CLI's names.
        "shell" => GrantKind::Shell,
        "write" => GrantKind::File,
        _ if tool.starts_with(char::is_uppercase) && !tool.ends_with("Tool") => kind_of(tool),
        _ => kind_of_gemini_tool(tool).unwrap_or(GrantKind::Tool),
    };
    let command = spaced(argument);
    match kind {
        GrantKind::Shell if command.ends_with('*') || kind_of(tool) == kind => (kind, command),
        // The other clients take every command for a prefix.
        GrantKind::Shell => (kind, format!("{command} *")),
        _ => (kind, rule.to_owned()),
    }
}

pub fn command_pattern(tool: &str, command: &str) -> Glob {
    Matched::command(tool, command, Wildcards::Star).pattern
}

pub fn host_pattern(tool: &str, host: &str) -> Glob {
    Matched::host(tool, host, "").pattern
}
