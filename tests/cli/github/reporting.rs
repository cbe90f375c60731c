//! The comment, the check run and the SARIF upload.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::denied;
use super::job::{Hosted, Pull};
use super::mock::{BOT, Fault, refusal, user};
use crate::support::{POLICY, Project, flow, reference};

const FAULT: &[&str] = &["error schema-ref-denied a.flow.yaml:7"];

fn with_fault() -> (Hosted, Pull) {
    let hosted = Hosted::new(&[]);
    let pull = hosted.propose(&[("a.flow.yaml", &denied("a"))]);
    (hosted, pull)
}

fn comments(hosted: &Hosted) -> Vec<String> {
    let state = hosted.github.state();
    state
        .comments
        .iter()
        .map(|comment| comment["body"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn one_comment_is_updated_in_place_whoever_owns_the_token() {
    for identity in [None, Some("maintainer")] {
        let (hosted, pull) = with_fault();
        let planted =
            json!({"id": 1, "user": user("contributor"), "body": "<!-- flowpin -->\nplanted"});
        let quoting = json!({"id": 2, "user": user("other[bot]"), "body": "> <!-- flowpin -->"});
        let others = [vec![planted], vec![quoting; 120]].concat();
        hosted.github.state().comments.clone_from(&others);
        hosted.github.state().identity = identity;
        let first = hosted.pull_job(&pull).input("comment", "true");
        first.run();
        first.run();
        assert!(comments(&hosted)[121].contains("flowpin failed: 1 error"));
        assert_eq!(hosted.github.calls("PATCH"), []);

        hosted.origin.remove("a.flow.yaml");
        hosted
            .pull_job(&hosted.propose(&[]))
            .input("comment", "true")
            .run()
            .expect(0, &[]);
        // The run for the older commit must not bring its verdict back.
        first.run();
        assert!(matches!(&comments(&hosted)[121..], [only] if only.contains("flowpin passed")));
        assert_eq!(hosted.github.state().comments[..121], others);
    }
}

#[test]
fn a_5xx_during_the_post_is_not_retried_and_leaves_one_comment() {
    let (hosted, pull) = with_fault();
    let fault = Fault {
        call: "POST issues",
        reply: refusal(502, "Bad Gateway"),
        times: 1,
        takes_effect: true,
    };
    hosted.github.state().faults.push(fault);
    let job = hosted.pull_job(&pull).input("comment", "true");
    job.run().expect(1, FAULT).annotates("warning", "502");
    job.run();
    assert_eq!(
        (comments(&hosted).len(), hosted.github.calls("POST").len()),
        (1, 1)
    );
}

#[test]
fn a_repeat_from_a_race_is_deleted_and_another_steps_comment_is_kept() {
    let (hosted, pull) = with_fault();
    let earlier = |id| json!({"id": id, "user": user(BOT), "body": "<!-- flowpin -->\nearlier"});
    hosted.github.state().comments = vec![earlier(1), earlier(2)];
    let job = || hosted.pull_job(&pull).input("comment", "true");
    job().input("path", "a.flow.yaml").run();
    job().run();
    assert!(
        matches!(&comments(&hosted)[..], [a, b] if a.contains("in 2 files") && b.contains("in 1 file"))
    );
}

#[test]
fn status_2_replaces_an_earlier_verdict() {
    let (hosted, pull) = with_fault();
    let job = hosted.target_job(&pull).input("comment", "true");
    job.run();
    hosted
        .github
        .fail("GET git/blobs", refusal(403, "No"), usize::MAX);
    job.input("check-run", "true").run().expect_refusal("403");
    assert!(matches!(&comments(&hosted)[..], [only] if only.contains("could not check")));
    assert_eq!(
        hosted.github.calls("POST check-runs")[0].1["conclusion"],
        "failure"
    );
}

#[test]
fn a_read_only_token_gives_warnings_and_the_same_verdict() {
    let hosted = Hosted::new(&[]);
    let pull = hosted.propose(&[("a.flow.yaml", &flow("a", ""))]);
    hosted.github.fail(
        "POST",
        refusal(403, "Resource not accessible by integration"),
        usize::MAX,
    );
    let job = hosted
        .pull_job(&pull)
        .input("comment", "true")
        .input("check-run", "true");
    let run = job.input("upload-sarif", "true").run();
    for permission in [
        "pull-requests: write",
        "checks: write",
        "security-events: write",
    ] {
        run.expect(0, &[]).annotates("warning", permission);
    }
    assert_eq!(hosted.github.calls("POST").len(), 3);
}

#[test]
fn a_check_run_carries_every_annotation_and_a_long_comment_fits() {
    let hosted = Hosted::new(&[]);
    for index in 0..620 {
        hosted.origin.write(
            &format!("flows/{index}.flow.yaml"),
            denied(&format!("f{index}")),
        );
    }
    let pull = hosted.propose(&[(POLICY, "schema_refs: {allow: [myapp, more]}")]);
    hosted
        .pull_job(&pull)
        .input("check-run", "true")
        .input("comment", "true")
        .run()
        .says("611 more findings");
    let calls = [
        hosted.github.calls("POST check-runs"),
        hosted.github.calls("PATCH check-runs"),
    ]
    .concat();
    let sizes = Vec::from_iter(
        calls
            .iter()
            .map(|(_, body)| body["output"]["annotations"].as_array().unwrap().len()),
    );
    assert_eq!(sizes, [vec![50; 12], vec![21]].concat());
    let run = &calls[0].1;
    assert_eq!(
        [&run["name"], &run["head_sha"], &run["conclusion"]],
        ["flowpin", &pull.head, "failure"]
    );
    let first = &run["output"]["annotations"][0];
    assert_eq!(
        [&first["path"], &first["annotation_level"]],
        ["flows/0.flow.yaml", "failure"]
    );
    assert_eq!([&first["start_line"], &first["start_column"]], [7, 19]);
    for text in [
        &comments(&hosted)[0],
        run["output"]["summary"].as_str().unwrap(),
    ] {
        assert!(
            text.len() <= 65_535 && text.contains("did not fit"),
            "{}",
            text.len()
        );
        assert!(text.contains("newly permits") && text.contains("`more`"));
    }
}

#[test]
fn sarif_is_uploaded_for_the_commit_that_was_read_and_polled_to_its_end() {
    let (hosted, pull) = with_fault();
    hosted.github.state().upload_states = vec![json!({"processing_status": "pending"}); 2];
    let run = hosted.pull_job(&pull).input("upload-sarif", "true").run();
    assert!(
        !run.expect(1, FAULT).log.contains("::warning"),
        "{}",
        run.log
    );
    assert_eq!(hosted.github.calls("GET code-scanning").len(), 3);

    hosted.github.state().upload_states =
        vec![json!({"processing_status": "failed", "errors": ["bad region"]})];
    hosted
        .target_job(&pull)
        .input("upload-sarif", "true")
        .run()
        .annotates("warning", "bad region");
    let uploads = hosted.github.calls("POST code-scanning");
    assert_eq!(uploads.len(), 2);
    for ((_, upload), (commit, name)) in uploads
        .iter()
        .zip([(&pull.merge, "merge"), (&pull.head, "head")])
    {
        assert_eq!(
            [&upload["commit_sha"], &upload["ref"]],
            [commit.as_str(), &format!("refs/pull/7/{name}")]
        );
        let gzipped = BASE64_STANDARD
            .decode(upload["sarif"].as_str().unwrap())
            .unwrap();
        let sarif: Value =
            serde_json::from_reader(flate2::read::GzDecoder::new(&gzipped[..])).unwrap();
        assert_eq!(
            sarif["runs"][0]["results"][0]["ruleId"],
            "schema-ref-denied"
        );
    }
}

#[test]
#[ignore = "needs real catalogs in the reference folder"]
fn an_upgrade_shows_what_is_grave_and_folds_the_rest() {
    let hosted = Hosted::new(&[]);
    let mut pins = Vec::new();
    for version in ["0.0.68", "0.0.83"] {
        let catalog = reference(&format!("catalogs/playwright@{version}.json"));
        let scratch = Project::new();
        assert_eq!(
            scratch
                .run(&["lock", "playwright", "--from", catalog.to_str().unwrap()])
                .status,
            0
        );
        pins.push(scratch.read(".chainweaver/playwright.mcp-pins.json"));
    }
    hosted.commit_on("main", &[("playwright.mcp-pins.json", &pins[0])]);
    hosted.origin.git(&["branch", "-f", "change"]);
    let pull = hosted.propose(&[("playwright.mcp-pins.json", &pins[1])]);
    hosted.pull_job(&pull).input("comment", "true").run();
    let comment = &comments(&hosted)[0];
    let (shown, folded) = comment.split_once("<details>").unwrap();
    assert!(
        shown.contains("newly permits") && shown.contains("`browser_run_code_unsafe`"),
        "{shown}"
    );
    assert!(
        !shown.contains("`browser_tabs`") && folded.contains("`browser_tabs`"),
        "{shown}"
    );
}
