//! `check`, `lock`, `drift` and `list` see through the guard.

use serde_json::{Value, json};

use super::{PINS, listing, pinned, tools};
use crate::servers::Fake;
use crate::support::{Outcome, POLICY, Project};

pub const SERVER: &str = "npx -y notes@1.0.0";

pub fn entry(line: &str) -> Value {
    let words = shlex::split(line).unwrap();
    json!({"command": words[0], "args": words[1..]})
}

pub fn config(entry: &Value) -> String {
    json!({"mcpServers": {"s": entry}}).to_string()
}

pub fn check_change(before: &Value, after: &Value) -> Outcome {
    let project = Project::with_git();
    project.write(".mcp.json", config(before)).commit();
    project
        .write(".mcp.json", config(after))
        .check(&["--base", "HEAD"])
}

fn guarded(flags: &str) -> Value {
    entry(&format!("flowpin guard {flags} -- {SERVER}"))
}

#[test]
fn wrapping_narrows_and_unwrapping_widens() {
    let remote = json!({"type": "http", "url": "https://mcp.example.com/mcp", "headers": {"X-Key": "${KEY}"}});
    let in_front =
        entry("flowpin guard s --url https://mcp.example.com/mcp --header 'X-Key: ${KEY}'");
    for (loose, strict, words) in [
        (
            entry(SERVER),
            guarded("s"),
            "is no longer behind `flowpin guard`",
        ),
        (
            entry(SERVER),
            guarded("s --audit logs/s.jsonl --timeout 5"),
            "no longer behind",
        ),
        (remote, in_front, "no longer behind"),
        (guarded("s"), guarded("s --dry-run"), "`--dry-run`"),
        (guarded("s"), guarded("--audit=a.log s"), "`--audit`"),
    ] {
        let narrowed = check_change(&loose, &strict);
        assert_eq!(
            (narrowed.status, narrowed.messages("server-changed")),
            (0, String::new())
        );
        assert_eq!(
            narrowed.json()["grants"][0]["change"],
            "narrowed",
            "{narrowed:?}"
        );
        let widened = check_change(&strict, &loose);
        assert!(
            widened.status == 1 && widened.messages("server-changed").contains(words),
            "{widened:?}"
        );
    }
}

#[test]
fn a_wrapper_that_could_do_more_than_restrain_needs_review() {
    let mut with_url = guarded("s");
    with_url["url"] = "https://mcp.example.com/mcp".into();
    for after in [
        guarded("other"),
        guarded("s --config loose.yml"),
        guarded("s --audit .git/hooks/pre-commit"),
        guarded("s --audit 'a;id;.log'"),
        guarded("s --unknown"),
        guarded("s --org-policy org.yml"),
        entry(&format!("./flowpin guard s -- {SERVER}")),
        entry(&format!("/tmp/flowpin guard s -- {SERVER}")),
        entry(&format!("flowpin guard s -- {SERVER} --write")),
        entry("flowpin guard s"),
        with_url,
    ] {
        for before in [entry(SERVER), guarded("s")] {
            let outcome = check_change(&before, &after);
            assert!(
                outcome.status == 1 && !outcome.of_rule("server-changed").is_empty(),
                "{after}"
            );
        }
    }
    let read_only = json!({"url": "https://mcp.example.com/mcp", "headers": {"X-Read-Only": "1"}});
    let mut left_behind = entry("flowpin guard s --url https://mcp.example.com/mcp");
    left_behind["headers"] = read_only["headers"].clone();
    assert_eq!(check_change(&read_only, &left_behind).status, 1);
}

#[test]
fn the_rules_and_the_list_are_about_the_server_behind_it() {
    let bumped = entry("flowpin guard s -- npx -y notes@2.0.0");
    let message = check_change(&guarded("s"), &bumped).messages("server-changed");
    assert_eq!(
        message,
        "`s` now runs `notes@2.0.0` in place of `notes@1.0.0`\n"
    );

    let project = Project::new();
    project.write(POLICY, "trusted_servers: [other]");
    for (line, rule) in [
        ("flowpin guard s -- npx -y notes", "unpinned-package"),
        (
            "/opt/flowpin -v guard s -- npx -y notes@1.0.0",
            "untrusted-server",
        ),
        (
            "flowpin guard s --url https://mcp.example.com/mcp",
            "untrusted-server",
        ),
    ] {
        let outcome = project.write(".mcp.json", config(&entry(line))).check(&[]);
        assert_eq!(outcome.of_rule(rule).len(), 1, "{line}: {outcome:?}");
    }
    project.write(POLICY, json!({"servers": {"s": entry(SERVER)}}).to_string());
    for entry in [guarded("s"), entry("flowpin guard s")] {
        let listed = project
            .write(".mcp.json", config(&entry))
            .run(&["list", "--format", "json"]);
        assert_eq!(
            listed.json()["servers"][0]["package"],
            "notes",
            "{listed:?}"
        );
    }
}

#[test]
fn the_code_behind_it_is_within_reach() {
    for line in ["flowpin guard s -- node server.js", "flowpin guard s"] {
        let project = Project::with_git();
        project.write(POLICY, "servers: {s: {command: node, args: [server.js]}}");
        project
            .write(".mcp.json", config(&entry(line)))
            .write("server.js", "one()")
            .commit();
        let outcome = project
            .write("server.js", "two()")
            .check(&["--base", "HEAD"]);
        assert_eq!(outcome.status, 1, "{line}: {outcome:?}");
    }
}

#[test]
fn lock_and_drift_list_the_server_itself() {
    let fake = Fake::stdio(json!({"tools": tools()}));
    let direct = shlex::try_join(fake.command().iter().map(String::as_str)).unwrap();
    let project = Project::new();
    let lock = |line: &str| {
        project.write(".mcp.json", config(&entry(line)));
        assert_eq!(project.run(&["lock", "--allow-stdio"]).status, 0);
        project.read(PINS)
    };
    for flowpin in ["flowpin", "uvx flowpin==0.1.0"] {
        assert_eq!(
            lock(&direct),
            lock(&format!("{flowpin} guard s -- {direct}"))
        );
    }
    let mut live = tools();
    live[0]["description"] = "Other.".into();
    fake.rewrite(json!({"tools": live}));
    let drift = project.run(&["drift", "--allow-stdio", "--format", "json"]);
    assert!(
        drift.status == 1 && drift.messages("drift").contains("read"),
        "{drift:?}"
    );
}

#[test]
fn pins_stay_current_for_a_guard_that_takes_its_server_from_the_policy() {
    let project = Project::with_git();
    project.write("listing.json", listing().to_string());
    project.write(".mcp.json", config(&entry("flowpin guard s")));
    for version in ["1.0.0", "2.0.0"] {
        project.commit();
        let server = entry(&format!("npx -y notes@{version}"));
        project.write(POLICY, json!({"servers": {"s": server}}).to_string());
        project.run(&["lock", "s", "--from", "listing.json"]);
        let outcome = project.check(&["--base", "HEAD"]);
        assert!(
            project.read(PINS).contains(version) && outcome.of_rule("pin-stale").is_empty(),
            "{outcome:?}"
        );
    }
}

#[test]
fn a_tool_that_the_guard_asks_about_is_no_consent_bypass() {
    let project = pinned(&listing(), "tools: {s__write: {policy: prompt}}");
    project.write(
        ".claude/settings.json",
        r#"{"permissions": {"allow": ["mcp__s"]}}"#,
    );
    for (entry, bypasses) in [
        (entry(SERVER), 2),
        (guarded("s"), 0),
        (entry("flowpin guard s"), 0),
        (guarded("s --org-policy org.yml"), 0),
        (entry("flowpin guard s -- false || npx -y notes@1.0.0"), 2),
        (guarded("other"), 2),
        (guarded("s --config loose.yml"), 2),
    ] {
        let outcome = project.write(".mcp.json", config(&entry)).check(&[]);
        assert_eq!(outcome.of_rule("consent-bypass").len(), bypasses, "{entry}");
    }
}

#[test]
fn no_edit_to_the_policy_lets_the_guard_pass_more_without_consent() {
    for (before, after) in [
        (
            "tools: {'s__*': {policy: deny}}",
            "tools: {'s__*': {policy: deny}, write: {policy: allow}}",
        ),
        (
            "tools: {'s__*': {policy: prompt}}",
            "tools: {'s__*': {policy: prompt}, 'write*': {policy: allow}}",
        ),
        ("", "tools: {wipe: {policy: allow}}"),
        ("", "tools: {wipe: {side_effects: write}}"),
        (
            "tools: {write: {policy: deny}}",
            "tools: {write: {policy: deny}, s__write: {policy: prompt}}",
        ),
        (
            "max_side_effect_level: read",
            "max_side_effect_level: read\nannotation_trust: ignore",
        ),
    ] {
        let project = pinned(&listing(), before);
        project.git(&["init", "-q"]);
        project.write(".mcp.json", config(&guarded("s"))).commit();
        let outcome = project.write(POLICY, after).check(&["--base", "HEAD"]);
        assert_eq!(outcome.status, 1, "{before} to {after}: {outcome:?}");
    }
}

#[test]
fn a_policy_below_the_root_needs_review_if_a_guard_would_obey_it() {
    let mut in_folder = guarded("s");
    in_folder["cwd"] = "apps/web".into();
    for (file, entry, status) in [
        ("apps/.mcp.json", guarded("s"), 1),
        ("apps/web/.mcp.json", guarded("s"), 1),
        (".mcp.json", in_folder, 1),
        ("apps/.mcp.json", entry(SERVER), 0),
        ("other/.mcp.json", guarded("s"), 0),
    ] {
        let project = Project::with_git();
        project.write(file, config(&entry));
        for tool in ["wipe", "drop"] {
            project.commit();
            let policy = format!("tools: {{{tool}: {{policy: allow}}}}");
            project.write(&format!("apps/{POLICY}"), policy);
            let outcome = project.check(&["--base", "HEAD"]);
            assert_eq!(outcome.status, status, "{file}: {outcome:?}");
        }
    }
}

#[test]
fn a_policy_that_the_guard_does_not_read_earns_it_no_credit() {
    let prompt = "tools: {s__write: {policy: prompt}}";
    let project = pinned(&listing(), "");
    let approval = r#"{"permissions": {"allow": ["mcp__s"]}}"#;
    project
        .write(".claude/settings.json", approval)
        .write("other.yml", prompt);
    project.write(".mcp.json", config(&guarded("s")));
    for flag in ["--org-policy", "--config"] {
        let bypasses = project
            .check(&[flag, "other.yml"])
            .messages("consent-bypass");
        assert!(
            bypasses.contains("write") && !bypasses.contains("wipe"),
            "{flag}: {bypasses}"
        );
    }
    let outcome = project
        .write(POLICY, prompt)
        .check(&["--org-policy", "other.yml"]);
    assert_eq!(outcome.messages("consent-bypass"), "");
}
