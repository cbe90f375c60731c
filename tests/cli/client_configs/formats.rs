use serde_json::json;

use super::{check_change, check_server, config};
use crate::support::Project;

#[test]
fn every_format_is_read_as_editors_save_it() {
    let standard = r#"{"mcpServers": {"s": {"url": "§"},},}"#;
    let paths = ".mcp.json .cursor/mcp.json .roo/mcp.json .kiro/settings/mcp.json .amazonq/mcp.json mcp.json \
                 .amazonq/cli-agents/dev.json claude_desktop_config.json app/.MCP.json";
    let others = [
        (".mcp.json", r#"{"s": {"url": "§"}}"#),
        (
            ".vscode/mcp.json",
            r#"{"inputs": [], "servers": {"s": {"type": "streamableHttp", "url": "§"}}}"#,
        ),
        (
            ".vscode/settings.json",
            r#"{"mcp": {"servers": {"s": {"type": "streamable_http", "url": "§"}}}}"#,
        ),
        (
            ".vscode/settings.json",
            r#"{"\u006dcp.servers": {"s": {"type": "streamable-http", "url": "§"}}}"#,
        ),
        (
            ".devcontainer/devcontainer.json",
            r#"{"customizations": {"vscode": {"mcp": {"servers": {"s": {"url": "§"}}}}}}"#,
        ),
        (
            ".gemini/settings.json",
            r#"{"mcpServers": {"s": {"httpUrl": "§"}}}"#,
        ),
        (
            "opencode.jsonc",
            r#"{"mcp": {"s": {"type": "remote", "url": "§"}, "off": {"enabled": false}}}"#,
        ),
        (
            ".zed/settings.json",
            r#"{"context_servers": {"s": {"url": "§"}, "extension": {"settings": {}}}}"#,
        ),
        (".codex/config.toml", r#"mcp_servers.s.url = "§""#),
    ];
    for (path, text) in paths.split(' ').map(|path| (path, standard)).chain(others) {
        let comment = if path.ends_with(".toml") { "#" } else { "//" };
        let text = format!(
            "\u{feff}{comment} é\r\n{}\r\n",
            text.replace('§', "http://a.example/mcp")
        );
        Project::new()
            .write(path, text)
            .check(&[])
            .expect(0, &[&format!("warning insecure-transport {path}:2")]);
    }
}

#[test]
fn every_way_to_write_a_command_is_read() {
    for (path, text) in [
        (
            ".mcp.json",
            r#"{"mcpServers": {"s": {"command": "npx -y pkg"}}}"#,
        ),
        (
            ".gemini/settings.json",
            r#"{"mcp": {"serverCommand": "npx -y pkg"}}"#,
        ),
        (
            "opencode.json",
            r#"{"mcp": {"s": {"type": "local", "command": ["npx", "-y", "pkg"]}}}"#,
        ),
        (
            ".zed/settings.json",
            r#"{"context_servers": {"s": {"command": {"path": "npx", "args": ["pkg"]}}}}"#,
        ),
        (
            ".codex/config.toml",
            "[mcp_servers.s]\ncommand = 'npx'\nargs = ['pkg']\nstartup_timeout_sec = 0x1_0",
        ),
    ] {
        let outcome = Project::new().write(path, text).check(&[]);
        assert!(
            outcome.status == 0 && outcome.messages("unpinned-package").contains("`pkg`"),
            "{outcome:?}"
        );
    }
}

#[test]
fn files_that_have_nothing_to_do_with_mcp_are_silent() {
    for (path, text) in [
        (".vscode/settings.json", ""),
        (
            ".vscode/settings.json",
            r#"{"cSpell.words": ["mcp"] "a": 1"#,
        ),
        (
            ".vscode/settings.json",
            r#"{"a": 1, "a": 2, "mcp": {"servers": {}}}"#,
        ),
        (".claude/settings.json", r#"{"model": "opus"}"#),
        (".vscode/mcp.json", "// {\n// }\n"),
        (".codex/config.toml", "model = "),
        ("opencode.json", r#"{"theme": "dark"}"#),
        ("data/mcp.json", r#"{"servers": ["a", "b"]}"#),
        ("data/mcp.json", "[1, 2"),
    ] {
        check_change(path, "{}", text).expect(0, &[]);
    }
}

#[test]
fn a_settings_file_that_could_hide_a_server_does_not_pass() {
    let path = ".vscode/settings.json";
    check_change(path, r#"{"mcp": {"#, r#"{"mcp": {"servers": {"#)
        .expect(1, &[&format!("error parse-error {path}:1")]);
    check_change(path, "{}", r#"{"mcp": {}, "mcp": {}}"#)
        .expect(1, &[&format!("error ambiguous-syntax {path}:1")]);
}

#[test]
fn one_odd_server_does_not_hide_the_others_and_is_new_when_edited() {
    let text = r#"{"mcpServers": {"a": 1, "b": {"type": "x", "url": "https://b.example"}, "c": {"url": "http://c.example"}}}"#;
    let outcome = Project::new().write(".mcp.json", text).check(&[]);
    assert_eq!(
        (
            outcome.of_rule("config-invalid").len(),
            outcome.of_rule("insecure-transport").len()
        ),
        (2, 1)
    );
    let [old, new] = ["a", "b"].map(|word| config(&json!({"command": [word]})));
    check_change(".mcp.json", &old, &new).expect(1, &["error config-invalid .mcp.json:1"]);
    check_server(&json!({"url": "a.example/mcp"}), "")
        .expect(1, &["error config-invalid .mcp.json:1"]);
}

#[test]
fn hostile_toml_is_refused() {
    let key = ["a"; 70].join(".");
    for body in [
        format!("x = {}", "[".repeat(10_000)),
        format!(
            "x = {}1{}",
            format!("{{{key} = ").repeat(75),
            "}".repeat(75)
        ),
        "[[a]]\n".repeat(500_000),
        "\n".repeat(4 << 20),
    ] {
        let outcome = Project::new()
            .write(".codex/config.toml", format!("[mcp_servers]\n{body}"))
            .check(&[]);
        assert!(
            outcome.status == 1 && outcome.of_rule("parse-limit").len() == 1,
            "{outcome:?}"
        );
    }
}
