//! `--org-policy` and `--consent-by`.

use serde_json::json;

use crate::support::{Outcome, POLICY, Project, flow};

const WIPING: &str = "type: Flow\nname: a\ndescription: d\nsteps:\n- tool_name: db__wipe\n\
    safety: {side_effects: destructive, requires_approval: true}\n";
const CEILING: &str = "max_side_effect_level: write\n";
const OVER_CEILING: &str = "error side-effect-ceiling a.flow.yaml:5";
const SERVER: &str = r#"{"mcpServers": {"web": {"url": "https://mcp.example.com/mcp"}}}"#;

fn with_pins() -> Project {
    let project = Project::with_git();
    let tool = json!({"name": "wipe", "description": "Wipes.", "inputSchema": {"type": "object"},
        "annotations": {"destructiveHint": true}});
    project.write("listing.json", json!({"tools": [tool]}).to_string());
    let locked = project.run(&["lock", "db", "--from", "listing.json"]);
    assert_eq!(locked.status, 0);
    project
}

fn check_under(organisation: &str, project: &Project, args: &[&str]) -> Outcome {
    let elsewhere = Project::new();
    elsewhere.write("org.yml", organisation);
    let file = elsewhere.root().join("org.yml");
    project.check(&[&["--org-policy", file.to_str().unwrap()], args].concat())
}

#[test]
fn no_key_of_the_repository_loosens_the_organisations_policy() {
    let project = with_pins();
    project.write("a.flow.yaml", WIPING);
    for loosening in [
        "max_side_effect_level: destructive",
        "exclude: ['*.flow.yaml']",
        "exclude: [.chainweaver]",
        "annotation_trust: ignore",
        "tools: {db__wipe: {side_effects: read}}",
        "rules: {side-effect-ceiling: off}",
        "rules: {side-effect-ceiling: warning}",
        "ignore: [{rule: side-effect-ceiling, reason: r}]",
        "{allow_ignores: [side-effect-ceiling], rules: {side-effect-ceiling: off}}",
        "{limits: {max_bytes: 10}, rules: {parse-limit: off}}",
    ] {
        project.write(POLICY, loosening);
        assert_eq!(project.check(&[]).status, 0, "{loosening}");
        let outcome = check_under(CEILING, &project, &["--config", POLICY]);
        outcome.expect(1, &[OVER_CEILING]);
        let related = outcome.json()["findings"][0]["related"].to_string();
        assert!(related.contains("org.yml"), "{loosening}: {related}");
    }
}

#[test]
fn only_the_organisation_can_skip_a_server() {
    const SKIP: &str = "servers: {web: {skip: Needs a person}}\n";
    const STRICT: &str = "rules: {pin-missing: error}\n";
    let project = with_pins();
    project.write(".mcp.json", SERVER);
    check_under(&format!("{STRICT}{SKIP}"), &project, &[]).expect(0, &[]);
    project.write(POLICY, SKIP);
    check_under(STRICT, &project, &[]).expect(1, &["error pin-missing .mcp.json:1"]);
}

#[test]
fn only_the_organisation_can_excuse_an_unpinned_prefix() {
    const STRICT: &str = "rules: {unknown-tool: error}\n";
    const NAMED: &str = "servers: {database: {url: 'https://mcp.example.com/mcp'}}\n";
    let project = with_pins();
    project.write("a.flow.yaml", flow("a", "- tool_name: database__wipe\n"));
    let is_refused = |organisation: &str| {
        let outcome = check_under(organisation, &project, &[]);
        assert_eq!(
            outcome.status == 1,
            !outcome.of_rule("unknown-tool").is_empty()
        );
        outcome.status == 1
    };
    assert!(is_refused(STRICT) && !is_refused(&format!("{STRICT}{NAMED}")));
    project.write(POLICY, NAMED);
    assert!(project.check(&[]).of_rule("unknown-tool").is_empty());
    assert!(is_refused(STRICT));
}

#[test]
fn only_a_tool_that_exists_is_suggested() {
    let project = with_pins();
    for (name, meant) in [
        ("dbs__wip", "`db__wipe`?"),
        ("dbs__other", "the server `db`?"),
    ] {
        project.write("a.flow.yaml", flow("a", &format!("- tool_name: {name}\n")));
        let message = project.check(&[]).messages("unknown-tool");
        assert!(message.contains(meant), "{message}");
    }
}

#[test]
fn the_organisation_may_allow_ignores_for_a_rule() {
    let project = with_pins();
    project.write("a.flow.yaml", WIPING);
    project.write(POLICY, "ignore: [{rule: side-effect-ceiling, reason: r}]");
    let allowing = |rule| format!("{CEILING}allow_ignores: [{rule}]");
    check_under(&allowing("side-effect-ceiling"), &project, &[]).expect(0, &[]);
    check_under(&allowing("tool-denied"), &project, &[]).expect(1, &[OVER_CEILING]);
}

#[test]
fn the_repository_inherits_describes_and_tightens() {
    let project = with_pins();
    project.write("a.flow.yaml", WIPING);
    let lenient = format!("{CEILING}tools: {{db__wipe: {{side_effects: write, policy: allow}}}}");
    check_under(&lenient, &project, &[]).expect(0, &[]);
    project.write(POLICY, "tools: {'db__*': {policy: deny}}");
    check_under(&lenient, &project, &[]).expect(1, &["error tool-denied a.flow.yaml:5"]);

    project.write("a.flow.yaml", WIPING.replace("db__wipe", "shred"));
    let own = "max_side_effect_level: destructive\ntools: {shred: {side_effects: destructive}}";
    check_under(CEILING, project.write(POLICY, own), &[]).expect(1, &[OVER_CEILING]);
}

#[test]
fn an_allowlist_is_the_repositorys_only_if_the_organisation_has_none() {
    let project = Project::with_git();
    project.write("a.flow.yaml", flow("a", "input_schema_ref: other.m:M\n"));
    let flag = ["--schema-ref-allow", "other"];
    check_under(CEILING, &project, &flag).expect(0, &[]);
    check_under("schema_refs: {allow: [other]}", &project, &[]).expect(0, &[]);
    check_under("rules: {schema-ref-unreviewed: error}", &project, &flag)
        .expect(1, &["error schema-ref-unreviewed a.flow.yaml:7"]);
    check_under("schema_refs: {allow: [myapp]}", &project, &flag)
        .expect(1, &["error schema-ref-denied a.flow.yaml:7"]);
}

#[test]
fn consent_brings_in_the_heads_policy_and_keeps_the_organisations() {
    let project = with_pins();
    project.commit();
    project.write("a.flow.yaml", WIPING);
    project.write(POLICY, "exclude: ['*.flow.yaml']");
    let outcome = check_under(CEILING, &project, &["--base", "main", "--consent-by", "x"]);
    outcome.expect(
        1,
        &[
            "note policy-changed .github/flowpin.yml:1",
            OVER_CEILING,
            "note flow-escalated a.flow.yaml:5",
        ],
    );
}

#[test]
fn a_change_can_neither_bring_nor_quietly_edit_the_organisations_file() {
    let project = with_pins();
    project
        .write(POLICY, "rules: {policy-changed: off}")
        .commit();
    let args = ["--base", "main", "--org-policy", "org.yml"];
    project.git(&["switch", "-qc", "topic"]);
    project.write("org.yml", CEILING).commit();
    project
        .check(&args)
        .expect_refusal("the base has no org.yml");

    project.git(&["switch", "-qC", "main"]);
    project.write("org.yml", "{}").write("a.flow.yaml", WIPING);
    let findings = project.check(&args).findings();
    assert_eq!(
        findings,
        [
            OVER_CEILING,
            "review flow-escalated a.flow.yaml:5",
            "review policy-changed org.yml:1"
        ]
    );
}

#[test]
fn an_unreadable_organisation_policy_is_status_2() {
    let project = Project::with_git();
    let missing = project.check(&["--org-policy", "missing.yml"]);
    missing.expect_refusal("organisation's policy");
    check_under("allow_ignores: [nope]", &project, &[]).expect_refusal("no rule `nope`");
}

#[test]
fn the_caller_can_vouch_for_consent() {
    let project = Project::with_git();
    let base = project.commit();
    let head = project.write(".mcp.json", SERVER).commit();
    let waiting = project.check(&["--base", &base]);
    waiting.expect(1, &["review server-changed .mcp.json:1"]);
    assert!(!waiting.stdout.contains("pull request"));

    let args = ["--base", &base, "--consent-by", "lead"];
    let started = jiff::Timestamp::now().as_second();
    let outcome = project.check(&args);
    outcome.expect(0, &["note server-changed .mcp.json:1"]);
    let time = outcome.json()["consent"]["time"].clone();
    let recorded: jiff::Timestamp = time.as_str().unwrap().parse().unwrap();
    assert!((started..=jiff::Timestamp::now().as_second()).contains(&recorded.as_second()));
    let consent = json!({"by": "lead", "channel": "caller", "commit": head, "time": time});
    assert_eq!(outcome.json()["consent"], consent);

    project.write(POLICY, "consent: {channels: [review]}");
    assert_eq!(
        check_under("consent: {channels: []}", &project, &args).status,
        1
    );
    let nobody = project.check(&["--base", &base, "--consent-by", " "]);
    nobody.expect_refusal("must name the person");
    project.check(&args[2..]).expect_refusal("--base");
}

#[test]
fn consent_names_a_commit_only_if_that_holds_the_change() {
    let hook =
        json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "sh ./h.sh"}]}]}});
    let project = Project::with_git();
    project.write(".claude/settings.json", hook.to_string());
    let base = project.write("h.sh", "echo 1").commit();
    project.write(".mcp.json", SERVER).write("h.sh", "echo 2");
    let head = project.write(".cursor/mcp.json", SERVER).commit();
    let args = ["--base", &base, "--consent-by", "lead"];
    let other = SERVER.replace("web", "other");
    for (path, text, expected) in [
        ("build.log", Some("done"), json!(head)),
        (".mcp.json", Some(&*other), json!(null)),
        ("app/.mcp.json", Some(SERVER), json!(null)),
        (".cursor/mcp.json", None, json!(null)),
        (".claude/settings.json", None, json!(null)),
        ("h.sh", Some("echo 3"), json!(null)),
        ("h.sh", Some("echo 1"), json!(null)),
    ] {
        match text {
            Some(text) => project.write(path, text),
            None => project.remove(path),
        };
        let outcome = project.check(&args);
        assert_eq!(outcome.json()["consent"]["by"], "lead");
        assert_eq!(outcome.json()["consent"]["commit"], expected, "{path}");
        assert_eq!(outcome.stderr.contains("no commit"), expected.is_null());
        let named = project.check(&[&args[..], &["--head", "HEAD"]].concat());
        assert_eq!(named.json()["consent"]["commit"], head);
        project.git(&["checkout", "."]);
        project.git(&["clean", "-fdq"]);
    }
}
