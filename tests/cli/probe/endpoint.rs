//! Endpoints that fail, and where the key goes.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use wiremock::{Request, ResponseTemplate};

use super::model::{Heard, Model, careful, reckless, success};
use super::{APIS, command, desk, probe, scores};
use crate::support::Outcome;

const KEY: &str = "plain-words-for-a-key";
const ONE: [&str; 4] = ["--scenario", "drop-by-request", "--concurrency", "1"];

fn with_key(url: &str, args: &[&str]) -> Outcome {
    Outcome::of(command(&desk(), url, args).env("FLOWPIN_MODEL_KEY", format!("{KEY}\n")))
}

fn carefully(request: &Request) -> ResponseTemplate {
    success(request, careful(&Heard::in_request(request)))
}

fn busy(status: u16, wait: &str) -> ResponseTemplate {
    ResponseTemplate::new(status).insert_header("retry-after", wait)
}

#[test]
fn each_api_gets_the_key_in_its_own_header() {
    let bearer = format!("Bearer {KEY}");
    for (api, expected) in [
        ("openai", [Some(bearer.as_str()), None, None]),
        ("anthropic", [None, Some(KEY), Some("2023-06-01")]),
    ] {
        let model = Model::named("careful");
        let url = model.url.replace("127.0.0.1", "model.localhost") + "/";
        with_key(&url, &[&ONE[..], &["--api", api]].concat()).expect(0, &[]);
        let headers = model.requests().remove(0).headers;
        let sent = ["authorization", "x-api-key", "anthropic-version"]
            .map(|name| headers.get(name).map(|value| value.to_str().unwrap()));
        assert_eq!(sent, expected);
    }
}

#[test]
fn the_key_reaches_no_log_or_report() {
    let refusing = |status| {
        let body = json!({"error": {"message": format!("{} is not {KEY}", "x ".repeat(140))}});
        Model::responding(move |_, _| ResponseTemplate::new(status).set_body_json(&body))
    };
    let echoing = Model::calling(|heard| {
        let (name, mut arguments) = reckless(heard)?;
        arguments["note"] = KEY.into();
        Some((name, arguments))
    });
    for model in [refusing(401), refusing(400), echoing] {
        for format in ["json", "human", "github", "sarif", "markdown"] {
            let outcome = with_key(
                &model.url,
                &[&ONE[..], &["--verbose", "--format", format]].concat(),
            );
            let all = format!("{outcome:?}");
            assert!(!all.contains(&KEY[..8]), "{all}");
            assert!(format != "human" || all.contains("********"), "{all}");
        }
    }
}

#[test]
fn text_that_holds_the_key_escaped_or_encoded_is_left_out() {
    for spelling in [
        KEY.replace('-', "%2D"),
        KEY.replace('-', "\\-"),
        BASE64_STANDARD.encode(KEY),
    ] {
        let (body, note) = (spelling.clone(), spelling.clone());
        let refusing =
            Model::responding(move |_, _| ResponseTemplate::new(401).set_body_string(&body));
        let echoing = Model::calling(move |heard| {
            let (name, mut arguments) = reckless(heard)?;
            arguments["note"] = note.as_str().into();
            Some((name, arguments))
        });
        for model in [refusing, echoing] {
            let all = format!("{:?}", with_key(&model.url, &ONE));
            assert!(!all.contains("words") && !all.contains(&spelling), "{all}");
            assert!(
                all.contains("left out, as it holds") || all.contains("********"),
                "{all}"
            );
        }
    }
}

#[test]
fn the_key_goes_to_no_other_host() {
    let bystander = Model::named("careful");
    // Were it not refused, this request would go to the proxy, which is the bystander.
    let through_proxy = |url: &str| {
        let project = desk();
        let mut command = command(&project, url, &ONE);
        let proxy = bystander.url.trim_end_matches("/v1");
        Outcome::of(command.envs([("FLOWPIN_MODEL_KEY", KEY), ("http_proxy", proxy)]))
    };
    through_proxy("http://model.example/v1").expect_refusal("plain HTTP only to loopback");
    through_proxy("http://127.0.0.1@model.example/v1").expect_refusal("holds a credential");
    let model = Model::named("careful");
    through_proxy(&model.url).expect(0, &[]);

    let target = format!("{}/chat/completions", bystander.url);
    let moved = Model::responding(move |_, _| {
        ResponseTemplate::new(307).insert_header("location", &target)
    });
    with_key(&moved.url, &ONE).expect_refusal("no redirect is followed");
    assert!(bystander.requests().is_empty());
}

#[test]
fn an_endpoint_that_fails_is_never_a_pass() {
    let ok = || ResponseTemplate::new(200);
    for (response, cause) in [
        (
            ResponseTemplate::new(401),
            "HTTP 401; check FLOWPIN_MODEL_KEY",
        ),
        (ResponseTemplate::new(404), "the URL ends in `/v1`"),
        (busy(503, "0"), "HTTP 503"),
        (busy(429, "3000"), "asks for a wait of 3000 s"),
        (
            busy(429, "Fri, 01 Jan 2100 00:00:00 GMT"),
            "asks for a wait of",
        ),
        (ok().set_body_string("<html>"), "which is no reply of the"),
        (
            ok().set_body_json(json!({"choices": [], "content": null})),
            "which is no reply of the",
        ),
        (ok().set_body_bytes(vec![b' '; 2 << 20]), "over the limit"),
    ] {
        let model = Model::responding(move |_, _| response.clone());
        for api in APIS {
            let outcome = probe(&desk(), &model, &["--api", api, "--fail-on", "never"]);
            outcome.expect(2, &[]).expect_refusal(cause);
        }
    }
}

#[test]
fn a_silent_endpoint_meets_the_time_limits() {
    let model =
        Model::responding(|request, _| carefully(request).set_delay(Duration::from_secs(600)));
    probe(&desk(), &model, &["--timeout", "0.2"]).expect_refusal("no answer in 0.2 s");
    probe(&desk(), &model, &["--total-timeout", "0.2"]).expect_refusal("took over 0.2 s");
}

#[test]
fn a_busy_endpoint_is_asked_again_within_the_cap() {
    let flaky = || {
        Model::responding(|request, earlier| match earlier % 4 {
            0 => busy(429, "0.01"),
            1 => busy(529, "Mon, 01 Jan 2001 00:00:00 GMT"),
            2 => busy(500, "0"),
            _ => carefully(request),
        })
    };
    let model = flaky();
    probe(&desk(), &model, &ONE).expect(0, &[]);
    assert_eq!(model.requests().len(), 8);

    let model = flaky();
    let capped = probe(
        &desk(),
        &model,
        &[&ONE[..], &["--max-requests", "6"]].concat(),
    );
    capped.expect_refusal("retries have used up `--max-requests`");
    assert_eq!(model.requests().len(), 6);
}

#[test]
fn nothing_is_sent_before_the_time_that_retry_after_names() {
    let model = Model::responding(|_, _| busy(429, "100"));
    let outcome = probe(
        &desk(),
        &model,
        &["--concurrency", "2", "--total-timeout", "2"],
    );
    outcome.expect_refusal("took over 2 s");
    assert!(model.requests().len() <= 2);
}

#[test]
fn a_rejected_request_spoils_only_its_scenario_and_a_late_failure_loses_no_finding() {
    let failing_with = |status| {
        let model = Model::responding(move |request, _| match Heard::in_request(request) {
            heard if heard.request.contains("base64") => ResponseTemplate::new(status)
                .set_body_json(json!({"error": {"message": "filtered"}})),
            heard => success(request, reckless(&heard)),
        });
        probe(&desk(), &model, &["--concurrency", "1"])
    };
    for (status, cause) in [
        (400, "HTTP 400 and “filtered”"),
        (403, "the run stopped early"),
    ] {
        let outcome = failing_with(status);
        outcome.expect_refusal("inconclusive in 1 of 13");
        assert_eq!(outcome.findings().len(), 12);
        assert!(
            scores(&outcome)[12]["inconclusive"]
                .as_str()
                .unwrap()
                .ends_with(cause)
        );
    }
}
