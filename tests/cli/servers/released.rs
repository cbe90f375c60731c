//! tests/released/0.1.0 has the policy that `init` wrote in that release, and the pin file that its
//! `lock` wrote for `server.json`. They must never be regenerated.

use super::*;
use crate::support::POLICY;

const NOTES: &str = ".chainweaver/notes.mcp-pins.json";

fn released(name: &str) -> String {
    std::fs::read_to_string(in_repository("tests/released/0.1.0").join(name)).unwrap()
}

#[test]
fn the_first_releases_files_open_whole_and_a_lock_only_adds_the_source() {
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
    let mut expected: Value = serde_json::from_str(&old).unwrap();
    for field in ["source", "pinned_at"] {
        expected[field] = relocked[field].clone();
    }
    assert_eq!(relocked, expected);
}
