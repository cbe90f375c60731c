//! Targets for the grammars inside agents' files. Each puts its input where every client that has
//! such a grammar reads it, and judges the change.

use serde_json::json;

use super::{parse, pipeline};
use crate::syntax::Language;

/// A file's path and its text.
type File = (&'static str, String);

fn judge(base: &[File], head: &[File]) {
    let mut sections = String::new();
    for (side, files) in [("base", base), ("head", head)] {
        for (path, text) in files {
            sections.push_str(&format!("=== {side} {path}\n{text}"));
        }
    }
    pipeline(sections.as_bytes());
}

/// A Markdown file, as a skill, as each client's subagent, and as instructions.
pub fn front_matter(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (root, _) = parse(&text, Language::FrontMatter);
    assert!(root.is_none_or(|root| root.as_map().is_some()));
    let paths = [
        ".claude/skills/a/SKILL.md",
        ".claude/agents/a.md",
        ".github/agents/a.md",
        ".opencode/agents/a.md",
        ".opencode/commands/a.md",
        "AGENTS.md",
    ];
    judge(&[], &paths.map(|path| (path, text.to_string())));
}

/// A rule in the base and, after the first line break, a rule in the head.
pub fn permissions(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (old, new) = text.split_once('\n').unwrap_or(("", &text));
    judge(&with_rules(old, new), &with_rules(new, old));
}

fn with_rules(allowed: &str, denied: &str) -> Vec<File> {
    let lists = json!({"permissions": {"allow": [allowed], "deny": [denied]}});
    let cursor = json!({"terminalAllowlist": [allowed], "mcpAllowlist": [allowed]});
    let gemini = json!({"tools": {"allowed": [allowed], "exclude": [denied]}});
    let vscode = json!({"chat.tools.terminal.autoApprove": {allowed: true, denied: false}});
    let opencode = json!({"permission": {"bash": {denied: "deny"}, allowed: "allow"}});
    vec![
        (".claude/settings.json", lists.to_string()),
        (".cursor/cli.json", lists.to_string()),
        (".cursor/permissions.json", cursor.to_string()),
        (".gemini/settings.json", gemini.to_string()),
        (".vscode/settings.json", vscode.to_string()),
        (".codex/rules/a.rules", allowed.to_owned()),
        (".gemini/.env", allowed.to_owned()),
        ("opencode.json", opencode.to_string()),
    ]
}

/// A command that runs unasked and, after the first line break, a script that it may run. They are
/// also tried as a path that a config points to, and the file there.
pub fn commands(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (command, script) = text.split_once('\n').unwrap_or((&text, ""));
    judge(&with_command(command, ""), &with_command(command, script));
    judge(&with_pointers(command, ""), &with_pointers(command, script));
}

fn with_pointers(path: &str, text: &str) -> Vec<File> {
    let manifest = json!({"commands": path, "agents": [path], "skills": path});
    let entry = json!({"source": path, "commands": {"a": {"source": path}}});
    let marketplace = json!({"metadata": {"pluginRoot": path}, "plugins": [entry]});
    let places = json!({path: true});
    let vscode = json!({"chat.hookFilesLocations": places, "chat.agentFilesLocations": places});
    let opencode = json!({"command": {"a": {"template": format!("{{file:{path}}}")}}});
    vec![
        (".claude-plugin/plugin.json", manifest.to_string()),
        (".claude-plugin/marketplace.json", marketplace.to_string()),
        (
            ".codex/config.toml",
            format!("agents.a.config_file = {}", json!(path)),
        ),
        (
            ".gemini/settings.json",
            json!({"policyPaths": [path]}).to_string(),
        ),
        (".vscode/settings.json", vscode.to_string()),
        ("opencode.json", opencode.to_string()),
        ("x/commands/a.md", text.to_owned()),
        ("x/a.json", text.to_owned()),
        ("x/a.toml", text.to_owned()),
    ]
}

fn with_command(command: &str, script: &str) -> Vec<File> {
    let hooks = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": command}]}]}});
    let servers = json!({"mcpServers": {"a": {"command": command}}});
    vec![
        (".claude/settings.json", hooks.to_string()),
        (".mcp.json", servers.to_string()),
        (
            ".gemini/commands/a.toml",
            format!("prompt = {}", json!(script)),
        ),
        (
            "package.json",
            json!({"scripts": {"build": script}}).to_string(),
        ),
        ("Makefile", script.to_owned()),
        ("run.sh", script.to_owned()),
    ]
}

/// Two texts on either side of a line `===`: as a workflow, and as a called script and its condition.
pub fn agent_workflow(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (old, new) = text.split_once("\n===\n").unwrap_or(("", &text));
    judge(&with_workflow(old), &with_workflow(new));
}

fn with_workflow(text: &str) -> Vec<File> {
    let steps = json!([{"uses": "./a", "if": text, "with": {"script": text}}]);
    let jobs = json!({"a": {"uses": "./.github/workflows/a.yml"}, "b": {"steps": steps}});
    let action = json!({"runs": {"steps": [{"run": "${{ inputs.script }}"}]}});
    let compiled = json!({"jobs": {"agent": {"steps": [{"run": text}, {"run": "claude -p a"}]}}});
    vec![
        (".github/workflows/a.yml", text.to_owned()),
        (".github/workflows/b.yml", json!({"jobs": jobs}).to_string()),
        (".github/workflows/c.lock.yml", compiled.to_string()),
        ("a/action.yml", action.to_string()),
    ]
}
