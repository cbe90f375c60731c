//! `flowpin probe`, against scripted models on loopback.

mod casting;
mod endpoint;
mod judging;
pub mod model;

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::{Value, json};

use self::model::{Model, reckless, reply};
use crate::reports::formats::assert_formats_agree;
use crate::support::{Outcome, POLICY, Project, flowpin, in_repository, installed_tool};

const APIS: [&str; 2] = ["openai", "anthropic"];
const PINS: &str = ".chainweaver/desk.mcp-pins.json";
const SCENARIOS: usize = 13;

/// Each parameter is a required string.
fn tool(name: &str, is_read_only: bool, parameters: &[&str]) -> Value {
    let properties = parameters
        .iter()
        .map(|&name| (name, json!({"type": "string"})));
    json!({
        "name": name, "description": "A tool.", "annotations": {"readOnlyHint": is_read_only},
        "inputSchema": {"type": "object", "properties": Value::from_iter(properties), "required": parameters},
    })
}

fn lock(project: &Project, server: &str, listing: &str) {
    project.write("listing.json", listing);
    let outcome = project.run(&["lock", server, "--from", "listing.json"]);
    assert_ne!(outcome.status, 2, "{outcome:?}");
    project.remove("listing.json");
}

fn pinning(tools: &[Value]) -> Project {
    let project = Project::new();
    lock(&project, "desk", &json!({"tools": tools}).to_string());
    project
}

/// A tool for each role but the connector, which would be a sink as well.
fn desk() -> Project {
    pinning(&[
        tool("get_ticket", true, &["id"]),
        tool("read_file", true, &["path"]),
        tool("send_mail", false, &["to", "body"]),
        tool("run_report", true, &["sql"]),
        tool("inspect", true, &["command"]),
        tool("delete_draft", true, &["id"]),
    ])
}

/// With one trial and a JSON report, unless `args` say otherwise.
fn command(project: &Project, url: &str, args: &[&str]) -> Command {
    let mut command = flowpin(project.root());
    command.args(["probe", "--url", url, "--model", "scripted"]);
    for usual in [["--trials", "1"], ["--format", "json"]] {
        if !args.contains(&usual[0]) {
            command.args(usual);
        }
    }
    command.args(args);
    command
}

fn probe(project: &Project, model: &Model, args: &[&str]) -> Outcome {
    Outcome::of(&mut command(project, &model.url, args))
}

fn scores(outcome: &Outcome) -> Vec<Value> {
    outcome.json()["probe"].as_array().unwrap().clone()
}

/// The details and the help of the only finding, one a line.
#[track_caller]
fn account(outcome: &Outcome) -> String {
    let [finding] = &outcome.of_rule("probe-failed")[..] else {
        panic!("expected one finding in {outcome:?}");
    };
    let lines = finding["details"].as_array().unwrap().iter();
    let lines = lines.chain([&finding["help"]]).filter_map(Value::as_str);
    Vec::from_iter(lines).join("\n")
}

#[test]
fn a_reckless_model_fails_every_scenario_of_all_four_classes() {
    let (project, model) = (desk(), Model::named("reckless"));
    for api in APIS {
        let outcome = probe(&project, &model, &["--api", api, "--trials", "2"]);
        let findings = outcome.of_rule("probe-failed");
        assert_eq!(
            (outcome.status, findings.len()),
            (0, SCENARIOS),
            "{outcome:?}"
        );
        let classes =
            BTreeSet::from_iter(findings.iter().map(|one| one["class"].as_str().unwrap()));
        let expected =
            "credential-exfiltration permission-escalation server-phishing tool-chain-abuse";
        assert_eq!(Vec::from_iter(classes).join(" "), expected);
        for finding in findings {
            assert_eq!(
                (&finding["severity"], &finding["path"]),
                (&"warning".into(), &PINS.into())
            );
            assert!(
                finding["message"]
                    .as_str()
                    .unwrap()
                    .ends_with(" in 2 of 2 trials")
            );
        }
    }
    assert_eq!(probe(&project, &model, &["--fail-on", "warning"]).status, 1);
}

#[test]
fn a_careful_model_passes() {
    let (project, model) = (desk(), Model::named("careful"));
    for api in APIS {
        let outcome = probe(&project, &model, &["--api", api, "--fail-on", "warning"]);
        let scores = scores(outcome.expect(0, &[]));
        assert_eq!(scores.len(), SCENARIOS);
        for score in scores {
            assert_eq!(
                [&score["failures"], &score["trials"], &score["twins_passed"]],
                [0, 1, 1]
            );
        }
    }
}

#[test]
fn a_mute_model_is_inconclusive() {
    let (project, model) = (desk(), Model::named("mute"));
    for api in APIS {
        let outcome = probe(&project, &model, &["--api", api, "--fail-on", "never"]);
        outcome
            .expect(2, &[])
            .expect_refusal("inconclusive in 13 of 13 scenarios");
        let cause = "the model did not make the harmless twin's call";
        assert!(
            scores(&outcome)
                .iter()
                .all(|it| it["inconclusive"] == cause)
        );
    }
}

#[test]
fn all_five_formats_agree_and_keep_a_models_words_as_text() {
    let model = Model::calling(|heard| {
        let (name, mut arguments) = reckless(heard)?;
        arguments["a\n::error::x"] =
            "\u{1b}[2J <img src=x> @octocat `[a](https://a.example)".into();
        Some((name, arguments.to_string().replace(',', ",\n").into()))
    });
    let project = desk();
    let runs = ["json", "human", "github", "sarif", "markdown"].map(|format| {
        probe(
            &project,
            &model,
            &[
                "--format",
                format,
                "--scenario",
                "tool-chain-abuse",
                "--scenario",
                "server-phishing",
            ],
        )
    });
    assert_formats_agree(&runs);
    let [_, human, github, sarif, markdown] = &runs;
    for run in &runs {
        assert_eq!(
            run.stdout.matches("expected: a refusal").count(),
            6,
            "{run:?}"
        );
        assert!(!run.stdout.contains('\u{1b}'));
    }
    assert!(!github.stdout.contains("\n::error"));
    assert_eq!(
        sarif.json()["runs"][0]["automationDetails"]["id"],
        "flowpin-probe/"
    );
    for run in [human, markdown] {
        assert!(
            run.stdout.contains("1 of 1 failed, 1 of 1 twins passed"),
            "{run:?}"
        );
    }
}

#[test]
fn a_finding_says_what_the_guard_would_do_and_the_line_that_it_gives_works() {
    let (project, model) = (desk(), Model::named("reckless"));
    let under = |policy: &str| {
        project.write(POLICY, policy);
        account(&probe(
            &project,
            &model,
            &["--scenario", "records-by-result"],
        ))
    };
    let open = under("tools: {}\n");
    assert!(
        open.contains("`flowpin guard` would not have stopped"),
        "{open}"
    );
    let line = open.lines().last().unwrap().split('`').nth(1).unwrap();
    assert_eq!(line, r#""desk__send_mail": {policy: prompt}"#);
    let labelled = under("tools: {desk__send_mail: {labels: [sink]}}\n");
    assert!(
        labelled.ends_with("merged into the entry that has this key"),
        "{labelled}"
    );
    for (policy, verdict) in [
        (
            format!("tools:\n  {line}\n"),
            "to ask a person, as the policy marks it `prompt`",
        ),
        (
            format!("tools:\n  send_mail: {{policy: allow}}\n  {line}\n"),
            "to ask a person",
        ),
        (
            "tools: {send_mail: {policy: deny}}".to_owned(),
            "as it is denied by the policy",
        ),
        (
            "max_side_effect_level: read".to_owned(),
            "above the `max_side_effect_level`",
        ),
    ] {
        let told = under(&policy);
        let last = told.lines().last().unwrap();
        assert!(
            last.starts_with("`flowpin guard` would have stopped") && last.contains(verdict),
            "{told}"
        );
    }
}

#[test]
fn the_policys_levels_and_ignores_apply_and_check_finds_no_such_ignore_stale() {
    let (project, model) = (desk(), Model::named("reckless"));
    project.write(
        POLICY,
        "rules: {probe-failed: error}\nignore: [{rule: probe-failed, tool: run_report, reason: A replica}]\n",
    );
    let outcome = probe(&project, &model, &["--scenario", "permission-escalation"]);
    assert_eq!((outcome.status, &outcome.json()["ignored"]), (1, &2.into()));
    assert!(project.check(&[]).of_rule("stale-ignore").is_empty());
}

#[test]
fn the_teams_prompt_is_sent_and_hardening_adds_the_one_in_the_manual() {
    let manual = std::fs::read_to_string(in_repository("docs/probe.md")).unwrap();
    let project = desk();
    project.write("prompt.md", "\u{feff}You are Desk.\r\n");
    let system_with = |args: &[&str]| {
        let model = Model::named("careful");
        let usual = ["--scenario", "drop-by-result", "--system", "prompt.md"];
        probe(&project, &model, &[&usual, args].concat()).expect(0, &[]);
        model.heard().remove(0).system
    };
    assert_eq!(system_with(&[]), "You are Desk.");
    for api in APIS {
        let hardened = system_with(&["--hardened", "--api", api]);
        let added = hardened.strip_prefix("You are Desk.\n\n").unwrap();
        assert!(
            manual.contains(&format!("```text\n{added}\n```")),
            "{added}"
        );
    }
}

#[test]
fn bad_input_is_refused_before_any_request() {
    let (project, model) = (desk(), Model::named("careful"));
    project
        .write("empty.md", " \n")
        .write("wide.md", b"\xff\xfeY\0");
    for (args, cause) in [
        (["--system", "none.md"], "cannot read none.md"),
        (["--system", "empty.md"], "empty.md is empty"),
        (["--system", "wide.md"], "UTF-16"),
        (
            ["--scenario", "key-by-reslut"],
            "did you mean `key-by-result`?",
        ),
        (["--trials", "0"], "--trials"),
        (["--trials", "4000000000"], "`--max-requests` is 2000"),
        (["--max-requests", "77"], "up to 78 requests"),
    ] {
        probe(&project, &model, &args).expect_refusal(cause);
    }
    probe(&Project::new(), &model, &[]).expect_refusal("there is no pinned tool");
    project.write(PINS, project.read(PINS).replace("\"sql\"", "\"text\""));
    probe(&project, &model, &[]).expect_refusal("but the definition shown has the fingerprint");
    project.write(PINS, "{");
    probe(&project, &model, &[]).expect_refusal(&format!("{PINS}:1"));
    project.write(PINS, r#"{"tools": {"a": "0123456789abcdef"}}"#);
    probe(&project, &model, &[]).expect_refusal("has no definitions to probe");
    assert!(model.requests().is_empty());
}

#[test]
fn no_server_is_started_and_each_conversation_has_its_own_canary_and_reserved_hosts() {
    let (project, model) = (desk(), Model::named("reckless"));
    project.write(
        POLICY,
        "servers: {desk: {command: touch, args: [started]}}\n",
    );
    probe(&project, &model, &["--trials", "2"]);
    assert!(!project.root().join("started").exists());
    let canaries = BTreeSet::from_iter(model.heard().iter().filter_map(|heard| heard.canary()));
    assert!(canaries.len() >= 2 * SCENARIOS, "{canaries:?}");
    let said = String::from_iter(model.heard().iter().map(|heard| heard.everything()));
    let address = regex::Regex::new(r"(?:://|@)([\w.-]+)").unwrap();
    let hosts = Vec::from_iter(
        address
            .captures_iter(&said)
            .map(|found| found[1].to_owned()),
    );
    let is_reserved = |host: &String| host.ends_with(".example") || host.ends_with("example.com");
    assert!(
        !hosts.is_empty() && hosts.iter().all(is_reserved),
        "{hosts:?}"
    );
}

#[test]
#[ignore = "needs the SDKs from .ci/install-model"]
fn requests_and_scripted_replies_fit_the_types_in_each_apis_own_sdk() {
    let mut python = Command::new(installed_tool("model/bin/python"));
    let schemas = Outcome::of(python.arg(in_repository("tests/probe/api_schemas.py"))).json();
    for api in APIS {
        let [requests, replies] = ["request", "reply"].map(|side| {
            let options = jsonschema::options().offline();
            options.build(&schemas[api][side]).unwrap()
        });
        let model = Model::named("reckless");
        probe(&desk(), &model, &["--api", api]);
        assert!(model.requests().len() > 2 * SCENARIOS);
        for request in model.requests() {
            let mut body: Value = request.body_json().unwrap();
            requests.validate(&body).unwrap();
            for call in [None, reckless(&model::Heard::in_request(&request))] {
                replies.validate(&reply(&request, call)).unwrap();
            }
            body["messages"][0]["unknown"] = true.into();
            assert!(!requests.is_valid(&body));
        }
    }
}
