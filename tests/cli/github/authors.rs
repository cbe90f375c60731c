//! The channel `author`: who pushed, consent in words, and pull requests that an agent opens.

use serde_json::{Value, json};

use super::consent::{CONSENTED, WAITING, at, event, review, set_author, timestamp, widening};
use super::job::{Hosted, Pull};
use super::mock::{NO_COMMIT, REPOSITORY, activity, refusal, user};

const AGENT: &str = "coder[bot]";

fn opened_by(login: &str, settings: &str) -> (Hosted, Pull) {
    let (hosted, pull) = widening(settings);
    set_author(&hosted, login, json!({"full_name": REPOSITORY}));
    (hosted, pull)
}

/// The branch's activity from each kind and actor, oldest first. It ends at `head`.
fn history(steps: &[(&str, &str)], head: &str) -> Vec<Value> {
    let mut before = NO_COMMIT.to_owned();
    let mut entries = Vec::new();
    for (index, (kind, login)) in steps.iter().enumerate() {
        let after = match *kind {
            "branch_deletion" => NO_COMMIT.to_owned(),
            _ if index + 1 == steps.len() => head.to_owned(),
            _ => format!("{:040x}", index + 1),
        };
        entries.push(activity("change", kind, login, [&before, &after]));
        before = after;
    }
    entries
}

fn assigned(actor: &str, assignee: &str) -> Value {
    let mut entry = event("assigned", actor, "09:00");
    entry["assignee"] = user(assignee);
    entry
}

fn saying(text: &str, login: &str, commit: &str) -> Value {
    let mut comment = at(review(login, "COMMENTED", commit), "10:00");
    comment["body"] = text.into();
    comment
}

#[test]
fn the_author_consents_by_making_every_push() {
    let (hosted, pull) = opened_by("maintainer", "");
    let job = hosted.pull_job(&pull);
    let (made, pushed) = (("branch_creation", "maintainer"), ("push", "maintainer"));
    let long = |second| [vec![made, second], vec![pushed; 150]].concat();
    for (steps, why) in [
        (vec![made, ("push", AGENT)], "`coder[bot]` pushed to it"),
        (vec![made, ("push", AGENT), pushed], "`coder[bot]` pushed"),
        (
            vec![("branch_creation", AGENT), pushed],
            "`coder[bot]` pushed",
        ),
        (
            vec![made, ("force_push", "maintainer-2")],
            "`maintainer-2` pushed",
        ),
        (vec![made, ("pr_merge", "maintainer")], "was merged into it"),
        (long(("push", AGENT)), "`coder[bot]` pushed"),
    ] {
        hosted.github.state().activity = history(&steps, &pull.head);
        job.run()
            .expect(1, WAITING)
            .says(why)
            .says("`/flowpin consent`");
    }
    let elsewhere = activity("other", "push", AGENT, [&pull.tip, &pull.merge]);
    for steps in [
        vec![made, pushed, ("force_push", "Maintainer")],
        vec![("branch_creation", AGENT), ("branch_deletion", AGENT), made],
        long(pushed),
    ] {
        hosted.github.state().activity = history(&steps, &pull.head);
        hosted.github.state().activity.push(elsewhere.clone());
        job.run().expect(0, CONSENTED).says("(channel: author)");
    }
}

#[test]
fn a_list_of_pushes_with_anything_missing_is_not_consent() {
    let (hosted, pull) = opened_by("maintainer", "");
    let job = hosted.pull_job(&pull);
    let steps = ["branch_creation", "push", "push"].map(|kind| (kind, "maintainer"));
    let whole = history(&steps, &pull.head);
    for missing in [0..1, 1..2, 2..3, 0..3] {
        hosted.github.state().activity = whole.clone();
        hosted.github.state().activity.drain(missing);
        job.run()
            .expect(1, WAITING)
            .says("does not list every push");
    }
    hosted.github.state().activity = whole;
    job.run().expect(0, CONSENTED);
    hosted.github.state().activity[1]["actor"] = Value::Null;
    job.run().expect(1, WAITING).says("an unknown account");
}

#[test]
fn a_list_may_start_anywhere_before_the_change_does() {
    let (hosted, first) = opened_by("maintainer", "");
    let pull = hosted.propose(&[("README.md", "More.")]);
    set_author(&hosted, "maintainer", json!({"full_name": REPOSITORY}));
    let job = hosted.pull_job(&pull);
    for (before, status, expected) in [
        (NO_COMMIT, 0, CONSENTED),
        (&pull.tip, 0, CONSENTED),
        (&first.head, 1, WAITING),
    ] {
        let push = activity("change", "push", "maintainer", [before, &pull.head]);
        hosted.github.state().activity = vec![push];
        job.run().expect(status, expected);
    }
}

#[test]
fn the_list_of_pushes_is_read_only_as_far_as_it_matters() {
    let (hosted, pull) = opened_by("maintainer", "");
    let job = hosted.pull_job(&pull);
    let (made, pushed) = (("branch_creation", "maintainer"), ("push", "maintainer"));
    for (steps, status, expected, most_requests) in [
        // One full page, which has no link to another.
        ([vec![made], vec![pushed; 99]], 0, CONSENTED, 2),
        ([vec![made], vec![("push", AGENT); 500]], 1, WAITING, 1),
    ] {
        hosted.github.state().activity = history(&steps.concat(), &pull.head);
        hosted.github.state().calls.clear();
        job.run().expect(status, expected);
        assert!(hosted.github.calls("GET activity").len() <= most_requests);
    }
}

#[test]
fn a_restored_branch_keeps_its_pushes() {
    let (hosted, pull) = opened_by("maintainer", "");
    let job = hosted.pull_job(&pull);
    for (first, status, expected) in [(AGENT, 1, WAITING), ("maintainer", 0, CONSENTED)] {
        hosted.github.state().activity = vec![
            activity("change", "branch_creation", first, [NO_COMMIT, &pull.head]),
            activity("change", "branch_deletion", first, [&pull.head, NO_COMMIT]),
            activity(
                "change",
                "branch_creation",
                "maintainer",
                [NO_COMMIT, &pull.head],
            ),
        ];
        job.run().expect(status, expected);
    }
}

#[test]
fn a_base_that_someone_else_chose_is_not_the_authors() {
    let (hosted, pull) = opened_by("maintainer", "");
    let job = hosted.pull_job(&pull);
    for (login, status, expected) in [(AGENT, 1, WAITING), ("maintainer", 0, CONSENTED)] {
        for name in ["base_ref_changed", "base_ref_force_pushed"] {
            hosted.github.state().timeline = vec![event(name, login, "11:00")];
            job.run().expect(status, expected);
        }
    }
}

#[test]
fn after_anothers_push_the_author_consents_in_words() {
    let (hosted, pull) = opened_by("maintainer", "");
    let steps = [("branch_creation", "maintainer"), ("push", AGENT)];
    hosted.github.state().activity = history(&steps, &pull.head);
    let job = hosted.pull_job(&pull);
    let words = || saying(" /flowpin consent\r\n", "maintainer", &pull.head);
    let in_state = |state: &str| {
        let mut review = words();
        review["state"] = state.into();
        review
    };
    for (review, why) in [
        (
            saying("/flowpin consent", "maintainer", &pull.tip),
            "is of another commit",
        ),
        (
            saying("/flowpin consent", "maintainer-2", &pull.head),
            "is not the author's",
        ),
        (
            saying("/flowpin consent", AGENT, &pull.head),
            "is not the author's",
        ),
        (
            saying("> /flowpin consent", "maintainer", &pull.head),
            "pushed to it",
        ),
        (
            saying("/flowpin consent? No.", "maintainer", &pull.head),
            "pushed to it",
        ),
        (in_state("PENDING"), "pushed to it"),
        (in_state("DISMISSED"), "was dismissed"),
    ] {
        hosted.github.state().reviews = vec![review];
        job.run().expect(1, WAITING).says(why);
    }

    hosted.github.state().reviews = vec![words(), saying("Thanks.", "maintainer", &pull.head)];
    let updated = |time| json!({"event": "reviewed", "id": 1, "updated_at": timestamp(time)});
    for (entry, why) in [
        (event("head_ref_force_pushed", AGENT, "11:00"), "lapsed"),
        (updated("11:00"), "was edited afterwards"),
    ] {
        hosted.github.state().timeline = vec![entry];
        job.run().expect(1, WAITING).says(why);
    }
    hosted.github.state().timeline = vec![updated("10:00")];
    // A lone maintainer is not stuck even where the list of pushes cannot be read.
    hosted
        .github
        .fail("GET activity", refusal(404, "Not Found"), usize::MAX);
    job.run()
        .expect(0, CONSENTED)
        .says("`maintainer` consented")
        .says("(channel: author)");
}

#[test]
fn words_need_write_access_and_the_open_channel_but_no_branch_here() {
    for (login, settings, status, expected) in [
        ("maintainer", "", 0, CONSENTED),
        ("reader", "", 1, WAITING),
        ("maintainer", "consent: {channels: [review]}\n", 1, WAITING),
    ] {
        let (hosted, pull) = widening(settings);
        set_author(&hosted, login, json!({"full_name": "a/fork"}));
        hosted.github.state().reviews = vec![saying("/flowpin consent", login, &pull.head)];
        hosted.pull_job(&pull).run().expect(status, expected);
    }
}

#[test]
fn whoever_asked_a_coding_agent_is_the_author() {
    let (hosted, pull) = opened_by(AGENT, "");
    let job = hosted.pull_job(&pull);
    let started = |login| event("copilot_work_started", login, "09:00");
    for (timeline, assignees) in [
        (vec![started("maintainer"), started("maintainer-2")], vec![]),
        (vec![assigned(AGENT, "maintainer")], vec![]),
        (vec![assigned("maintainer", AGENT)], vec![]),
        (vec![], vec![user(AGENT), user("maintainer")]),
        (vec![assigned(AGENT, AGENT)], vec![user("maintainer")]),
        // The second maintainer took the pull request on, in order to review it.
        (
            vec![
                assigned(AGENT, "maintainer"),
                assigned("maintainer-2", "maintainer-2"),
            ],
            vec![user("maintainer"), user("maintainer-2")],
        ),
    ] {
        hosted.github.state().timeline = timeline;
        hosted.github.state().pull["assignees"] = assignees.into();
        hosted.github.state().reviews = vec![review("maintainer", "APPROVED", &pull.head)];
        job.run()
            .expect(1, WAITING)
            .says("the agent opened this for them");
        hosted.github.state().reviews = vec![review("maintainer-2", "APPROVED", &pull.head)];
        job.run().expect(0, CONSENTED).says("(channel: review)");
        hosted.github.state().reviews = vec![saying("/flowpin consent", "maintainer", &pull.head)];
        job.run().expect(0, CONSENTED).says("(channel: author)");
    }
}

#[test]
fn an_assignee_stays_an_author_when_the_timeline_names_another() {
    let (hosted, pull) = opened_by(AGENT, "");
    let job = hosted.pull_job(&pull);
    let other = || assigned(AGENT, "maintainer-2");
    let asks_for_review = || event("copilot_work_started", "maintainer-2", "09:00");
    hosted.github.state().pull["assignees"] = json!([user("maintainer")]);
    hosted.github.state().reviews = vec![review("maintainer", "APPROVED", &pull.head)];
    for (timeline, status, expected) in [
        (vec![other()], 1, WAITING),
        (vec![asks_for_review()], 1, WAITING),
        (
            vec![assigned("maintainer", "maintainer"), asks_for_review()],
            1,
            WAITING,
        ),
        (
            vec![assigned("github-actions[bot]", "maintainer"), other()],
            1,
            WAITING,
        ),
        (
            vec![other(), assigned("maintainer-2", "maintainer")],
            0,
            CONSENTED,
        ),
    ] {
        hosted.github.state().timeline = timeline;
        job.run().expect(status, expected);
    }
}

#[test]
fn the_assignee_of_a_persons_or_an_update_bots_pull_request_is_a_reviewer() {
    for opener in ["reader", "dependabot[bot]", "renovate[bot]"] {
        let (hosted, pull) = opened_by(opener, "");
        hosted.github.state().pull["assignees"] = json!([user("maintainer")]);
        // Asking Copilot for a review leaves this entry too.
        hosted.github.state().timeline = vec![event("copilot_work_started", "maintainer", "09:00")];
        hosted.github.state().reviews = vec![review("maintainer", "APPROVED", &pull.head)];
        hosted.pull_job(&pull).run().expect(0, CONSENTED);
    }
}

#[test]
fn a_pull_request_by_a_deleted_account_can_be_approved() {
    let (hosted, pull) = widening("");
    hosted.github.state().pull["user"] = Value::Null;
    let job = hosted.pull_job(&pull);
    job.run().expect(1, WAITING);
    hosted.github.state().reviews = vec![review("maintainer", "APPROVED", &pull.head)];
    job.run().expect(0, CONSENTED).says("(channel: review)");
}
