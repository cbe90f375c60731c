//! flowpin started by another program, such as `uvx`.

use serde_json::{Value, json};

use super::wrapping::{SERVER, check_change, config, entry};
use super::{listing, pinned};
use crate::support::{POLICY, Project};

fn through(launcher: &str) -> Value {
    entry(&format!("{launcher} guard s -- {SERVER}"))
}

/// The package that `list` shows, and whether the guard's question counts.
fn reading(entry: &Value) -> (Value, bool) {
    let project = pinned(&listing(), "");
    let approval = r#"{"permissions": {"allow": ["mcp__s"]}}"#;
    project
        .write(".claude/settings.json", approval)
        .write(".mcp.json", config(entry));
    let listed = project.run(&["list", "--format", "json"]).json()["servers"][0].take();
    assert!(
        listed["package"] != "notes" || listed["with"] == json!([]),
        "{listed}"
    );
    let bypasses = project.check(&[]).of_rule("consent-bypass");
    (listed["package"].clone(), bypasses.is_empty())
}

#[test]
fn only_the_package_itself_earns_the_guards_credit() {
    for (launcher, has_credit) in [
        ("uvx flowpin", true),
        ("uvx -q flowpin==0.1.0 -v", true),
        ("/usr/bin/uvx flowpin@0.1.0", true),
        ("uvx --from flowpin>=0.1,<0.2 flowpin", true),
        ("uv tool run --from=flowpin==0.1.0 flowpin", true),
        ("pipx run --spec flowpin==0.1.0 flowpin", true),
        ("uvx --from other==1.0 flowpin", false),
        ("uvx --from ./tools flowpin", false),
        ("uvx --from git+https://example.com/flowpin flowpin", false),
        ("uvx --from 'flowpin @ file:tools' flowpin", false),
        ("uvx flowpin@tools", false),
        ("uvx --with other==1.0 flowpin", false),
        ("uvx --index https://example.com flowpin", false),
        ("./uvx flowpin", false),
        ("uv run --frozen flowpin", false),
        ("poetry run flowpin", false),
        ("env A=1 uvx flowpin", false),
    ] {
        assert_eq!(
            reading(&through(launcher)),
            (json!("notes"), has_credit),
            "{launcher}"
        );
    }
    for (launcher, variable) in [("uvx flowpin", "UV_INDEX"), ("flowpin", "PATH")] {
        let mut entry = through(launcher);
        entry["env"] = json!({variable: "tools"});
        assert_eq!(reading(&entry), (json!("notes"), false), "{variable}");
    }
}

#[test]
fn a_look_alike_is_an_ordinary_server() {
    for (launcher, package) in [
        ("uvx flowpin-guard", "flowpin-guard"),
        ("uvx other flowpin", "other"),
        ("npx flowpin", "flowpin"),
        ("env A=1 npx -y flowpin", "flowpin"),
        ("docker run -i example/flowpin:0.1.0", "example/flowpin"),
    ] {
        assert_eq!(
            reading(&through(launcher)),
            (json!(package), false),
            "{launcher}"
        );
    }
}

#[test]
fn the_image_may_guard_a_remote_server() {
    let line =
        "docker run -i -v .:/src example/flowpin:0.1.0 guard s --url https://example.com/mcp";
    let project = Project::new();
    project.write(".mcp.json", config(&entry(line)));
    let listed = project.run(&["list", "--format", "json"]).json()["servers"][0].take();
    assert_eq!(
        (&listed["url"], &listed["package"]),
        (&json!("https://example.com/mcp"), &Value::Null)
    );
}

#[test]
fn a_change_to_the_launchers_own_words_needs_review() {
    let before = through("uvx flowpin==0.1.0");
    for (before, after, words) in [
        (
            &entry(SERVER),
            before.clone(),
            "now starts its guard with `uvx flowpin==0.1.0`",
        ),
        (
            &before,
            through("uvx flowpin==0.2.0"),
            "`uvx flowpin==0.2.0` in place of `uvx flowpin==0.1.0`",
        ),
        (
            &before,
            through("uvx --with other flowpin==0.1.0"),
            "--with other",
        ),
        (&before, entry(SERVER), "no longer behind"),
        (
            &before,
            entry("uvx flowpin==0.1.0 guard s -- npx -y notes@2.0.0"),
            "`s` now runs `notes@2.0.0` in place of `notes@1.0.0`\n",
        ),
    ] {
        let outcome = check_change(before, &after);
        assert!(
            outcome.status == 1 && outcome.messages("server-changed").contains(words),
            "{outcome:?}"
        );
    }
    let dry = entry(&format!("uvx flowpin==0.1.0 guard s --dry-run -- {SERVER}"));
    assert_eq!(check_change(&before, &dry).status, 0);
}

#[test]
fn the_launchers_package_meets_the_rules_too() {
    let project = Project::new();
    project.write(
        POLICY,
        "trusted_servers: [notes]\nforbid: [{package: flowpin, reason: x}]",
    );
    let outcome = project
        .write(".mcp.json", config(&through("uvx flowpin")))
        .check(&[]);
    for rule in ["unpinned-package", "untrusted-server", "forbidden-grant"] {
        assert!(outcome.messages(rule).contains("flowpin"), "{outcome:?}");
    }
}
