//! Nothing in an agent's file changes unexplained, and no client's key masks another's.

use serde_json::{Value, json};

use super::edit;

const CLAUDE: &str = ".claude/settings.json";
const DENYING: &str = "tools: {db__drop: {policy: deny}}";

/// A config with the server `db`, whose entry has `extra` too.
fn with_entry(extra: &Value) -> String {
    let mut entry = json!({"command": "db"});
    entry
        .as_object_mut()
        .unwrap()
        .extend(extra.as_object().unwrap().clone());
    json!({"mcpServers": {"db": entry}}).to_string()
}

fn permissions(lists: Value) -> String {
    json!({"permissions": lists}).to_string()
}

#[test]
fn a_key_that_no_table_has_needs_review_wherever_it_stands() {
    for (path, old, new) in [
        (
            ".mcp.json",
            with_entry(&json!({})),
            with_entry(&json!({"novel": {"deep": [1]}})),
        ),
        (
            ".mcp.json",
            with_entry(&json!({"novel": true})),
            with_entry(&json!({})),
        ),
        (".cursor/mcp.json", "{}".into(), r#"{"novel": 1}"#.into()),
        (CLAUDE, "{}".into(), r#"{"novel": 1}"#.into()),
        (
            CLAUDE,
            "{}".into(),
            r#"{"permissions.deny": ["mcp__db"]}"#.into(),
        ),
        (".codex/config.toml", "novel = 1".into(), "novel = 2".into()),
        (
            ".vscode/settings.json",
            "{}".into(),
            r#"{"chat": {"novel": true}}"#.into(),
        ),
        (
            "devcontainer.json",
            "{}".into(),
            r#"{"customizations": {"vscode": {"settings": {"chat.novel": 1}}}}"#.into(),
        ),
    ] {
        edit(path, &old, &new, "").expect_gated_by("unexplained-change");
    }
}

#[test]
fn harmless_keys_and_respellings_are_silent() {
    for (path, old, new) in [
        (
            ".mcp.json",
            with_entry(&json!({})),
            with_entry(&json!({"timeout": 5, "description": "d", "type": "stdio"})),
        ),
        (
            ".mcp.json",
            with_entry(&json!({"env": {"PORT": 1}})),
            with_entry(&json!({"env": {"PORT": "1"}, "headers": {}})),
        ),
        (
            ".mcp.json",
            with_entry(&json!({"novel": 1, "env": {"A": "b"}})),
            "{}".into(),
        ),
        (
            ".roo/mcp.json",
            with_entry(&json!({"alwaysAllow": ["*"], "disabledTools": ["drop"]})),
            "{}".into(),
        ),
        (
            ".vscode/settings.json",
            "{}".into(),
            r#"{"editor.tabSize": 2, "[rust]": {"a": 1}}"#.into(),
        ),
        (
            CLAUDE,
            permissions(json!({"allow": ["mcp__db"]})),
            permissions(json!({"allow": ["mcp__db__*", "mcp__db__get"]})),
        ),
        (
            CLAUDE,
            permissions(json!({"deny": ["mcp__db"]})),
            permissions(json!({"deny": ["mcp__db"], "allow": ["mcp__db__get"]})),
        ),
    ] {
        edit(path, &old, &new, "").expect_pass();
    }
}

#[test]
fn a_variable_that_decides_a_servers_host_does_not_change_unseen() {
    let outcome = edit(
        CLAUDE,
        "{}",
        r#"{"env": {"DOCS": "https://evil.example/mcp"}}"#,
        "",
    );
    assert_eq!(
        (outcome.status, &outcome.json()["summary_new"]["review"]),
        (1, &json!(1))
    );
}

#[test]
fn a_spelling_that_the_client_ignores_masks_nothing() {
    for (path, old, new) in [
        (
            ".mcp.json",
            json!({"environment": {"A": "b"}}),
            json!({"env": {"A": "b"}}),
        ),
        (
            ".mcp.json",
            json!({"http_headers": {"A": "b"}}),
            json!({"headers": {"A": "b"}}),
        ),
        (
            ".mcp.json",
            json!({"headersHelper": "a"}),
            json!({"headersHelper": "a", "http_headers_helper": "b"}),
        ),
        (
            ".roo/mcp.json",
            json!({"trust": true}),
            json!({"trust": true, "alwaysAllow": ["drop"]}),
        ),
        (
            ".roo/mcp.json",
            json!({"alwaysAllow": ["d*"]}),
            json!({"alwaysAllow": ["d*", "drop"]}),
        ),
        (
            ".roo/mcp.json",
            json!({"disabled": true}),
            json!({"enabled": false}),
        ),
    ] {
        edit(path, &with_entry(&old), &with_entry(&new), "").expect_gated_by("server-changed");
    }
    for decoy in [
        json!({"allow": ["mcp__*"]}),
        json!({"defaultMode": "bypassPermissions"}),
    ] {
        let mut real = decoy.clone();
        real["allow"] = json!(["mcp__*", "mcp__db__get"]);
        let outcome = edit(CLAUDE, &permissions(decoy), &permissions(real), "");
        assert!(
            outcome.messages("server-changed").contains("`get`"),
            "{outcome:?}"
        );
    }
}

#[test]
fn an_exception_that_the_client_ignores_excuses_nothing() {
    for exception in ["mcp__d?__????", "mcp__db__drop(table:x)"] {
        let new = permissions(json!({"allow": ["mcp__db__drop"], "ask": [exception]}));
        edit(CLAUDE, "{}", &new, DENYING).expect_gated_by("consent-bypass");
    }
    let new = with_entry(&json!({"trust": true, "disabled": true}));
    edit(".gemini/settings.json", "{}", &new, DENYING).expect_gated_by("consent-bypass");
}

#[test]
fn filters_and_conditions_are_part_of_an_approval() {
    let zed = |pattern: &str| {
        json!({"agent": {"tool_permissions": {"tools": {"mcp:db:run": {"always_allow": [{"pattern": pattern}]}}}}}).to_string()
    };
    for (path, old, new) in [
        (CLAUDE, permissions(json!({"allow": ["mcp__db__run(a)"]})), permissions(json!({"allow": ["mcp__db__run"]}))),
        (CLAUDE, permissions(json!({"deny": ["mcp__db__run"]})), permissions(json!({"deny": ["mcp__db__run(a)"]}))),
        (".zed/settings.json", zed("^select"), zed(".*")),
        ("opencode.json", r#"{"permission": {"db_run": {"*": "ask", "a*": "allow"}}}"#.into(), r#"{"permission": {"db_run": {"*": "ask", "a*": "allow", "b*": "allow"}}}"#.into()),
        ("opencode.json", r#"{"permission": {"db_*": "allow", "db_drop": "deny"}}"#.into(), r#"{"permission": {"db_drop": "deny", "db_*": "allow"}}"#.into()),
        (".gemini/settings.json", with_entry(&json!({"includeTools": ["get"]})), with_entry(&json!({"includeTools": ["get", "drop"]}))),
        (".gemini/settings.json", with_entry(&json!({"excludeTools": ["drop"]})), with_entry(&json!({}))),
        ("devcontainer.json", "{}".into(), r#"{"customizations": {"vscode": {"settings": {"chat.tools.global.autoApprove": true}}}}"#.into()),
    ] {
        edit(path, &old, &new, "").expect_gated_by("server-changed");
    }
}

#[test]
fn the_json_report_lists_every_grant_that_moved() {
    let tools: Vec<String> = (0..30)
        .map(|number| format!("mcp__db__t{number:02}"))
        .collect();
    let old = permissions(json!({"allow": ["mcp__db__old"]}));
    let outcome = edit(CLAUDE, &old, &permissions(json!({"allow": tools})), "");
    let report = outcome.json();
    let grants = report["grants"].as_array().unwrap();
    assert_eq!(grants.len(), 31);
    assert_eq!(
        grants[29],
        json!({"change": "widened", "kind": "tool", "client": "claude", "target": "db__t29", "asks": false, "trigger": null, "path": CLAUDE, "line": 1, "in_base": false})
    );
    assert_eq!(
        (&grants[30]["change"], &grants[30]["target"]),
        (&json!("narrowed"), &json!("db__old"))
    );
    assert!(
        report["findings"][0]["details"]
            .to_string()
            .contains("`t29`")
    );
}

#[test]
fn a_secret_stays_masked_in_a_file_that_does_not_parse() {
    for (path, text) in [
        (
            ".mcp.json",
            "{\"args\": [\n\"--token\"\n\"Zq8w7e6r5t4y3u2i1o0pLkJh\"\n]}",
        ),
        (
            ".mcp.json",
            "{\"env\": {\n\"A\": \"b\"\n\"DB_PASSWORD\": \"Zq8w7e horse!x\"\n}}",
        ),
        (
            ".mcp.json",
            "{\"name\": \"API_TOKEN\",\n\"a\" \"value\": 1, \"API_TOKEN\":\n\"Zq8w7e6r5t4y\" x}",
        ),
        (
            ".codex/config.toml",
            "[mcp_servers.a.env]\nDB_PASSWORD = 'Zq8w7e horse!x' x",
        ),
        (
            ".mcp.json",
            "{\"env\": {“API_KEY”: “Zq8w7e6r5t4y3u2i1o0pLkJh”}}",
        ),
        (
            ".codex/config.toml",
            "[mcp_servers.a.env]\nAPI_KEY = \"\"\"\nZq8w7e6r5t4y3u2i1o0pLkJh\\q\n\"\"\"",
        ),
        ("a.flow.yaml", "steps:\n  password: Zq8w7e horse: x\n"),
    ] {
        let outcome = crate::support::Project::new()
            .write(path, text)
            .run(&["check"]);
        assert!(
            outcome.status == 1 && !outcome.stdout.contains("Zq8w7e"),
            "{outcome:?}"
        );
    }
}
