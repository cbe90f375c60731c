//! Who can consent, and all that is not consent.

use std::time::Duration;

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use super::job::{Hosted, Pull};
use super::mock::{NO_COMMIT, REPOSITORY, activity, refusal, user};
use super::{ALLOWLIST, WIDER, denied};
use crate::support::POLICY;

pub const WAITING: &[&str] = &[
    "error schema-ref-denied a.flow.yaml:7",
    "error policy-changed .github/flowpin.yml:2",
];
pub const CONSENTED: &[&str] = &["notice policy-changed .github/flowpin.yml:2"];

/// It widens the allowlist and uses the new entry. `settings` is in both policies.
pub fn widening(settings: &str) -> (Hosted, Pull) {
    let hosted = Hosted::new(&[(POLICY, &format!("{ALLOWLIST}{settings}"))]);
    let pull = hosted.propose(&[
        (POLICY, &format!("{WIDER}{settings}")),
        ("a.flow.yaml", &denied("a")),
    ]);
    (hosted, pull)
}

pub fn review(login: &str, state: &str, commit: &str) -> Value {
    json!({"id": 1, "user": user(login), "state": state, "commit_id": commit, "author_association": "MEMBER"})
}

/// A review that was submitted at `time`, which is `HH:MM`.
pub fn at(mut review: Value, time: &str) -> Value {
    review["submitted_at"] = timestamp(time).into();
    review
}

pub fn timestamp(time: &str) -> String {
    format!("2026-01-01T{time}:00Z")
}

/// An entry of the timeline.
pub fn event(name: &str, login: &str, time: &str) -> Value {
    json!({"event": name, "actor": user(login), "created_at": timestamp(time)})
}

/// They opened the pull request, and made its branch in one push.
pub fn set_author(hosted: &Hosted, login: &str, home: Value) {
    let mut state = hosted.github.state();
    (state.pull["user"], state.pull["head"]["repo"]) = (user(login), home);
    let head = state.pull["head"]["sha"].as_str().unwrap();
    state.activity = vec![activity(
        "change",
        "branch_creation",
        login,
        [NO_COMMIT, head],
    )];
}

#[test]
fn an_approval_is_picked_up_on_a_second_run_and_recorded_everywhere() {
    let (hosted, pull) = widening("");
    let job = hosted.pull_job(&pull).input("sarif-file", "out.sarif");
    let commit = &pull.head[..12];
    job.run().expect(1, WAITING).says(&format!(
        "other than the author, must approve commit `{commit}`"
    ));
    hosted
        .github
        .state()
        .reviews
        .push(at(review("maintainer", "APPROVED", &pull.head), "10:00"));
    let (run, record) = (
        job.run(),
        format!("`maintainer` consented to commit `{commit}` (channel: review)"),
    );
    assert!(
        run.expect(0, CONSENTED)
            .says(&record)
            .summary
            .contains(&record),
        "{}",
        run.summary
    );
    let sarif: Value = serde_json::from_str(&job.workspace.read("out.sarif")).unwrap();
    let expected = json!({
        "by": "maintainer", "channel": "review", "commit": pull.head, "time": timestamp("10:00"),
    });
    assert_eq!(sarif["runs"][0]["properties"]["consent"], expected);
}

#[test]
fn these_reviews_are_not_consent() {
    let (hosted, pull) = widening("");
    let job = hosted.pull_job(&pull);
    let by = |login, state| review(login, state, &pull.head);
    let approval = || by("maintainer", "APPROVED");
    for (reviews, why) in [
        (vec![by("approver[bot]", "APPROVED")], "is a bot's"),
        (vec![by("reader", "APPROVED")], "without write access"),
        (vec![by("stranger", "APPROVED")], "without write access"),
        (
            vec![review("maintainer", "APPROVED", &pull.tip)],
            "is of another commit",
        ),
        (
            vec![
                review("maintainer", "APPROVED", &pull.tip),
                by("maintainer", "COMMENTED"),
            ],
            "is of another commit",
        ),
        (
            vec![approval(), by("maintainer", "DISMISSED")],
            "was dismissed",
        ),
        (
            vec![by("maintainer", "PENDING")],
            "No maintainer has consented",
        ),
        (
            vec![json!({"user": null, "state": "APPROVED", "commit_id": pull.head})],
            "No maintainer has consented",
        ),
        (
            vec![approval(), by("maintainer", "CHANGES_REQUESTED")],
            "`maintainer` requested changes",
        ),
        (
            vec![
                at(by("maintainer", "CHANGES_REQUESTED"), "11:00"),
                at(approval(), "10:00"),
            ],
            "requested changes",
        ),
        (
            vec![
                review("maintainer-2", "CHANGES_REQUESTED", &pull.tip),
                by("maintainer-2", "COMMENTED"),
                approval(),
            ],
            "`maintainer-2` requested changes",
        ),
        (
            [
                vec![approval(); 200],
                vec![by("maintainer-2", "CHANGES_REQUESTED")],
            ]
            .concat(),
            "`maintainer-2` requested changes",
        ),
    ] {
        hosted.github.state().reviews = reviews;
        job.run().expect(1, WAITING).says(why).says("To unblock");
    }
}

#[test]
fn these_reviews_are_consent() {
    let (hosted, pull) = widening("");
    let job = hosted.target_job(&pull);
    let by = |login, state| review(login, state, &pull.head);
    let approval = || by("maintainer", "APPROVED");
    for reviews in [
        vec![approval(), by("maintainer", "COMMENTED")],
        vec![by("maintainer", "CHANGES_REQUESTED"), approval()],
        vec![
            approval(),
            by("reader", "CHANGES_REQUESTED"),
            by("linter[bot]", "CHANGES_REQUESTED"),
        ],
        vec![
            approval(),
            by("maintainer-2", "DISMISSED"),
            by("reader", "APPROVED"),
        ],
        [vec![by("reader", "COMMENTED"); 250], vec![approval()]].concat(),
    ] {
        hosted.github.state().reviews = reviews;
        job.run()
            .expect(0, CONSENTED)
            .says("`maintainer` consented");
    }
}

#[test]
fn an_author_consents_only_as_a_person_with_write_access_on_a_branch_of_the_repository() {
    let (hosted, pull) = widening("");
    let here = || json!({"full_name": REPOSITORY});
    for (login, home) in [
        ("maintainer", json!({"full_name": "maintainer/agents"})),
        ("maintainer", Value::Null),
        ("dependabot[bot]", here()),
        ("reader", here()),
    ] {
        set_author(&hosted, login, home);
        hosted.github.state().reviews = vec![review(login, "APPROVED", &pull.head)];
        hosted.pull_job(&pull).run().expect(1, WAITING);
    }
    set_author(&hosted, "maintainer", here());
    let job = hosted.pull_job(&pull);
    job.run().expect(0, CONSENTED).says("(channel: author)");
    hosted.github.state().reviews = vec![review("maintainer-2", "APPROVED", &pull.head)];
    job.run()
        .expect(0, CONSENTED)
        .says("`maintainer-2` consented")
        .says("(channel: review)");
    hosted.github.state().reviews = vec![review("maintainer-2", "CHANGES_REQUESTED", &pull.head)];
    job.run().expect(1, WAITING);
}

#[test]
fn the_policy_can_turn_either_channel_off() {
    for (channels, is_approved, is_own_branch, status) in [
        ("[review]", false, true, 1),
        ("[review]", true, true, 0),
        ("[author]", true, false, 1),
        ("[author]", false, true, 0),
        ("[]", true, true, 1),
        ("[push]", true, true, 1),
    ] {
        let (hosted, pull) = widening(&format!("consent: {{channels: {channels}}}\n"));
        hosted
            .github
            .state()
            .reviews
            .extend(is_approved.then(|| review("maintainer-2", "APPROVED", &pull.head)));
        set_author(
            &hosted,
            "maintainer",
            json!({"full_name": if is_own_branch { REPOSITORY } else { "a/fork" }}),
        );
        hosted
            .pull_job(&pull)
            .run()
            .expect(status, if status == 0 { CONSENTED } else { WAITING });
    }
}

#[test]
fn a_failed_lookup_is_not_consent() {
    let (hosted, pull) = widening("");
    set_author(&hosted, "maintainer", json!({"full_name": REPOSITORY}));
    let job = hosted.pull_job(&pull);
    let slow = ResponseTemplate::new(200)
        .set_body_json(json!([]))
        .set_delay(Duration::from_secs(600));
    for (call, reply) in [
        ("GET pulls/7?", refusal(500, "Server Error")),
        (
            "GET pulls/7/reviews",
            refusal(403, "Resource not accessible by integration"),
        ),
        (
            "GET pulls/7/reviews",
            refusal(429, "Slow down").insert_header("retry-after", "3000"),
        ),
        ("GET collaborators", refusal(403, "Must have push access")),
        ("GET issues/7/timeline", refusal(404, "Not Found")),
        ("GET activity", refusal(404, "Not Found")),
    ] {
        hosted.github.fail(call, reply, usize::MAX);
        job.run()
            .expect(1, WAITING)
            .says("Consent could not be looked up");
        hosted.github.state().faults.clear();
    }
    hosted
        .pull_job(&pull)
        .input("token", "")
        .run()
        .expect(1, WAITING)
        .says("there is no token");
    hosted.github.fail("GET pulls/7/reviews", slow, 1);
    job.input("timeout", "1")
        .run()
        .expect(1, WAITING)
        .says("did not answer");
}

#[test]
fn consent_is_to_the_commit_that_was_judged() {
    let (hosted, judged) = widening("");
    let job = hosted.pull_job(&judged);
    let later = hosted.propose(&[(POLICY, ALLOWLIST)]);
    for approved in [&judged.head, &later.head] {
        hosted.github.state().reviews = vec![review("maintainer", "APPROVED", approved)];
        job.run().expect(1, WAITING).says("has moved on");
    }
}

#[test]
fn consent_never_waives_an_error() {
    let (hosted, _) = widening("");
    let pull = hosted.propose(&[("b.flow.yaml", "[")]);
    hosted.github.state().reviews = vec![review("maintainer", "APPROVED", &pull.head)];
    hosted
        .pull_job(&pull)
        .run()
        .expect(1, &["error parse-error b.flow.yaml:1", CONSENTED[0]]);
}

#[test]
fn an_approval_lapses_when_the_change_is_rewritten_after_it() {
    let (hosted, pull) = widening("");
    let job = hosted.pull_job(&pull);
    let approval = |time| at(review("maintainer", "APPROVED", &pull.head), time);
    for (name, why) in [
        ("base_ref_changed", "the base branch was changed"),
        (
            "automatic_base_change_succeeded",
            "the base branch was changed",
        ),
        ("base_ref_force_pushed", "the base branch was force-pushed"),
        ("head_ref_force_pushed", "the branch was force-pushed"),
    ] {
        let mut timeline = vec![event("labeled", "contributor", "10:30"); 150];
        timeline.push(event(name, "contributor", "11:00"));
        timeline.push(json!({"event": "committed", "sha": pull.head}));
        timeline.push(event("labeled", "contributor", "13:00"));
        hosted.github.state().timeline = timeline;
        for time in ["10:00", "11:00"] {
            hosted.github.state().reviews = vec![approval(time)];
            job.run()
                .expect(1, WAITING)
                .says(&format!("lapsed when {why}"));
        }
        hosted.github.state().reviews.push(approval("12:00"));
        job.run().expect(0, CONSENTED);
    }
}

#[test]
fn a_run_that_judged_another_base_takes_no_consent() {
    let (hosted, pull) = widening("");
    let job = hosted.pull_job(&pull);
    hosted.github.state().reviews = vec![review("maintainer", "APPROVED", &pull.head)];
    job.run().expect(0, CONSENTED);
    hosted.github.state().pull["base"]["ref"] = "release".into();
    job.run().expect(1, WAITING).says("another base branch");
}
