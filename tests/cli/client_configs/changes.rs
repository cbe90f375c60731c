use serde_json::{Value, json};

use super::{check_change, command, config};

fn said(old: &Value, new: &Value) -> String {
    check_change(".mcp.json", &config(old), &config(new)).messages("server-changed")
}

#[test]
fn each_change_is_one_sentence() {
    let url = "https://mcp.example.com/mcp";
    let (remote, local) = (json!({"url": url}), command(&["npx", "a@1.0.0"]));
    let with_token = json!({"url": url, "headers": {"Authorization": "Bearer ${GITHUB_TOKEN}"}});
    assert_eq!(
        said(&remote, &with_token),
        "`s` now sends `GITHUB_TOKEN` to `mcp.example.com`\n"
    );
    assert_eq!(
        said(&local, &command(&["npx", "a@2.0.0"])),
        "`s` now runs `a@2.0.0` in place of `a@1.0.0`\n"
    );
    for (field, value, words) in [
        (
            "url",
            json!("https://mcp.example.com@b.example"),
            "(host `b.example`)",
        ),
        (
            "headersHelper",
            json!("./h.sh"),
            "now runs `./h.sh` to get its headers",
        ),
        (
            "env",
            json!({"NODE_OPTIONS": "-r ./x.js"}),
            "variable `NODE_OPTIONS`",
        ),
        ("envFile", json!(".env"), "a different `envFile`"),
        (
            "alwaysAllow",
            json!(["a", "b"]),
            "may now run `a` and `b` unasked",
        ),
    ] {
        let mut new = remote.clone();
        new[field] = value;
        let sentence = said(&remote, &new);
        assert!(
            sentence.contains(words) && sentence.lines().count() == 1,
            "{sentence}"
        );
    }
    check_change(".mcp.json", "", &config(&with_token))
        .expect(1, &["review server-changed .mcp.json:1"]);
}

#[test]
fn reformatting_removing_and_narrowing_need_no_review() {
    let old = json!({"command": "node a.js", "env": {"A": "1", "B": "2"}, "alwaysAllow": ["*"]});
    let new = json!({"command": "node", "args": ["a.js"], "env": {"B": 2, "A": "1"}, "alwaysAllow": ["x"], "timeout": 5});
    assert_eq!(said(&old, &new), "");
    check_change(".mcp.json", &config(&old), "{}").expect(0, &[]);
    check_change(".mcp.json", &config(&old), "").expect(0, &[]);
}

#[test]
fn variables_passed_by_name_and_inputs_count() {
    let old = "[mcp_servers.s]\nurl = 'https://a.example'\n";
    let outcome = check_change(
        ".codex/config.toml",
        old,
        &format!("{old}bearer_token_env_var = 'GH'"),
    );
    assert_eq!(
        outcome.messages("server-changed"),
        "`s` now sends `GH` to `a.example`\n"
    );
    let with_input = |input| {
        json!({"inputs": [input], "servers": {"s": {"command": "a", "args": ["${input:k}"]}}})
            .to_string()
    };
    let outcome = check_change(
        ".vscode/mcp.json",
        &with_input(json!({"id": "k"})),
        &with_input(json!({"id": "k", "command": "x"})),
    );
    assert_eq!(
        outcome.messages("server-changed"),
        "`s` has a different `inputs.k`\n"
    );
}

#[test]
fn approvals_widen_by_adding_one_or_dropping_an_exception() {
    let said = |old: &Value, new: &Value| {
        check_change(".claude/settings.json", &old.to_string(), &new.to_string())
            .messages("server-changed")
    };
    let narrow = json!({"permissions": {"allow": ["mcp__git"], "ask": ["mcp__git__git_reset"]}});
    let wide = json!({"permissions": {"allow": ["Bash(ls)", "mcp__git__*"]}});
    assert_eq!(
        said(&narrow, &wide),
        "`git` may now run `git_reset` unasked\n"
    );
    assert_eq!(said(&wide, &narrow), "");
    assert!(
        said(&json!({}), &json!({"enableAllProjectMcpServers": true}))
            .contains("starts every server")
    );
    assert_eq!(
        said(&json!({}), &json!({"enabledMcpjsonServers": ["git"]})),
        "`git` now starts unasked\n"
    );
}
