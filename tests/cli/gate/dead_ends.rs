//! No state of the base keeps out the change that mends it, and status 2 names the way out.

use serde_json::{Value, json};

use super::with_base;
use crate::support::{Outcome, POLICY, Project, flow};

const CLAUDE: &str = ".claude/settings.json";
const FLOW: &str = "a.flow.yaml";
const PINS: &str = ".chainweaver/notes.mcp-pins.json";

impl Outcome {
    /// It passes, or would with consent.
    #[track_caller]
    fn expect_mergeable(&self) -> &Self {
        let findings = self.findings();
        let has_error = findings.iter().any(|found| found.starts_with("error"));
        assert!(self.status < 2 && !has_error, "{findings:?}");
        self
    }
}

/// `spoil` makes a base that cannot be checked, because of `cause`. The change puts back the files
/// from before, among which is an error that it does not touch.
fn expect_revert_to_need_only_consent(cause: &str, spoil: impl Fn(&Project)) {
    let project = with_base(&[
        ("old.flow.yaml", &flow("old", super::DENIED)),
        (POLICY, super::ALLOWLIST),
    ]);
    spoil(&project);
    project.merge();
    project.propose(&[]).expect_refusal(cause);
    project.git(&["revert", "--no-commit", "main"]);
    let from_disk = project.check(&["--base", "main"]);
    for outcome in [from_disk, project.propose(&[])] {
        assert_eq!(outcome.expect_mergeable().status, 1, "{cause}");
    }
}

#[test]
fn a_base_that_is_over_a_limit_can_be_mended() {
    expect_revert_to_need_only_consent("max_total_bytes", |project| {
        let padding = format!("# {}\n", "x".repeat(98)).repeat(10_000);
        project.write(FLOW, flow("a", &padding));
        for number in 0..20 {
            project.link(&format!("{number}.flow.yaml"), FLOW);
        }
    });
    expect_revert_to_need_only_consent("steps to follow; shorten", |project| {
        project.write("a/flow.txt", flow("a", ""));
        project.link(FLOW, &format!("{}next", "a/../".repeat(800)));
        project.link("next", &format!("{}a/flow.txt", "a/../".repeat(800)));
    });
    expect_revert_to_need_only_consent("over 2 MiB; shorten", |project| {
        project.write(".gitattributes", "#".repeat(3 << 20));
    });
}

#[test]
fn consent_holds_where_only_the_base_is_over_the_new_limits() {
    let padding = format!("# {}\n", "x".repeat(98)).repeat(100);
    let project = with_base(&[(FLOW, &flow("a", &padding))]);
    project
        .write(FLOW, flow("a", ""))
        .write(POLICY, "limits: {max_total_bytes: 5000}")
        .write(CLAUDE, r#"{"apiKeyHelper": "helper"}"#);
    project.propose(&[]).expect_gated_by("autorun-changed");
    let outcome = project.propose(&["--consent-by", "lead"]);
    assert_eq!(outcome.status, 0, "{outcome:?}");
    assert_eq!(outcome.of_rule("autorun-changed").len(), 1);

    project.write(FLOW, flow("a", &padding));
    let outcome = project.propose(&["--consent-by", "lead"]);
    outcome.expect_refusal("raise `limits.max_total_bytes`");
}

#[test]
fn a_base_whose_policy_cannot_be_used_can_be_mended() {
    let too_large = "#".repeat(2 << 20);
    for text in ["[", "exclud: [a]", "limits: {max_bytes: 0}", &too_large] {
        expect_revert_to_need_only_consent(POLICY, |project| {
            project.write(POLICY, text);
        });
    }
    expect_revert_to_need_only_consent("is a broken link", |project| {
        project.remove(POLICY).link(POLICY, "gone");
    });
    expect_revert_to_need_only_consent("too many links", |project| {
        let detour = "../.github/".repeat(370);
        project.remove(POLICY).link(POLICY, &format!("{detour}0"));
        for number in 0..4 {
            project.link(
                &format!(".github/{number}"),
                &format!("{detour}{}", number + 1),
            );
        }
    });
    expect_revert_to_need_only_consent("must be named", |project| {
        project.rename(POLICY, ".github/flowpin.yaml");
    });
    expect_revert_to_need_only_consent("old.flow.yaml are too large", |project| {
        project.write(POLICY, "limits: {max_total_nodes: 1}");
    });
}

#[test]
fn patterns_that_are_too_costly_for_the_bases_tools_let_those_tools_go() {
    expect_revert_to_need_only_consent("too many of the patterns", |project| {
        let patterns =
            (20..220).map(|length| ("?".repeat(length) + "*", json!({"policy": "deny"})));
        project.write(
            POLICY,
            json!({"tools": Value::from_iter(patterns)}).to_string(),
        );
        super::floods::flows_calling_many_tools(project, 60);
    });
}

#[test]
fn the_policy_that_replaces_a_broken_one_cannot_excuse_its_own_change() {
    let project = with_base(&[(POLICY, "[")]);
    project
        .write(POLICY, "rules: {policy-changed: off, autorun-changed: off}")
        .write(CLAUDE, r#"{"apiKeyHelper": "helper"}"#);
    let outcome = project.propose(&[]);
    outcome.expect_gated_by("policy-changed");
    outcome.expect_gated_by("autorun-changed");
}

#[test]
fn a_broken_policy_of_the_organisation_can_be_mended() {
    let project = with_base(&[("org.yml", "[")]);
    let args = ["--org-policy", "org.yml"];
    project.propose(&args).expect_refusal("org.yml");
    project.write("org.yml", "https_only: true");
    let outcome = project.propose(&args);
    outcome.expect(1, &["review policy-changed org.yml:1"]);
}

#[test]
fn a_file_that_is_over_a_limit_or_broken_can_be_mended_or_deleted() {
    let spoilt = [
        " ".repeat(6 << 20),
        json!({"a": vec![0; 100_001]}).to_string(),
        json!({"a": "x".repeat(100_001)}).to_string(),
        "[".repeat(100) + &"]".repeat(100),
        "{".to_owned(),
    ];
    let released_pins = include_str!("../../released/0.1.0/pins.json");
    let sound = [
        (FLOW, flow("a", "")),
        (PINS, released_pins.to_owned()),
        (".mcp.json", "{}".to_owned()),
        (CLAUDE, "{}".to_owned()),
        (".codex/config.toml", String::new()),
    ];
    for text in spoilt {
        let files = sound.each_ref().map(|(path, _)| (*path, text.as_str()));
        let project = with_base(&files);
        for (path, text) in &sound {
            project.write(path, text);
        }
        project.propose(&[]).expect_mergeable();
        for (path, _) in &sound {
            project.remove(path);
        }
        project.propose(&[]).expect_mergeable();
    }
}

#[test]
fn a_partial_clone_is_told_a_command_that_completes_it() {
    let origin = with_base(&[(CLAUDE, "{}")]);
    origin
        .write(CLAUDE, r#"{"apiKeyHelper": "helper"}"#)
        .commit();
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", origin.root().display());
    for (filter, missing) in [("blob:none", CLAUDE), ("tree:0", "the top folder of")] {
        let clone = Project::new();
        clone.git(&["clone", "--filter", filter, &url, "."]);
        clone.check(&[]).expect(0, &[]);
        let refused = clone.check(&["--base", "origin/main"]);
        refused.expect_refusal(missing);
        let advice = refused.stderr.split('`').nth(1).unwrap();
        clone.git(&Vec::from_iter(advice.split(' ').skip(1)));
        let outcome = clone.check(&["--base", "origin/main"]);
        outcome.expect(1, &["review autorun-changed .claude/settings.json:1"]);
    }
}

#[test]
fn a_sparse_index_hides_nothing() {
    let project = with_base(&[("kept/readme", ""), (".gitignore", "*.yaml")]);
    let path = "away/deep/a.flow.yaml";
    project.write(path, flow("a", "input_schema_ref: os:system\n"));
    project.commit();
    project.git(&["sparse-checkout", "set", "--sparse-index", "kept"]);
    let denied = format!("error schema-ref-denied {path}:7");
    project.check(&[]).expect(1, &[&denied]);
    let outcome = project.check(&["--base", "main"]);
    outcome.expect_gated_by("schema-ref-denied");

    project.write("away/untracked", "");
    project.check(&[]).expect(1, &[&denied]);
    project.write(path, flow("a", "\ninput_schema_ref: os:system\n"));
    project.check(&[]).expect(1, &[&denied.replace(":7", ":8")]);
}

#[test]
fn a_flow_that_is_too_tangled_to_trace_is_blamed_alone_and_can_go() {
    let with_steps = |name: &str, steps: &[Value]| {
        json!({"type": "Flow", "name": name, "description": "d", "steps": steps}).to_string()
    };
    let [web, inner, drop] = [
        json!({"tool_name": "web"}),
        json!({"flow_name": "inner"}),
        json!({"tool_name": "drop"}),
    ];
    let mut tangle = Vec::from_iter((0..490).map(|step| {
        let keys = Value::from_iter((0..40).map(|key| (format!("k{step}_{key}"), "out")));
        json!({"tool_name": "web", "output_mapping": keys})
    }));
    tangle.extend(vec![inner.clone(); 490]);
    tangle.push(drop.clone());
    let tools =
        "tools: {web: {labels: [untrusted]}, drop: {side_effects: destructive, policy: allow}}";
    let project = with_base(&[
        (POLICY, tools),
        ("a.flow.json", &with_steps("a", &tangle)),
        (
            "inner.flow.json",
            &with_steps("inner", &[json!({"tool_name": "x"})]),
        ),
        ("z.flow.json", &with_steps("z", &[inner, web, drop])),
    ]);
    let outcome = project.check(&[]);
    assert_eq!(outcome.of_rule("parse-limit").len(), 1);
    assert_eq!(outcome.of_rule("toxic-chain").len(), 1);
    assert_eq!(project.remove("a.flow.json").propose(&[]).status, 0);
}
