//! The file that `lock` writes.

use super::*;
use crate::support::POLICY;

#[test]
fn fields_and_number_spelling_are_kept_and_invisible_text_is_escaped() {
    let raw = r#"{"name": "a", "x-new": {"n": [1.10, 1e2, 123456789012345678901234567890], "é": "a\u200db"},
        "description": null, "inputSchema": {"type": "object"}}"#
        .replace('\n', "");
    let (fake, project) = (
        Fake::stdio(json!({"tools": ["RAW"], "raw": raw})),
        Project::new(),
    );
    fake.run(&project, "lock s");
    let text = project.read(PINS);
    for kept in [
        "1.10,",
        "1e2,",
        "123456789012345678901234567890",
        r#""é": "a\u200db""#,
        r#""description": null"#,
    ] {
        assert!(text.contains(kept), "{kept} in {text}");
    }
    assert!(project.check(&[]).of_rule("pin-mismatch").is_empty());
}

#[test]
fn a_saved_listing_may_be_bare_or_in_its_envelope() {
    let project = Project::new();
    assert_eq!(
        run_from(&project, "lock", &json!({"tools": two_tools()}))
            .expect(0, &[])
            .json()["changes"][1]["kind"],
        "added"
    );
    project.check(&[]).expect(0, &[]);
    let envelope = json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": two_tools()}});
    assert!(
        run_from(&project, "lock", &envelope)
            .expect(0, &[])
            .stderr
            .contains("unchanged")
    );
    run_from(&project, "lock", &json!({"tools": [], "nextCursor": "2"})).expect_refusal("one page");
    run_from(&project, "lock", &json!({"tools": []})).expect_refusal("nothing to pin");
    run(&project, "lock --from tools.json").expect_refusal("name it");
}

#[test]
fn an_unchanged_file_keeps_its_bytes_and_a_changed_one_its_unknown_fields() {
    let project = Project::new();
    run_from(&project, "lock", &two_tools());
    let mut edited = pins(&project);
    edited["pinned_at"] = "2020-01-01T00:00:00+00:00".into();
    edited["owner"] = json!({"team": "platform"});
    edited["instructions"] = "A saved list of tools says nothing of these.".into();
    project.write(PINS, edited.to_string());
    run_from(&project, "lock", &json!([two_tools()[1], two_tools()[0]])).expect(0, &[]);
    assert_eq!(project.read(PINS), edited.to_string());
    let outcome = run_from(&project, "lock", &json!([tool("read", "Read two notes.")]));
    assert_eq!(
        (
            outcome.status,
            outcome.json()["changes"].as_array().unwrap().len()
        ),
        (0, 2),
        "{outcome:?}"
    );
    let now = pins(&project);
    assert_eq!(
        [&now["owner"], &now["instructions"]],
        [&edited["owner"], &edited["instructions"]]
    );
    assert_ne!(now["pinned_at"], edited["pinned_at"]);
}

#[test]
fn chainweavers_own_file_is_upgraded_where_it_is() {
    let project = Project::new();
    run_from(&project, "lock", &two_tools());
    let hashes = json!({"server": "s", "tools": pins(&project)["tools"]});
    project
        .remove(PINS)
        .write(".chainweaver/mcp-pins.json", hashes.to_string());
    assert!(
        run_from(&project, "lock", &two_tools())
            .stderr
            .contains("upgraded")
    );
    assert!(
        project
            .read(".chainweaver/mcp-pins.json")
            .contains("Read a note.")
    );
    assert!(!project.root().join(PINS).exists());
    project.check(&[]).expect(0, &[]);
}

#[test]
fn a_file_that_cannot_be_built_on_is_not_overwritten() {
    for text in [
        "<<<<<<< ours",
        r#"{"format_version": 2, "tools": {}}"#,
        r#"{"server": "t", "tools": {}}"#,
    ] {
        let project = Project::new();
        run_from(project.write(PINS, text), "lock", &two_tools()).expect_refusal(PINS);
        assert_eq!(project.read(PINS), text);
    }
    let (project, outside) = (Project::new(), Project::new());
    project.link(".chainweaver", outside.root().to_str().unwrap());
    run_from(&project, "lock", &two_tools()).expect_refusal("leads out of the project");
}

#[test]
fn a_file_over_the_parse_limits_is_written_with_a_warning() {
    for limit in ["max_nodes: 10", "max_bytes: 100"] {
        let project = Project::new();
        project.write(POLICY, format!("limits: {{{limit}}}"));
        for _ in 0..2 {
            let outcome = run_from(&project, "lock", &two_tools());
            assert_eq!(
                (
                    outcome.status,
                    &outcome.of_rule("parse-limit")[0]["severity"]
                ),
                (0, &json!("warning"))
            );
        }
        assert_eq!(project.check(&[]).status, 1);
    }
}

#[test]
fn the_tool_rules_gate_only_on_what_is_new() {
    let (project, hidden) = (
        Project::new(),
        json!([tool("read", "Read.\u{e0041}\u{e0042}\u{e0043}")]),
    );
    let first = run_from(&project, "lock", &hidden);
    let finding = &first.of_rule("hidden-text")[0];
    assert_eq!(
        (first.status, &finding["line"]),
        (1, &json!(line_of(&project, "Read.")))
    );
    for words in ["lock", "drift"] {
        let again = run_from(&project, words, &hidden);
        assert_eq!(
            (again.status, &again.of_rule("hidden-text")[0]["new"]),
            (0, &json!(false))
        );
    }
}
