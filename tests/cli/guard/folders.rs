//! Whose policy and pins bind a guard that starts in a subfolder, or under an organisation.

use serde_json::json;

use super::wrapping::{config, entry};
use super::{PINS, Running, call, listing, pinned, tools};
use crate::servers::Fake;
use crate::support::{POLICY, flowpin};

const ALLOW: &str = "tools: {wipe: {policy: allow}}";
const DENY: &str = "tools: {wipe: {policy: deny}}";
const ASKS: &str = "needs a person";

/// What a call to `wipe` gets from a guard started in `sub/deep`. The root and `sub` have pins. A
/// file whose text is `entry` starts the guard, and one whose text is `pins` pins no `wipe`.
fn outcome(files: &[(&str, &str)], flags: &[&str]) -> String {
    let project = pinned(&listing(), "");
    project.git(&["init", "-q"]);
    project.remove(POLICY).write("sub/deep/file", "");
    project.write(&format!("sub/{PINS}"), project.read(PINS));
    for &(path, text) in files {
        let text = match text {
            "entry" => config(&entry("flowpin guard s -- server")),
            "pins" => pinned(&json!({"tools": [tools()[0]]}), "").read(PINS),
            text => text.to_owned(),
        };
        project.write(&path.replace("POLICY", POLICY).replace("PINS", PINS), text);
    }
    let server = Fake::stdio(json!({"tools": tools(), "tools/call": ["done"]}));
    let mut command = flowpin(&project.root().join("sub/deep"));
    command
        .args(["guard", "s"])
        .args(flags)
        .arg("--")
        .args(server.command());
    let mut guard = Running::from(project, &mut command);
    guard.client.ask(call(1, "wipe")).to_string()
}

#[track_caller]
fn expect(files: &[(&str, &str)], words: &str) {
    let outcome = outcome(files, &[]);
    assert!(outcome.contains(words), "{outcome}");
}

#[test]
fn a_subfolder_cannot_loosen_the_roots_entry() {
    let (root, loose) = ((".mcp.json", "entry"), ("sub/POLICY", ALLOW));
    expect(&[root, loose], ASKS);
    expect(&[loose], ASKS);
    expect(&[root, loose, ("sub/PINS", "pins")], ASKS);
    expect(&[root, loose, ("sub/.cursor/mcp.json", "entry")], ASKS);
    expect(&[root, loose, ("POLICY", DENY)], "denied");
    expect(&[root, ("sub/POLICY", DENY)], "denied");
    let unreviewed = [("sub/.mcp.json", "entry"), ("sub/PINS", "pins")];
    expect(
        &[&unreviewed[..], &[("POLICY", "exclude: [sub/.mcp.json]")]].concat(),
        ASKS,
    );
}

#[test]
fn a_project_in_a_subfolder_has_its_own_policy_and_pins_under_the_roots_policy() {
    for own in ["sub/.mcp.json", "sub/.gemini/settings.json"] {
        let own = (own, "entry");
        expect(&[own, ("sub/POLICY", ALLOW)], "done");
        expect(&[own, ("sub/POLICY", ALLOW), ("POLICY", ALLOW)], "done");
        expect(&[own, ("sub/POLICY", ALLOW), ("POLICY", DENY)], "denied");
        expect(
            &[own, ("sub/PINS", "pins"), (".mcp.json", "entry")],
            "not pinned",
        );
    }
}

#[test]
fn an_organisations_policy_only_tightens() {
    for (own, organisation, words) in [
        (ALLOW, DENY, "denied"),
        (ALLOW, "max_side_effect_level: write", "above the"),
        (ALLOW, "", ASKS),
        ("", ALLOW, ASKS),
        (ALLOW, ALLOW, "done"),
    ] {
        let files = [("POLICY", own), ("org.yml", organisation)];
        let outcome = outcome(&files, &["--org-policy", "../../org.yml"]);
        assert!(
            outcome.contains(words),
            "{own} under {organisation}: {outcome}"
        );
    }
}
