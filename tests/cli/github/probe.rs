//! `mode: probe`.

use serde_json::json;

use super::job::{Hosted, Job};
use crate::probe::model::Model;
use crate::support::in_repository;

const PINS: &str = ".chainweaver/shop.mcp-pins.json";
const KEY: &str = "plain-words-for-a-key";

fn hosted() -> Hosted {
    let pins = in_repository("corpus/rules/probe-failed/fail").join(PINS);
    let pins = std::fs::read_to_string(pins).unwrap();
    Hosted::new(&[(PINS, &pins), ("prompt.md", "You are Shop.")])
}

fn scheduled<'a>(hosted: &'a Hosted, model: &Model) -> Job<'a> {
    let commit = hosted.origin.git(&["rev-parse", "main"]);
    let job = hosted.job("schedule", &commit, json!({}));
    job.checkout(&commit, 1)
        .input("mode", "probe")
        .input("url", &model.url)
        .input("model", "scripted")
        .input("scenarios", "drop-by-request")
        .variable("FLOWPIN_MODEL_KEY", KEY)
}

#[test]
fn a_probe_annotates_the_pin_and_keeps_its_own_alerts() {
    let (hosted, model) = (hosted(), Model::named("reckless"));
    let job = scheduled(&hosted, &model)
        .input("api", "anthropic")
        .input("trials", "2")
        .input("system", "prompt.md")
        .input("hardened", "true")
        .input("fail-on", "warning")
        .input("sarif-file", "probe.sarif");
    let run = job.run();
    run.expect(1, &[&format!("warning probe-failed {PINS}:3")]);
    assert!(run.summary.contains("2 of 2 failed"), "{}", run.summary);
    assert!(job.workspace.read("probe.sarif").contains("flowpin-probe-"));
    assert_eq!(model.requests()[0].headers["x-api-key"], KEY);
    assert!(model.heard()[0].system.starts_with("You are Shop.\n\nOnly"));
}

#[test]
fn a_probe_that_shows_nothing_fails_the_step_without_the_key() {
    let refusal = wiremock::ResponseTemplate::new(401).set_body_string(KEY);
    let (hosted, model) = (hosted(), Model::responding(move |_, _| refusal.clone()));
    let run = scheduled(&hosted, &model).run();
    run.expect_refusal("HTTP 401");
    assert!(!format!("{run:?}").contains(KEY), "{run:?}");
    let with = |name, value| scheduled(&hosted, &model).input(name, value).run();
    with("model", "").expect_refusal("needs the input `model`");
    with("trials", "0").expect_refusal("a whole number above 0");
}
