//! tests/released/0.1.0 has the policy that `init` wrote in that release, and the pin file that its
//! `lock` wrote for `server.json`. They must never be regenerated.

use super::*;
use crate::support::POLICY;

const NOTES: &str = ".chainweaver/notes.mcp-pins.json";
const TRACKER: &str = ".chainweaver/tracker.mcp-pins.json";

fn released(name: &str) -> String {
    std::fs::read_to_string(in_repository("tests/released/0.1.0").join(name)).unwrap()
}

#[test]
fn the_first_releases_files_open_whole_and_a_lock_only_adds_to_them() {
    let (project, old) = (Project::new(), released("pins.json"));
    let entry = json!({"command": "uvx", "args": ["example-notes==1.0.0"]});
    project
        .write(
            ".mcp.json",
            json!({"mcpServers": {"notes": entry}}).to_string(),
        )
        .write(POLICY, released("policy.yml"))
        .write(NOTES, &old);
    let checked = project.check(&[]);
    assert!(
        checked.status == 0 && !checked.stdout.contains("\"pin-"),
        "{checked:?}"
    );

    let fake = Fake::stdio(serde_json::from_str(&released("server.json")).unwrap());
    fake.run(&project, "drift notes").expect(0, &[]);
    assert_eq!(project.read(NOTES), old);
    let asked_as = &fake.received("initialize")[0]["params"]["capabilities"];
    assert_eq!(*asked_as, json!({"elicitation": {}}));

    fake.run(&project, "lock notes").expect(0, &[]);
    let relocked: Value = serde_json::from_str(&project.read(NOTES)).unwrap();
    assert_eq!(relocked["source"]["version"], "1.0.0");
    expect_only_added(&old, relocked, &["source"]);
}

/// Besides what every relock of an older file adds.
#[track_caller]
fn expect_only_added(old: &str, relocked: Value, fields: &[&str]) {
    let mut expected: Value = serde_json::from_str(old).unwrap();
    for &field in fields.iter().chain(&["pinned_at", "capabilities"]) {
        expected[field] = relocked[field].clone();
    }
    expected["listed_with"]["clients"] = json!(["claude"]);
    assert_eq!(relocked, expected);
}

/// The project in tests/released/ae97a15, whose policy and pin files that commit's `init` and
/// `lock` wrote. They must never be regenerated either.
fn project_with_sources() -> Project {
    let project = Project::new();
    for (path, name) in [
        (".mcp.json", "config.json"),
        (POLICY, "policy.yml"),
        (NOTES, "notes.json"),
        (TRACKER, "tracker.json"),
    ] {
        let file = in_repository("tests/released/ae97a15").join(name);
        project.write(path, std::fs::read(file).unwrap());
    }
    project
}

#[test]
fn pin_files_with_a_source_open_whole_and_a_lock_keeps_all_that_they_hold() {
    let project = project_with_sources();
    let expect_no_fault = |outcome: Outcome| {
        let mut findings = outcome.findings().into_iter();
        assert!(findings.all(|found| found.contains("note ")), "{outcome:?}");
        assert_eq!(outcome.status, 0);
    };
    expect_no_fault(project.check(&[]));
    let fake = Fake::stdio(serde_json::from_str(&released("server.json")).unwrap());
    for (name, path) in [("notes", NOTES), ("tracker", TRACKER)] {
        let old = project.read(path);
        expect_no_fault(fake.run(&project, &format!("drift {name}")));
        assert_eq!(project.read(path), old);
        expect_no_fault(fake.run(&project, &format!("lock {name}")));
        expect_only_added(
            &old,
            serde_json::from_str(&project.read(path)).unwrap(),
            &[],
        );
    }
}

#[test]
fn each_part_of_a_released_source_still_ties_the_pins_to_their_server() {
    for (old, new) in [
        ("notes==1.0.0", "notes==1.0.1"),
        ("index==2.0", "index==2.1"),
        ("--folder", "--root"),
        ("/mcp", "/sse"),
    ] {
        let project = project_with_sources();
        project.write(".mcp.json", project.read(".mcp.json").replace(old, new));
        assert_eq!(project.check(&[]).of_rule("pin-stale").len(), 1, "{new}");
    }
}
