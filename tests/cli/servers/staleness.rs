//! `check` holds each pin file to the entries of its server.

use super::*;
use crate::support::POLICY;

const CURSOR: &str = ".cursor/mcp.json";
const DB: &str = "npx -y @example/db@1.0.0 --read-only";

fn entry(line: &str) -> Value {
    let words: Vec<&str> = line.split(' ').collect();
    match words[..] {
        [url] => json!({"url": url}),
        _ => json!({"command": words[0], "args": words[1..]}),
    }
}

fn configure(project: &Project, path: &str, entry: Value) {
    project.write(path, json!({"mcpServers": {"s": entry}}).to_string());
}

/// Committed, with `s` configured and locked.
fn locked(entry: Value) -> Project {
    let project = Project::with_git();
    configure(&project, ".mcp.json", entry);
    run_from(&project, "lock", &two_tools()).expect(0, &[]);
    project.commit();
    project
}

fn edit_pins(project: &Project, field: &str, value: Value) {
    let mut file = pins(project);
    file[field] = value;
    file.as_object_mut()
        .unwrap()
        .retain(|_, value| !value.is_null());
    project.write(PINS, format!("{file:#}"));
}

fn change(project: &Project) -> Outcome {
    project.check(&["--base", "HEAD"])
}

/// The severities of a rule's new findings.
fn severities(outcome: &Outcome, rule: &str) -> String {
    let mut findings = outcome.of_rule(rule);
    findings.retain(|finding| finding["new"] == true);
    let severities = findings
        .iter()
        .map(|finding| finding["severity"].as_str().unwrap());
    Vec::from_iter(severities).join(" ")
}

const EDITS: &[[&str; 3]] = &[
    [DB, "npx -y @example/db@1.0.1 --read-only", "error"],
    [DB, "npx -y @example/db --read-only", "error"],
    [DB, "npx -y @other/db@1.0.0 --read-only", "error"],
    [DB, "node server.js", "error"],
    [DB, "https://db.example/mcp", "error"],
    ["npx db@1.0.0", "uvx db@1.0.0", "error"],
    ["uvx db==1.0", "uvx --with extra db==1.0", "error"],
    ["docker run db:1.0", "docker run db:1.1", "error"],
    [
        "docker run db@sha256:aa",
        "docker run db@sha256:bb",
        "error",
    ],
    [
        "https://db.example/mcp",
        "https://db.example/v2/mcp",
        "error",
    ],
    [
        "https://db.example/mcp?tools=a",
        "https://db.example/mcp?tools=b",
        "error",
    ],
    [
        "npx mcp-remote@1.0.0 https://a.example",
        "npx mcp-remote@1.0.0 https://b.example",
        "error",
    ],
    [
        "https://db.example/mcp?codemode=a",
        "https://db.example/mcp?codemode=b",
        "error",
    ],
    [
        "https://db.example/mcp?code_mode=true",
        "https://db.example/mcp?code_mode=false",
        "error",
    ],
    [DB, "npx -y @example/db@1.0.0", "warning"],
    ["uvx db==1.0", "uvx db[admin]==1.0", "warning"],
    ["node a.js", "node b.js", "warning"],
    [DB, "cmd /c npx --yes @example/db@1.0.0 --read-only", ""],
    ["uvx My_Db==1.0", "uvx my-db@1.0", ""],
    ["https://db.example/mcp", "https://DB.example:443/mcp/", ""],
    [
        "npx db@1.0.0 --token first",
        "npx db@1.0.0 --token second",
        "",
    ],
];

#[test]
fn an_edited_entry_is_stale_by_how_much_it_differs_until_it_is_locked_again() {
    for &[before, after, severity] in EDITS {
        let project = locked(entry(before));
        configure(&project, ".mcp.json", entry(after));
        for outcome in [project.check(&[]), change(&project)] {
            assert_eq!(
                severities(&outcome, "pin-stale"),
                severity,
                "{before} to {after}"
            );
        }
        run_from(&project, "lock", &two_tools()).expect(0, &[]);
        assert_eq!(severities(&change(&project), "pin-stale"), "", "{after}");
    }
}

#[test]
fn without_a_source_only_the_change_that_edits_the_entry_is_stale() {
    for &[before, after, severity] in EDITS {
        let project = locked(entry(before));
        edit_pins(&project, "source", json!(null));
        project.commit();
        configure(&project, ".mcp.json", entry(after));
        edit_pins(&project, "pinned_at", json!("later"));
        assert_eq!(
            severities(&change(&project), "pin-stale"),
            severity,
            "{before} to {after}"
        );
        assert_eq!(severities(&project.check(&[]), "pin-stale"), "");
    }
}

#[test]
fn any_clients_entry_counts_and_the_help_mends_it() {
    let project = locked(entry(DB));
    configure(&project, CURSOR, entry(DB));
    assert_eq!(severities(&change(&project), "pin-stale"), "");
    let bumped = entry(&DB.replace("1.0.0", "2.0.0"));
    configure(&project, CURSOR, bumped.clone());
    let stale = &change(&project).of_rule("pin-stale")[0];
    assert_eq!(stale["path"], CURSOR);
    assert!(stale["help"].as_str().unwrap().contains("entries agree"));
    configure(&project, ".mcp.json", bumped);
    let stale = change(&project).of_rule("pin-stale");
    assert_eq!(stale.len(), 2);
    assert!(
        stale[0]["help"]
            .as_str()
            .unwrap()
            .starts_with("run `flowpin lock s --allow-stdio`")
    );
}

#[test]
fn a_deeper_project_with_another_version_gets_pins_of_its_own_as_the_help_says() {
    let project = locked(entry(DB));
    configure(&project, "old/.mcp.json", entry("npx @example/db@0.9.0"));
    let stale = &project.check(&[]).of_rule("pin-stale")[0];
    assert!(stale["help"].as_str().unwrap().contains("give `old` pins"));
    let at_root = project.read(PINS);
    for version in ["0.9.0", "0.9.1"] {
        let line = format!("npx @example/db@{version}");
        configure(&project, "old/.mcp.json", entry(&line));
        let mut lock = flowpin(&project.root().join("old"));
        let outcome = Outcome::of(lock.args(["lock", "s", "--from", "../tools.json"]));
        assert_eq!(outcome.status, 0, "{outcome:?}");
        assert!(project.read(&format!("old/{PINS}")).contains(version));
        assert_eq!(project.read(PINS), at_root);
        assert_eq!(severities(&project.check(&[]), "pin-stale"), "");
    }
}

#[test]
fn an_edit_to_a_masked_part_of_a_url_warns_in_the_change_that_makes_it() {
    for template in [
        "https://db.example/servers/ID23e4567-e89b-12d3-a456-426614174000/mcp",
        "https://db.example/mcp?key=ID",
        "npx mcp-remote@1.0.0 https://db.example/mcp?key=ID",
    ] {
        let project = locked(entry(&template.replace("ID", "1")));
        configure(&project, CURSOR, entry(&template.replace("ID", "1")));
        assert_eq!(severities(&change(&project), "pin-stale"), "");
        configure(&project, ".mcp.json", entry(&template.replace("ID", "2")));
        assert_eq!(severities(&change(&project), "pin-stale"), "warning");
        assert_eq!(severities(&project.check(&[]), "pin-stale"), "");
    }
}

#[test]
fn a_changed_variable_warns_and_each_clients_spelling_of_one_does_not() {
    let mut server = entry(DB);
    server["env"] = json!({"MODE": "${MODE}"});
    let project = locked(server.clone());
    server["env"] = json!({"MODE": "${env:MODE}"});
    configure(&project, CURSOR, server.clone());
    assert_eq!(severities(&change(&project), "pin-stale"), "");
    server["env"] = json!({"MODE": "admin"});
    configure(&project, CURSOR, server);
    assert_eq!(severities(&change(&project), "pin-stale"), "warning");
    run_from(&project, "lock", &two_tools()).expect(0, &[]);
    assert_eq!(severities(&change(&project), "pin-stale"), "");
}

#[test]
fn a_skipped_server_only_warns_once_the_skip_is_in_force() {
    let project = locked(entry(DB));
    project.write(POLICY, "servers: {s: {skip: Needs a person}}");
    configure(&project, ".mcp.json", entry("npx @example/db@2.0.0"));
    assert_eq!(severities(&change(&project), "pin-stale"), "error");
    assert_eq!(severities(&project.check(&[]), "pin-stale"), "warning");
}

#[test]
fn an_edit_to_how_the_pins_were_made_is_reviewed() {
    for (field, value) in [
        ("source", json!({"url": "https://other.example/mcp"})),
        (
            "source",
            json!({"url": "https://db.example/mcp", "issuer": "https://id.example"}),
        ),
        ("source", json!("text")),
        ("source", json!(null)),
        ("listed_with", json!({"protocol_version": "2024-11-05"})),
    ] {
        let project = locked(entry("https://db.example/mcp"));
        edit_pins(&project, field, value);
        let outcome = change(&project);
        assert_eq!(outcome.json()["changes"][0]["fields"], json!([field]));
        assert_eq!(
            (outcome.status, &outcome.json()["summary"]["review"]),
            (1, &json!(1))
        );
    }
}

#[test]
fn a_server_without_pins_is_missing_only_where_others_have_them() {
    let project = locked(entry(DB));
    let servers = json!({"mcpServers": {"other": entry("https://other.example/mcp")}});
    project.write(CURSOR, servers.to_string());
    assert_eq!(severities(&change(&project), "pin-missing"), "warning");
    project.write(POLICY, "servers: {other: {skip: Needs a person}}");
    assert_eq!(severities(&project.check(&[]), "pin-missing"), "");
    assert_eq!(
        severities(
            &project.remove(POLICY).remove(PINS).check(&[]),
            "pin-missing"
        ),
        ""
    );
}

#[test]
fn removing_a_server_orphans_its_pins_and_removing_both_is_a_narrowing() {
    let project = locked(entry(DB));
    project.write(".mcp.json", r#"{"mcpServers": {}}"#);
    assert_eq!(severities(&change(&project), "pin-orphaned"), "warning");
    assert_eq!(severities(&project.check(&[]), "pin-orphaned"), "");

    let outcome = change(project.remove(PINS));
    assert_eq!(
        (outcome.status, &*severities(&outcome, "pin-removed")),
        (0, "note note")
    );
    let page = project
        .run(&["check", "--base", "HEAD", "--format", "markdown"])
        .stdout;
    assert!(!page.contains("newly permits"), "{page}");

    configure(&project, CURSOR, entry(DB));
    assert_eq!(
        severities(&change(&project), "pin-removed"),
        "review review"
    );
}

#[test]
fn pins_that_a_flow_still_needs_are_not_a_narrowing() {
    let project = locked(entry(DB));
    let flow = crate::support::flow("f", "").replace("fetch", "s__read");
    project.write("f.flow.yaml", flow).commit();
    let outcome = change(project.remove(PINS).remove(".mcp.json"));
    assert_eq!(severities(&outcome, "pin-removed"), "review review");
}

#[test]
fn a_server_that_only_the_policy_names_may_go_with_its_pins() {
    let project = Project::with_git();
    project.write(POLICY, json!({"servers": {"s": entry(DB)}}).to_string());
    run_from(&project, "lock", &two_tools()).expect(0, &[]);
    project.commit();
    let outcome = change(project.write(POLICY, "servers: {}"));
    assert_eq!(severities(&outcome, "policy-changed"), "review");
    assert_eq!(severities(&outcome, "pin-orphaned"), "warning");
    assert_eq!(change(project.remove(PINS)).status, 0);
}
