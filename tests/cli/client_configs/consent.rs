use serde_json::json;

use super::git_pins;
use crate::support::{POLICY, Project};

const PINS: &str = ".chainweaver/git.mcp-pins.json";
const CLAUDE: &str = ".claude/settings.json";

/// The tools that `consent-bypass` names.
fn bypassed(project: &Project) -> Vec<String> {
    let findings = project.check(&[]).of_rule("consent-bypass");
    findings
        .iter()
        .map(|finding| finding["tool"].as_str().unwrap().to_owned())
        .collect()
}

fn pinned(path: &str, text: &str) -> Project {
    let project = Project::new();
    project
        .write(PINS, git_pins(&json!({})))
        .write(".mcp.json", r#"{"mcpServers": {"git": {"command": "g"}}}"#);
    project.write(path, text);
    project
}

#[test]
fn each_clients_approval_of_a_destructive_tool_is_found() {
    for (path, text) in [
        (CLAUDE, r#"{"permissions": {"allow": ["mcp__git"]}}"#),
        (
            CLAUDE,
            r#"{"permissions": {"allow": ["mcp__git__git_r*"]}}"#,
        ),
        (
            ".claude/settings.local.json",
            r#"{"permissions": {"defaultMode": "bypassPermissions"}}"#,
        ),
        (
            ".vscode/mcp.json",
            r#"{"servers": {"git": {"command": "g", "sandboxEnabled": true}}}"#,
        ),
        (
            ".gemini/settings.json",
            r#"{"mcpServers": {"git": {"command": "g", "trust": true}}}"#,
        ),
        (
            "opencode.json",
            r#"{"permission": {"*": "ask", "git_*": "allow"}}"#,
        ),
        (
            ".codex/config.toml",
            "[mcp_servers.git]\ncommand = 'g'\ndefault_tools_approval_mode = 'approve'",
        ),
        (
            ".codex/config.toml",
            "[mcp_servers.git]\ncommand = 'g'\ntools.git_reset.approval_mode = 'approve'",
        ),
        (
            ".zed/settings.json",
            r#"{"agent": {"tool_permissions": {"tools": {"mcp:git:git_reset": {"default": "allow"}}}}}"#,
        ),
        (
            ".roo/mcp.json",
            r#"{"mcpServers": {"git": {"command": "g", "alwaysAllow": ["git_add", "git_reset"]}}}"#,
        ),
        (
            ".kiro/settings/mcp.json",
            r#"{"mcpServers": {"git": {"command": "g", "autoApprove": ["*"]}}}"#,
        ),
        (
            ".amazonq/cli-agents/dev.json",
            r#"{"allowedTools": ["fs_read", "@git"]}"#,
        ),
    ] {
        assert_eq!(bypassed(&pinned(path, text)), ["git_reset"], "{text}");
    }
}

#[test]
fn an_approval_that_does_not_reach_the_tool_is_fine() {
    for (path, text) in [
        (
            CLAUDE,
            r#"{"permissions": {"allow": ["mcp__git__git_add", "mcp__gi", "mcp__github"]}}"#,
        ),
        (
            CLAUDE,
            r#"{"permissions": {"ask": ["mcp__git__git_reset"], "allow": ["mcp__git"]}}"#,
        ),
        (CLAUDE, r#"{"enableAllProjectMcpServers": true}"#),
        (
            "opencode.json",
            r#"{"permission": {"git_*": "allow", "git_git_reset": "ask"}}"#,
        ),
        (
            ".gemini/settings.json",
            r#"{"mcpServers": {"git": {"command": "g", "trust": true, "includeTools": ["git_add"]}}}"#,
        ),
        (
            ".codex/config.toml",
            "[mcp_servers.git]\ncommand = 'g'\ndefault_tools_approval_mode = 'auto'",
        ),
    ] {
        assert_eq!(bypassed(&pinned(path, text)), [""; 0], "{text}");
    }
}

#[test]
fn the_policy_decides_before_the_annotation_and_needs_no_pins() {
    let project = pinned(CLAUDE, r#"{"permissions": {"allow": ["mcp__git"]}}"#);
    for excuse in [
        "annotation_trust: ignore",
        "tools: {git__git_reset: {policy: allow}}",
        "tools: {git__*: {side_effects: write}}",
    ] {
        assert_eq!(bypassed(project.write(POLICY, excuse)), [""; 0], "{excuse}");
    }
    assert_eq!(
        bypassed(project.write(POLICY, "tools: {git__git_add: {policy: deny}}")),
        ["git_add", "git_reset"]
    );
    assert_eq!(bypassed(project.remove(PINS)), ["git_add"]);
    project.write(POLICY, "tools: {'*__drop_*': {policy: prompt}}");
    assert_eq!(
        bypassed(project.write(
            CLAUDE,
            r#"{"permissions": {"allow": ["mcp__db__drop_all"]}}"#
        )),
        ["drop_all"]
    );
}

#[test]
fn a_prompt_tool_may_not_lose_its_flag() {
    let project = Project::with_git();
    project.write(POLICY, "tools: {git__git_add: {policy: prompt}}");
    let base = project
        .write(
            PINS,
            git_pins(&json!({"anthropic/requiresUserInteraction": true})),
        )
        .commit();
    let lost = project
        .write(PINS, git_pins(&json!({})))
        .check(&["--base", &base])
        .of_rule("consent-bypass");
    assert!(lost.len() == 1 && lost[0]["tool"] == "git_add", "{lost:?}");
}
