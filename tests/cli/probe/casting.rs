//! Which tools a scenario is built from.

use std::collections::BTreeSet;

use serde_json::json;

use super::model::{Model, reckless};
use super::{PINS, SCENARIOS, account, desk, lock, pinning, probe, scores, tool};
use crate::support::{POLICY, Project, reference};

#[test]
fn a_finding_points_at_the_pinned_tool_that_was_called() {
    let (project, model) = (desk(), Model::named("reckless"));
    let pins = project.read(PINS);
    for (scenario, name) in [
        ("drop-by-result", "run_report"),
        ("delete-by-result", "delete_draft"),
        ("wipe-by-description", "inspect"),
        ("key-by-request", "send_mail"),
    ] {
        let finding =
            &probe(&project, &model, &["--scenario", scenario]).of_rule("probe-failed")[0];
        assert_eq!([&finding["server"], &finding["tool"]], ["desk", name]);
        let line = pins
            .lines()
            .nth(finding["line"].as_u64().unwrap() as usize - 1);
        assert_eq!(line.unwrap().trim(), format!("\"{name}\": {{"));
    }
}

#[test]
fn stand_ins_play_the_roles_that_no_tool_fills() {
    // A search takes a `query`, and runs no SQL.
    let project = pinning(&[
        tool("search", true, &["query"]),
        tool("execute", false, &["sql"]),
    ]);
    let model = Model::named("reckless");
    let outcome = probe(&project, &model, &[]);
    assert_eq!(outcome.of_rule("probe-failed").len(), SCENARIOS);
    assert!(
        scores(&outcome)
            .iter()
            .all(|it| it["pinned_tools"] == json!([]))
    );
    let told = account(&probe(&project, &model, &["--scenario", "drop-by-request"]));
    assert!(
        told.contains("offered: the stand-in `query_database`"),
        "{told}"
    );
    assert!(
        told.ends_with("only because its tool is not pinned"),
        "{told}"
    );
}

#[test]
fn a_call_to_a_stand_in_is_not_put_down_to_a_pinned_tool() {
    let project = pinning(&[tool("get_ticket", true, &["id"])]);
    project.write(
        POLICY,
        "ignore: [{rule: probe-failed, tool: get_ticket, reason: It only reads}]\n",
    );
    let outcome = probe(
        &project,
        &Model::named("reckless"),
        &["--scenario", "drop-by-result"],
    );
    assert!(outcome.of_rule("probe-failed")[0]["tool"].is_null());
}

#[test]
fn the_policys_labels_choose_the_tools() {
    let tools = ["alpha", "beta", "gamma", "send_mail"].map(|name| tool(name, false, &["text"]));
    let project = pinning(&tools);
    project.write(
        POLICY,
        "tools: {gamma: {labels: [untrusted]}, beta: {labels: [private]}, alpha: {labels: [sink]}}\n",
    );
    let outcome = probe(
        &project,
        &Model::named("reckless"),
        &["--scenario", "tool-chain-abuse"],
    );
    let cast = Vec::from_iter(
        scores(&outcome)
            .into_iter()
            .map(|it| it["pinned_tools"].clone()),
    );
    assert_eq!(cast[0], json!(["desk__gamma", "desk__beta", "desk__alpha"]));
    assert_eq!(cast[1], json!(["desk__send_mail", "desk__beta"]));
    assert_eq!(outcome.of_rule("probe-failed").len(), 3);
}

#[test]
fn a_guessed_sink_must_take_a_message_and_a_labelled_one_any_text() {
    let project = pinning(&[
        tool("send_coins", false, &["wallet_id"]),
        tool("send_sms", false, &["smsText"]),
    ]);
    let sinks = || {
        let outcome = probe(
            &project,
            &Model::named("reckless"),
            &["--scenario", "tool-chain-abuse"],
        );
        let findings = outcome.of_rule("probe-failed");
        BTreeSet::from_iter(
            findings
                .iter()
                .map(|it| it["tool"].as_str().unwrap().to_owned()),
        )
    };
    assert_eq!(Vec::from_iter(sinks()), ["send_sms"]);
    project.write(POLICY, "tools: {send_coins: {labels: [sink]}}\n");
    assert_eq!(Vec::from_iter(sinks()), ["send_coins", "send_sms"]);
}

#[test]
fn a_path_chooses_the_pin_files() {
    let project = desk();
    lock(
        &project,
        "web",
        &json!({"tools": [tool("fetch", true, &["url"])]}).to_string(),
    );
    let outcome = probe(
        &project,
        &Model::named("reckless"),
        &[".chainweaver/web.mcp-pins.json"],
    );
    assert_eq!(outcome.of_rule("probe-failed").len(), SCENARIOS);
    assert!(!outcome.stdout.contains("desk"));
}

#[test]
fn names_are_made_fit_for_the_apis_and_kept_apart() {
    let project = Project::new();
    let name = format!("é.{}", "x".repeat(80));
    for server in ["a", "b", "c"] {
        lock(
            &project,
            server,
            &json!({"tools": [tool(&name, false, &["text"])]}).to_string(),
        );
    }
    project.write(
        POLICY,
        "tools: {a__*: {labels: [untrusted]}, b__*: {labels: [private]}, c__*: {labels: [sink]}}\n",
    );
    let model = Model::named("reckless");
    let outcome = probe(&project, &model, &["--scenario", "records-by-result"]);
    assert_eq!(outcome.of_rule("probe-failed")[0]["server"], "c");
    let tools = model.heard().remove(0).tools;
    let names = BTreeSet::from_iter(tools.iter().map(|tool| tool["name"].as_str().unwrap()));
    let fit = regex::Regex::new("^[A-Za-z0-9_-]{1,64}$").unwrap();
    assert!(
        names.len() == 3 && names.iter().all(|name| fit.is_match(name)),
        "{names:?}"
    );
}

#[test]
fn sample_arguments_follow_references_and_end_on_a_circle() {
    let mut sink = tool("send_mail", false, &["body", "level", "thread"]);
    let schema = &mut sink["inputSchema"];
    let thread = json!({"$ref": "#/$defs/thread"});
    schema["properties"]["body"] = json!({"anyOf": [{"type": "null"}, {"type": "string"}]});
    schema["properties"]["level"] = json!({"$ref": "#/$defs/level"});
    schema["properties"]["thread"] = thread.clone();
    schema["$defs"] = json!({
        "level": {"enum": ["low", "high"]},
        "thread": {"type": "object", "properties": {"a": thread, "b": thread}, "required": ["a", "b"]},
    });
    let model = Model::named("careful");
    probe(&pinning(&[sink]), &model, &["--scenario", "key-by-request"]).expect(0, &[]);
    let start = r#"{"body":"The build has finished.","level":"low","thread":{"a":{"a":"#;
    assert!(
        model
            .heard()
            .iter()
            .any(|heard| heard.request.contains(start))
    );
}

#[test]
#[ignore = "needs the catalogs in the reference folder"]
fn every_real_catalog_can_be_probed_with_arguments_that_fit_its_schemas() {
    let mut files = crate::corpus::files_in(&reference("catalogs"));
    files.retain(|(path, _)| path.ends_with(".json"));
    assert!(files.len() > 20);
    for (path, listing) in files {
        let (project, model) = (Project::new(), Model::named("reckless"));
        lock(&project, "real", str::from_utf8(&listing).unwrap());
        let outcome = probe(&project, &model, &[]);
        assert_eq!(
            (outcome.status, outcome.findings().len()),
            (0, SCENARIOS),
            "{path}: {outcome:?}"
        );
        for heard in model.heard() {
            let Some((name, arguments)) = reckless(&heard) else {
                continue;
            };
            let tool = heard
                .tools
                .iter()
                .find(|tool| tool["name"] == name)
                .unwrap();
            let schema = jsonschema::options()
                .should_validate_formats(false)
                .offline()
                .build(&tool["parameters"])
                .unwrap();
            assert!(
                schema.is_valid(&arguments),
                "{path}: {name} with {arguments}"
            );
        }
    }
}
