//! What a client does not read, or reads otherwise, never stands in for what it does.

use serde_json::{Value, json};

use super::{edit, with_base};
use crate::support::Outcome;

const CLAUDE: &str = ".claude/settings.json";

fn change(path: &str, old: &Value, new: &Value) -> Outcome {
    edit(path, &old.to_string(), &new.to_string(), "")
}

fn servers(host: &str) -> Value {
    json!({"s": {"url": format!("https://{host}.example/mcp")}})
}

#[test]
fn a_second_spelling_of_a_key_masks_nothing() {
    let settings =
        |first: &str| json!({"mcp": {"servers": servers(first)}, "mcp.servers": servers("a")});
    let nested = json!({"mcp": {"servers": servers("a")}});
    for old in [&nested, &settings("a")] {
        change(".vscode/settings.json", old, &settings("b")).expect_gated_by("unexplained-change");
    }
    change(
        ".vscode/settings.json",
        &nested,
        &json!({"mcp.servers": servers("a")}),
    )
    .expect_pass();

    let old = json!({"customizations": {"vscode": nested}});
    let new = json!({
        "customizations": {"vscode": {"mcp": {"servers": servers("b")}}},
        "customizations.vscode.mcp.servers": servers("a"),
    });
    change(".devcontainer/devcontainer.json", &old, &new).expect_gated_by("unexplained-change");
}

#[test]
fn a_file_in_another_letter_case_holds_nothing_back() {
    let denying = r#"{"permissions": {"deny": ["Bash(rm *)"]}}"#;
    for decoy in [".claude/Settings.json", ".Claude/settings.json"] {
        let project = with_base(&[(CLAUDE, denying)]);
        project.write(CLAUDE, "{}").write(decoy, denying);
        project.propose(&[]).expect_gated_by("permission-widened");
    }
}

#[test]
fn removing_an_override_uncovers_the_other_entry() {
    let entry = |host: &str| json!({"mcp": servers(host)}).to_string();
    let project = with_base(&[
        ("opencode.json", &entry("real")),
        ("opencode.jsonc", &entry("test")),
    ]);
    project
        .remove("opencode.jsonc")
        .propose(&[])
        .expect_gated_by("unexplained-change");
}

#[test]
fn text_is_harmless_unless_it_reads_a_file_outside_the_project() {
    let opencode = |text: &str| json!({"agent": {"a": {"prompt": text}}});
    let kiro = |text: &str| json!({"prompt": text});
    for (path, old, inside, outside) in [
        (
            "opencode.json",
            opencode("a"),
            opencode("{file:./a.md}"),
            opencode("{file:~/.ssh/id}"),
        ),
        (
            ".kiro/agents/a.json",
            kiro("a"),
            kiro("file://a.md"),
            kiro("file://../../a"),
        ),
        (
            "opencode.json",
            json!({}),
            json!({"instructions": ["a.md"]}),
            json!({"instructions": ["~/a"]}),
        ),
    ] {
        change(path, &old, &inside).expect_pass();
        assert_eq!(change(path, &old, &outside).status, 1, "{outside}");
    }
}

#[test]
fn an_unknown_key_is_unexplained_even_when_it_is_empty() {
    change(CLAUDE, &json!({}), &json!({"novel": {}})).expect_gated_by("unexplained-change");
}

#[test]
fn only_gemini_drops_the_argument_of_an_offered_tool() {
    let offering = |tool: &str| {
        format!(
            "[mcp_servers.s]\nurl = 'https://a.example/m'\n\
             default_tools_approval_mode = 'approve'\nenabled_tools = ['{tool}']"
        )
    };
    edit(
        ".codex/config.toml",
        &offering("drop(x)"),
        &offering("drop"),
        "",
    )
    .expect_gated_by("server-changed");
}

#[test]
fn a_value_of_the_wrong_type_voids_claudes_denials() {
    let old = json!({"permissions": {"deny": ["Bash(rm *)"]}});
    for (key, value) in [
        ("env", json!(null)),
        ("attribution", json!(5)),
        ("statusLine", json!("")),
        ("enabledPlugins", json!([])),
    ] {
        let mut new = old.clone();
        new[key] = value;
        change(CLAUDE, &old, &new).expect_gated_by("permission-widened");
    }
}

#[test]
fn a_denial_in_a_form_that_matches_less_widens() {
    let denying = |rules: &[&str]| json!({"permissions": {"deny": rules}});
    for (old, new) in [
        ("Read(.env)", &["Read(.env/)"][..]),
        ("Read(/.env)", &["Read(/.env/**)"]),
        ("Read(*.env)", &["Read(*.env)", "Read(!prod.env)"]),
        ("Bash", &["Bash()"]),
    ] {
        assert_eq!(
            change(CLAUDE, &denying(&[old]), &denying(new)).status,
            1,
            "{new:?}"
        );
    }
    change(
        CLAUDE,
        &denying(&["Read(/.git/config)"]),
        &denying(&["Read(/.git/**)"]),
    )
    .expect_pass();
}

#[test]
fn a_guard_counts_only_in_its_clients_form() {
    let guard = json!({"type": "command", "command": "guard"});
    let hooks = |event: Value| json!({"hooks": {"PreToolUse": event}});
    let old = hooks(json!([{"matcher": "Edit|Write", "hooks": [guard]}]));
    for event in [
        json!([{"matcher": "Edit|Write", "type": "command", "command": "guard"}]),
        json!({"matcher": "Edit|Write", "hooks": [guard]}),
        json!([{"matcher": "Edit, Write", "hooks": [guard]}]),
        json!([{"matcher": "Edit|Write", "hooks": [{"type": "command", "command": "guard", "timeout": "1"}]}]),
    ] {
        change(CLAUDE, &old, &hooks(event)).expect_gated_by("permission-widened");
    }
    change(
        CLAUDE,
        &old,
        &hooks(json!([{"matcher": "Write|Edit", "hooks": [guard]}])),
    )
    .expect_pass();
}
