//! An edit to the policy only tightens if no verdict becomes milder, now or for a later change.

use super::{DENIED, calling, database_tools, with_base};
use crate::support::{Outcome, POLICY, flow};

fn edit_policy(old: &str, new: &str, args: &[&str]) -> Outcome {
    with_base(&[(POLICY, old)])
        .write(POLICY, new)
        .check(&[&["--base", "main"], args].concat())
}

#[test]
fn an_entry_for_a_bare_name_can_loosen_a_pinned_tool() {
    let project = with_base(&[(POLICY, "tools: {'db__*': {policy: deny}}")]);
    project.pin("db", database_tools()).merge();
    project.write(
        POLICY,
        "tools: {'db__*': {policy: deny}, drop: {policy: prompt}}",
    );
    project.propose(&[]).expect_gated_by("policy-changed");
    project.write(
        POLICY,
        "tools: {'db__*': {policy: deny}, local: {policy: prompt}, git__push: {policy: prompt}}",
    );
    project.propose(&[]).expect_pass();
}

#[test]
fn what_looks_stricter_and_is_not_needs_review() {
    for (old, new) in [
        (
            "rules: {schema-ref-unreviewed: error}",
            "rules: {schema-ref-unreviewed: error}\nschema_refs: {allow: [evil]}",
        ),
        (
            "rules: {schema-ref-unreviewed: error, schema-ref-denied: off}",
            "rules: {schema-ref-unreviewed: error, schema-ref-denied: off}\nschema_refs: {allow: []}",
        ),
        ("rules: {toxic-chain: error}", ""),
        ("exclude: [tests]", "exclude: ['tests*']"),
        ("exclude: ['a/?']", "exclude: ['a/*']"),
        (
            "ignore: [{rule: stdio-server, reason: r, expires: 2030-01-01}]",
            "ignore: [{rule: stdio-server, path: a, reason: r}]",
        ),
        (
            "ignore: [{rule: tool-denied, tool: 'a?', reason: r}]",
            "ignore: [{rule: tool-denied, tool: 'a*', reason: r}]",
        ),
        (
            "tools: {'*__drop': {policy: deny}}",
            "tools: {'*__drop': {policy: deny}, 'database__*': {policy: prompt}}",
        ),
        (
            "tools: {'*': {policy: allow}}",
            "tools: {'*': {policy: allow}, db__drop: {policy: allow}}",
        ),
        (
            "tools: {'db__{a,b}': {policy: deny}}",
            "tools: {'db__{a,c}': {policy: deny}}",
        ),
        ("tools: {t: {idempotent: false}}", ""),
    ] {
        edit_policy(old, new, &[]).expect_gated_by("policy-changed");
    }
    edit_policy("", "schema_refs: {allow: [app]}", &["--fail-on", "warning"])
        .expect_gated_by("policy-changed");
}

#[test]
fn what_makes_no_verdict_milder_is_a_note() {
    for (old, new) in [
        (
            "",
            "schema_refs: {allow: [app]}\ntrusted_servers: [a.example]",
        ),
        (
            "schema_refs: {allow: [app]}",
            "schema_refs: {allow: [app.models]}",
        ),
        ("tools: {t: {policy: allow}}", ""),
        (
            "exclude: [tests]",
            "exclude: [tests/fixtures, 'tests/*/old']",
        ),
        (
            "ignore: [{rule: stdio-server, reason: r}]",
            "ignore: [{rule: stdio-server, path: a, reason: r, expires: 2030-01-01}]",
        ),
        (
            "ignore: [{rule: tool-denied, tool: 'a*', reason: r}]",
            "ignore: [{rule: tool-denied, tool: ab, reason: r}]",
        ),
        (
            "tools: {'db__*': {policy: deny}, db__drop: {policy: deny}}",
            "tools: {'db__*': {policy: deny}}",
        ),
        (
            "tools: {'a__*': {policy: deny}}",
            "tools: {'a__*': {policy: deny}, 'b__*': {policy: prompt}, c__d: {side_effects: destructive}}",
        ),
        (
            "exclude: [empty]",
            "limits: {max_steps: 50}\nconsent: {channels: [review]}",
        ),
    ] {
        let outcome = edit_policy(old, new, &[]);
        assert!(!outcome.of_rule("policy-changed").is_empty(), "{new}");
        outcome.expect_pass();
    }
}

#[test]
fn an_edit_that_would_bar_its_own_revert_is_an_error() {
    for new in [
        "consent: {channels: []}",
        "rules: {policy-changed: error}",
        "limits: {max_total_bytes: 1}",
    ] {
        let project = with_base(&[("a.flow.yaml", &flow("a", ""))]);
        let outcome = project.write(POLICY, new).propose(&[]);
        let severities = outcome
            .of_rule("policy-changed")
            .into_iter()
            .map(|finding| finding["severity"].clone());
        assert!(
            severities.into_iter().any(|severity| severity == "error"),
            "{new}"
        );
    }
}

#[test]
fn limits_that_the_repository_has_outgrown_can_be_lifted() {
    let project = with_base(&[
        (POLICY, "limits: {max_total_bytes: 1}"),
        ("a.flow.yaml", &flow("a", "")),
    ]);
    project.propose(&[]).expect_refusal("max_total_bytes");
    let outcome = project.remove(POLICY).propose(&[]);
    assert_eq!(
        outcome.expect_gated_by("policy-changed").json()["summary_new"]["error"],
        0
    );
}

#[test]
fn a_lower_limit_may_not_blind_the_gate() {
    let project = with_base(&[("a.flow.yaml", &calling("a", "1.0.0", "db__get", ""))]);
    project.pin("db", database_tools()).merge();
    let outcome = project
        .write(POLICY, "limits: {max_bytes: 200}")
        .propose(&[]);
    let said = outcome
        .expect_gated_by("policy-changed")
        .messages("policy-changed");
    assert!(
        said.contains("leaves `.chainweaver/db.mcp-pins.json` unread"),
        "{said}"
    );
}

#[test]
fn lifting_an_exemption_shows_what_it_covered() {
    for exemption in [
        "exclude: [old]",
        "ignore: [{rule: schema-ref-denied, path: old, reason: r}]",
    ] {
        let allowlist = "schema_refs: {allow: [app]}\n";
        let policy = format!("{allowlist}{exemption}");
        let project = with_base(&[(POLICY, &policy), ("old/a.flow.yaml", &flow("a", DENIED))]);
        project
            .write(POLICY, allowlist)
            .propose(&[])
            .expect_gated_by("policy-changed");
        project
            .write("old/a.flow.yaml", flow("a", ""))
            .propose(&[])
            .expect_pass();
    }
}

#[test]
fn raising_a_tool_needs_review_only_where_it_raises_a_flow() {
    let old = "tools: {get: {side_effects: read}, idle: {side_effects: read}}";
    let flow = calling("f", "1.0.0", "get", "");
    let project = with_base(&[(POLICY, old), ("f.flow.yaml", &flow)]);
    project.write(
        POLICY,
        "tools: {get: {side_effects: read}, idle: {side_effects: write}}",
    );
    project.propose(&[]).expect_pass();
    project.write(
        POLICY,
        "tools: {get: {side_effects: write}, idle: {side_effects: read}}",
    );
    let said = project
        .propose(&[])
        .expect_gated_by("policy-changed")
        .messages("policy-changed");
    assert!(said.contains("`f.flow.yaml` to `write`"), "{said}");
}
