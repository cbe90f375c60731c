//! Reading through the API: as little as possible, and never a part taken for the whole.

use std::collections::BTreeSet;
use std::fs::{Permissions, set_permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use wiremock::ResponseTemplate;

use super::job::{Hosted, Pull};
use super::mock::{GitHub, TOKEN, refusal};
use super::{WIDER, denied};
use crate::support::{POLICY, flow};

const FAULT: &[&str] = &["error schema-ref-denied z/deep/a.flow.yaml:7"];

fn with_fault() -> (Hosted, Pull) {
    let hosted = Hosted::new(&[("docs/1.md", "1"), ("docs/2.md", "2"), ("docs/3.md", "3")]);
    let pull = hosted.propose(&[("z/deep/a.flow.yaml", &denied("a"))]);
    (hosted, pull)
}

#[test]
fn only_relevant_blobs_are_fetched_and_each_once() {
    let (hosted, pull) = with_fault();
    hosted.target_job(&pull).run().expect(1, FAULT);
    let fetched = Vec::from_iter(
        hosted
            .github
            .calls("GET git/blobs")
            .into_iter()
            .map(|(call, _)| call),
    );
    assert_eq!(
        (fetched.len(), BTreeSet::from_iter(&fetched).len()),
        (3, 3),
        "the policy and two flows"
    );
}

#[test]
fn blobs_that_the_clone_has_are_not_fetched() {
    let (hosted, pull) = with_fault();
    hosted
        .job("pull_request", &pull.merge, json!({}))
        .checkout(&pull.merge, 1)
        .run()
        .expect(1, FAULT);
    assert_eq!(hosted.github.calls("").len(), 1, "the base's tree");
    hosted
        .target_job(&pull)
        .checkout(&pull.tip, 1)
        .run()
        .expect(1, FAULT);
    assert_eq!(hosted.github.calls("GET git/blobs").len(), 1);
}

#[test]
fn an_oversized_blob_is_refused_unread_even_in_a_partial_clone() {
    let hosted = Hosted::new(&[(POLICY, "limits: {max_bytes: 1000}")]);
    let pull = hosted.propose(&[("big.flow.yaml", &flow("big", &"# padding\n".repeat(200)))]);
    let partial = hosted.job("pull_request", &pull.merge, json!({}));
    partial.fetch(&["--filter=blob:none", "--depth=2", &pull.merge]);
    for job in [hosted.target_job(&pull), partial] {
        job.run().expect(1, &["error parse-limit big.flow.yaml:1"]);
    }
    let id = hosted.origin.git(&["rev-parse", "change:big.flow.yaml"]);
    assert_eq!(hosted.github.calls(&format!("GET git/blobs/{id}")), []);
}

#[test]
fn an_irrelevant_change_passes_without_a_blob_unless_sarif_is_wanted() {
    let hosted = Hosted::new(&[("old.flow.yaml", &denied("old")), ("app.py", "")]);
    let pull = hosted.propose(&[("README.md", "Hello."), ("app.py", "print()")]);
    hosted
        .target_job(&pull)
        .input("comment", "true")
        .run()
        .expect(0, &[]);
    assert_eq!(hosted.github.calls("GET git/blobs"), []);
    assert_eq!(hosted.github.calls("POST"), []);
    let job = hosted.target_job(&pull).input("sarif-file", "out.sarif");
    job.run().expect(0, &[]);
    assert!(job.workspace.read("out.sarif").contains("old.flow.yaml"));
}

#[test]
fn a_script_that_a_hook_runs_is_relevant() {
    let hooks = r#"{"hooks": {"stop": [{"command": "sh tidy.sh"}]}}"#;
    let hosted = Hosted::new(&[(".cursor/hooks.json", hooks), ("tidy.sh", "true")]);
    let pull = hosted.propose(&[("tidy.sh", "id")]);
    let job = hosted.target_job(&pull);
    job.run().expect(1, &["error autorun-changed tidy.sh:1"]);
}

#[test]
fn the_lockfile_that_a_server_runs_from_is_relevant() {
    let config = r#"{"mcpServers": {"db": {"command": "uv", "args": ["run", "db"]}}}"#;
    let lockfile = |version| format!("[[package]]\nname = 'db'\nversion = '{version}'\n");
    let hosted = Hosted::new(&[(".mcp.json", config), ("uv.lock", &lockfile("1"))]);
    let pull = hosted.propose(&[("uv.lock", &lockfile("2"))]);
    let outcome = hosted.target_job(&pull).run();
    outcome.expect(1, &["error server-changed uv.lock:3"]);
}

#[test]
fn what_a_workflow_calls_or_hands_to_its_agent_is_relevant() {
    let action = "runs: {steps: [run: claude -p go --settings ci.json]}";
    for (path, text, rule) in [
        (
            "ci.json",
            r#"{"permissions": {"allow": ["Edit"]}}"#,
            "permission-widened",
        ),
        (
            "a/action.yml",
            &action.replace("go", "--add-dir /"),
            "agent-workflow-changed",
        ),
    ] {
        let workflow = (".github/workflows/a.yml", "jobs: {a: {steps: [uses: ./a]}}");
        let hosted = Hosted::new(&[workflow, ("a/action.yml", action), ("ci.json", "{}")]);
        let job = hosted.target_job(&hosted.propose(&[(path, text)]));
        job.run().expect(1, &[&format!("error {rule} {path}:1")]);
    }
}

#[test]
fn deleting_a_script_that_only_a_workflow_leads_to_is_relevant() {
    let guard = json!({"hooks": [{"type": "command", "command": "sh guard.sh"}]});
    let settings = json!({"hooks": {"PreToolUse": [guard]}}).to_string();
    let workflow = "jobs: {a: {steps: [run: claude -p go --settings ci.json]}}";
    let hosted = Hosted::new(&[
        (".github/workflows/a.yml", workflow),
        ("ci.json", &settings),
        ("guard.sh", "exit 2"),
    ]);
    hosted.origin.remove("guard.sh");
    let job = hosted.target_job(&hosted.propose(&[]));
    job.run().expect(1, &["error permission-widened ci.json:1"]);
}

#[test]
fn link_targets_and_added_modules_are_relevant() {
    let allowed = flow("b", "input_schema_ref: myapp.schemas:Model\n");
    for (path, text, status, expected) in [
        (
            "data/a.txt",
            &*denied("a"),
            1,
            "error schema-ref-denied data/a.txt:7",
        ),
        (
            "data/policy.txt",
            WIDER,
            1,
            "error policy-changed data/policy.txt:2",
        ),
        (
            "myapp/schemas.py",
            "",
            0,
            "warning schema-ref-unreviewed b.flow.yaml:7",
        ),
    ] {
        let files = [
            ("data/a.txt", &*flow("a", "")),
            ("data/policy.txt", super::ALLOWLIST),
            ("b.flow.yaml", &allowed),
        ];
        let hosted = Hosted::new(&files);
        hosted
            .origin
            .remove(POLICY)
            .link(POLICY, "../data/policy.txt")
            .link("a.flow.yaml", "data/a.txt")
            .commit();
        hosted.origin.git(&["branch", "-f", "main"]);
        let pull = hosted.propose(&[(path, text)]);
        hosted.target_job(&pull).run().expect(status, &[expected]);
    }
}

#[test]
fn code_beside_a_hook_and_a_guards_mode_are_relevant() {
    let hook = json!({"type": "command", "command": "hooks/guard.py"});
    let settings = json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}).to_string();
    let files = [
        (".claude/settings.json", &*settings),
        ("hooks/guard.py", ""),
    ];
    let hosted = Hosted::new(&files);
    let pull = hosted.propose(&[("hooks/json.py", "1")]);
    hosted
        .target_job(&pull)
        .run()
        .expect(1, &["error autorun-changed hooks/json.py:1"]);

    let hosted = Hosted::new(&files);
    let guard = hosted.origin.root().join("hooks/guard.py");
    set_permissions(&guard, Permissions::from_mode(0o755)).unwrap();
    hosted.origin.commit();
    hosted.origin.git(&["branch", "-f", "main"]);
    set_permissions(&guard, Permissions::from_mode(0o644)).unwrap();
    let pull = hosted.propose(&[("README.md", "Hello.")]);
    hosted
        .target_job(&pull)
        .run()
        .expect(1, &["error permission-widened .claude/settings.json:1"]);
}

#[test]
fn a_truncated_tree_is_listed_by_level_or_else_is_status_2() {
    let (hosted, pull) = with_fault();
    hosted.github.state().most_tree_entries = Some(4);
    hosted.target_job(&pull).run().expect(1, FAULT);
    hosted.github.state().most_tree_entries = Some(3);
    hosted.target_job(&pull).run().expect_refusal("truncated");
}

#[test]
fn a_short_rate_limit_or_a_passing_fault_is_waited_out() {
    let spent = refusal(403, "API rate limit exceeded").insert_header("x-ratelimit-remaining", "0");
    for reply in [
        refusal(429, "Too many requests").insert_header("retry-after", "1"),
        refusal(403, "You have exceeded a secondary rate limit").insert_header("retry-after", "0"),
        spent.insert_header("x-ratelimit-reset", "1"),
        refusal(502, "Bad Gateway"),
    ] {
        let (hosted, pull) = with_fault();
        hosted.github.fail("GET git/blobs", reply, 1);
        hosted.target_job(&pull).run().expect(1, FAULT);
    }
}

#[test]
fn an_incomplete_view_is_status_2() {
    let (hosted, pull) = with_fault();
    let ok = |body| ResponseTemplate::new(200).set_body_json(body);
    for (call, reply, cause) in [
        (
            "GET git/blobs",
            refusal(429, "Slow down").insert_header("retry-after", "3000"),
            "lifts in 3000 s",
        ),
        (
            "GET git/blobs",
            refusal(429, "Slow down").insert_header("retry-after", "0"),
            "429",
        ),
        (
            "GET git/trees",
            refusal(403, &format!("{TOKEN} is not allowed")),
            "contents: read",
        ),
        ("GET git/", refusal(404, "Not Found"), "404"),
        ("GET compare", refusal(500, "Server Error"), "500"),
        (
            "GET git/blobs",
            ok(json!({"content": "", "encoding": "base64"})),
            "sent 0 of its",
        ),
        ("GET git/trees", ok(json!({})), "cannot read GitHub's reply"),
        (
            "GET git/trees",
            ResponseTemplate::new(200).set_body_string("<html>"),
            "cannot read GitHub's reply",
        ),
    ] {
        hosted.github.state().faults.clear();
        hosted.github.fail(call, reply, usize::MAX);
        hosted.target_job(&pull).run().expect_refusal(cause);
    }
}

#[test]
fn the_token_follows_no_redirect_and_no_link() {
    let (hosted, pull) = with_fault();
    let other = GitHub::serving(hosted.origin.root().to_owned());
    let link = format!("<{}/comments?page=2>; rel=\"next\"", other.url());
    let first_page = ResponseTemplate::new(200)
        .set_body_json(json!([]))
        .insert_header("link", link);
    hosted.github.fail("GET issues/7/comments", first_page, 1);
    hosted.github.fail(
        "GET git/trees",
        ResponseTemplate::new(307).insert_header("location", other.url()),
        2,
    );
    hosted
        .target_job(&pull)
        .input("comment", "true")
        .run()
        .expect_refusal("307");
    assert_eq!(hosted.github.calls("GET issues/7/comments?page=2").len(), 1);
    assert_eq!(other.calls(""), []);
}
