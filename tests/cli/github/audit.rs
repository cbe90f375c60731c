//! `flowpin log` with a token: the pull request, and who had consented when it was merged.

use serde_json::{Value, json};

use super::consent::{at, event, review, set_author, timestamp};
use super::job::Hosted;
use super::mock::{NO_COMMIT, REPOSITORY, TOKEN, activity, refusal};
use crate::support::{Outcome, POLICY, flowpin};

const SETTINGS: &str = ".claude/settings.json";
const HOOK: &str =
    r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "make tidy"}]}]}}"#;
const SERVER: &str = r#"{"mcpServers": {"web": {"type": "http", "url": "https://a.example/mcp"}}}"#;

/// The pull request 7 added a hook, and was squashed into `main` at noon. Returns its head.
fn merged(policy: &str) -> (Hosted, String) {
    let hosted = Hosted::new(&[(POLICY, policy)]);
    let pull = hosted.propose(&[(SETTINGS, HOOK)]);
    let squash = hosted.commit_on("main", &[(SETTINGS, HOOK)]);
    associate(&hosted, &squash);
    (hosted, pull.head)
}

fn associate(hosted: &Hosted, commit: &str) {
    let pull = |number: u64, merged_at: Value| {
        let pull = json!({"number": number, "merged_at": merged_at, "merge_commit_sha": commit, "base": {"ref": "main"}});
        (commit.to_owned(), pull)
    };
    let both = [pull(6, Value::Null), pull(7, timestamp("12:00").into())];
    hosted.github.state().associated_pulls.extend(both);
}

/// The log of all but the first commit.
fn log_with(hosted: &Hosted, format: &str, variables: &[(&str, &str)]) -> Outcome {
    let first = hosted.origin.git(&["rev-list", "--max-parents=0", "main"]);
    let mut command = flowpin(hosted.origin.root());
    command.args(["log", "--format", format, "--since", &first]);
    command.env("GITHUB_API_URL", hosted.github.url());
    let outcome = Outcome::of(command.envs(variables.iter().copied()));
    assert!(!format!("{outcome:?}").contains(TOKEN));
    outcome
}

fn log(hosted: &Hosted, format: &str) -> Outcome {
    let variables = [("GITHUB_TOKEN", TOKEN), ("GITHUB_REPOSITORY", REPOSITORY)];
    log_with(hosted, format, &variables)
}

fn newest(hosted: &Hosted) -> Value {
    log(hosted, "json").json()["commits"][0].clone()
}

#[test]
fn it_names_the_pull_request_and_who_consented_and_marks_what_nobody_did() {
    let (hosted, head) = merged("");
    hosted.github.state().reviews = vec![at(review("maintainer", "APPROVED", &head), "11:00")];
    let pushed = hosted.commit_on("main", &[(".mcp.json", SERVER)]);
    hosted.commit_on("main", &[(SETTINGS, "{}")]);
    let outcome = log(&hosted, "json");
    let commits = &outcome.json()["commits"];
    let field = |name: &str| json!([0, 1, 2].map(|index| &commits[index][name]));
    assert_eq!(
        field("consent_status"),
        json!(["not needed", "nobody", "given"])
    );
    assert_eq!(field("pull_request"), json!([null, null, 7]));
    let consent = json!({"by": "maintainer", "channel": "review", "commit": head, "time": timestamp("11:00")});
    assert_eq!((&commits[2]["consent"], outcome.status), (&consent, 0));

    let table = log(&hosted, "table").stdout;
    let row = |text: &str| table.lines().find(|row| row.contains(text)).unwrap();
    assert!(row(&pushed).contains(" nobody "), "{table}");
    assert!(row("#7").contains("maintainer (review)"), "{table}");
}

#[test]
fn only_what_happened_before_the_merge_counts() {
    let (hosted, head) = merged("");
    let by = |login, state, time| at(review(login, state, &head), time);
    hosted.github.state().reviews = vec![by("maintainer", "APPROVED", "12:01")];
    assert_eq!(newest(&hosted)["consent_status"], "nobody");

    hosted.github.state().reviews = vec![
        by("maintainer", "APPROVED", "11:00"),
        by("maintainer-2", "CHANGES_REQUESTED", "13:00"),
    ];
    hosted.github.state().timeline = vec![event("base_ref_force_pushed", "maintainer", "14:00")];
    assert_eq!(newest(&hosted)["consent"]["by"], "maintainer");
}

#[test]
fn an_authors_pushes_count_though_the_branch_was_deleted_and_its_name_used_again() {
    let (hosted, head) = merged("");
    set_author(&hosted, "maintainer", json!({"full_name": REPOSITORY}));
    hosted.github.state().activity[0]["timestamp"] = timestamp("09:00").into();
    for (kind, time) in [("branch_deletion", "12:00"), ("branch_creation", "15:00")] {
        let mut later = activity("change", kind, "maintainer-2", [&head, &head]);
        later["timestamp"] = timestamp(time).into();
        hosted.github.state().activity.push(later);
    }
    let consent = json!({"by": "maintainer", "channel": "author", "commit": head, "time": timestamp("09:00")});
    assert_eq!(newest(&hosted)["consent"], consent);
}

#[test]
fn each_commit_is_held_to_the_terms_of_its_own_day() {
    for terms in ["second_person: [autorun-changed]", "people: [maintainer-2]"] {
        let (hosted, _) = merged(&format!("consent: {{{terms}}}"));
        set_author(&hosted, "maintainer", json!({"full_name": REPOSITORY}));
        hosted.commit_on("main", &[(POLICY, "")]);
        let entry = &log(&hosted, "json").json()["commits"][1];
        assert_eq!(entry["pull_request"], 7);
        assert_eq!(entry["consent_status"], "nobody");
    }
}

#[test]
fn a_push_is_consent_for_the_commits_that_it_brought() {
    let hosted = Hosted::new(&[(POLICY, "consent: {channels: [push]}")]);
    let start = hosted.origin.git(&["rev-parse", "main"]);
    let unlisted = hosted.commit_on("main", &[(".mcp.json", SERVER)]);
    hosted.commit_on("main", &[(SETTINGS, HOOK)]);
    let pushed = hosted.commit_on("main", &[("a.txt", "")]);
    let last = hosted.commit_on("main", &[(".cursor/mcp.json", SERVER)]);
    hosted.github.state().activity = vec![
        activity("side", "push", "other", [&start, &unlisted]),
        activity("main", "push", "maintainer", [&unlisted, &pushed]),
        activity("main", "push", "deploy[bot]", [&pushed, &last]),
    ];
    let commits = &log(&hosted, "json").json()["commits"];
    let statuses = [0, 1, 2].map(|index| &commits[index]["consent_status"]);
    assert_eq!(statuses, ["nobody", "given", "nobody"]);
    assert_eq!(commits[1]["consent"]["by"], "maintainer");
    assert_eq!(hosted.github.calls("GET activity").len(), 1);
}

#[test]
fn pushing_a_merge_of_ones_own_does_not_borrow_the_approval() {
    let (hosted, head) = merged("");
    hosted.github.state().reviews = vec![review("maintainer", "APPROVED", &head)];
    let [before, after] = ["main^", "main"].map(|name| hosted.origin.git(&["rev-parse", name]));
    let entry_after = |kind, before: &str| {
        hosted.github.state().activity = vec![activity("main", kind, "other", [before, &after])];
        newest(&hosted)
    };
    assert_eq!(entry_after("pr_merge", &before)["consent_status"], "given");
    assert_eq!(
        entry_after("branch_creation", NO_COMMIT)["consent_status"],
        "given"
    );
    let pushed = entry_after("push", &before);
    assert_eq!(pushed["consent_status"], "nobody");
    assert!(
        pushed["consent_message"]
            .to_string()
            .contains("`other` pushed it")
    );
}

#[test]
fn a_failed_lookup_is_neither_consent_nor_its_lack() {
    for (call, status, expected) in [
        ("GET commits/", 404, "unknown"),
        ("GET commits/", 401, "unknown"),
        ("GET pulls/7/reviews", 403, "unknown"),
        // The commit was never pushed.
        ("GET commits/", 422, "nobody"),
    ] {
        let (hosted, _) = merged("");
        hosted.github.fail(call, refusal(status, "No"), 99);
        let outcome = log(&hosted, "json");
        let entry = &outcome.json()["commits"][0];
        assert_eq!(entry["consent_status"], expected, "{call} {status}");
        assert_eq!(entry["grants"][0]["kind"], "autorun");
        if expected == "unknown" {
            outcome.expect_refusal(&format!("about {}", entry["commit"].as_str().unwrap()));
        }
    }
}

#[test]
fn the_repository_is_its_origin_if_that_is_on_this_github() {
    let (hosted, _) = merged("");
    let token = ("GH_TOKEN", TOKEN);
    let pull_request = |origin: &str, variables: &[(&str, &str)]| {
        hosted.origin.git(&["config", "remote.origin.url", origin]);
        log_with(&hosted, "json", variables).json()["commits"][0]["pull_request"].clone()
    };
    assert!(pull_request("https://git.example/acme/agents", &[token]).is_null());
    assert!(pull_request("https://127.0.0.1/acme/agents", &[]).is_null());
    assert_eq!(hosted.github.calls(""), []);
    assert_eq!(pull_request("git@127.0.0.1:acme/agents.git", &[token]), 7);
    let in_workflow = [
        token,
        ("GITHUB_ACTIONS", "true"),
        ("GITHUB_REPOSITORY", "acme/audits"),
    ];
    assert_eq!(
        pull_request("https://127.0.0.1/acme/agents/", &in_workflow),
        7
    );
}
