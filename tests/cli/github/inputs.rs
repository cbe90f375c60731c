//! The action's inputs and outputs.

use serde_json::{Value, json};

use super::job::Hosted;
use super::{ALLOWLIST, WIDER, denied};
use crate::support::{Outcome, Project, in_repository};

#[test]
fn inputs_narrow_loosen_or_redirect_the_check() {
    let hosted = Hosted::new(&[("ci/wide.yml", WIDER)]);
    let pull = hosted.propose(&[
        ("a b/a.flow.yaml", &denied("a")),
        ("c/c.flow.yaml", &denied("c")),
    ]);
    let job = || hosted.pull_job(&pull);
    let both = [
        "error schema-ref-denied a b/a.flow.yaml:7",
        "error schema-ref-denied c/c.flow.yaml:7",
    ];
    job()
        .input("path", "./a b/\n\n flows\n")
        .run()
        .expect(1, &both[..1]);
    job()
        .input("schema-ref-allow", "x, y\nother z")
        .run()
        .expect(0, &[]);
    job().input("config", "./ci/wide.yml").run().expect(0, &[]);
    job().input("fail-on", "never").run().expect(0, &both);
    let job = job().input("sarif-file", "out/report.sarif");
    assert!(job.run().outputs.contains("sarif-file=out/report.sarif\n"));
    let sarif: Value = serde_json::from_str(&job.workspace.read("out/report.sarif")).unwrap();
    assert_eq!(sarif["runs"][0]["automationDetails"]["id"], "flowpin/");
}

#[test]
fn every_declared_input_may_be_empty_and_every_declared_output_is_set() {
    let hosted = Hosted::new(&[]);
    let manifest = std::fs::read_to_string(in_repository("action.yml")).unwrap();
    let names = |section: &str| {
        let lines = manifest.lines().skip_while(|line| *line != section).skip(1);
        let lines = lines.take_while(|line| !line.is_empty());
        Vec::from_iter(
            lines
                .filter_map(|line| line.strip_suffix(':'))
                .map(str::trim),
        )
    };
    let job = hosted.pull_job(&hosted.propose(&[]));
    let run = names("inputs:")
        .into_iter()
        .fold(job, |job, name| job.input(name, ""))
        .run();
    let set = run
        .expect(0, &[])
        .outputs
        .lines()
        .map(|line| line.split('=').next().unwrap());
    assert_eq!(Vec::from_iter(set), names("outputs:"));
}

#[test]
fn a_bad_input_is_status_2() {
    let hosted = Hosted::new(&[]);
    let pull = hosted.propose(&[]);
    for (name, value, cause) in [
        (
            "mode",
            "chek",
            "`check`, `drift`, `probe`, `report` or `install`",
        ),
        ("fail-on", "x\n::error::y", "the input `fail-on`"),
        ("comment", "maybe", "`true` or `false`"),
        ("timeout", "-1", "a number of seconds"),
        ("servers", "--allow-stdio", "no server's name"),
        ("path", "flws", "in neither revision"),
        ("path", "../elsewhere", "outside the repository"),
        ("config", "absent.yml", "cannot read the policy"),
    ] {
        let run = hosted.pull_job(&pull).input(name, value).run();
        run.expect_refusal(cause);
        assert!(!run.log.contains("\n::error::y"));
    }
}

#[test]
fn the_base_says_where_the_root_is() {
    let hosted = Hosted::new(&[
        ("wide/.github/flowpin.yml", WIDER),
        ("tight/.github/flowpin.yml", ALLOWLIST),
    ]);
    let pull = hosted.propose(&[
        ("wide/flows/a.flow.yaml", &denied("a")),
        ("tight/b.flow.yaml", &denied("b")),
        ("flows/.github/flowpin.yml", WIDER),
        ("flows/c.flow.yaml", &denied("c")),
    ]);
    let run = |path| hosted.target_job(&pull).input("path", path).run();
    run("wide/flows").expect(0, &[]);
    run("tight").expect(1, &["error schema-ref-denied tight/b.flow.yaml:7"]);
    run("flows").expect(1, &["error schema-ref-denied flows/c.flow.yaml:7"]);
}

#[test]
fn a_path_that_the_change_turns_into_a_link_is_followed() {
    let hosted = Hosted::new(&[]);
    hosted.origin.git(&["mv", "flows", "elsewhere"]);
    hosted
        .origin
        .link("flows", "elsewhere")
        .link("away", "/etc");
    let pull = hosted.propose(&[("elsewhere/a.flow.yaml", &denied("a"))]);
    let run = |path| hosted.pull_job(&pull).input("path", path).run();
    run("flows").expect(1, &["error schema-ref-denied elsewhere/a.flow.yaml:7"]);
    run("away").expect_refusal("leads out of the repository");
}

#[test]
fn a_checkout_in_a_folder_of_the_workspace_is_found_through_path() {
    let hosted = Hosted::new(&[]);
    let pull = hosted.propose(&[("a.flow.yaml", &denied("a"))]);
    let job = hosted
        .job("pull_request", &pull.merge, json!({}))
        .input("token", "")
        .input("path", "repo");
    job.workspace.git(&[
        "clone",
        "-q",
        hosted.origin.root().to_str().unwrap(),
        "repo",
    ]);
    job.run()
        .expect(1, &["error schema-ref-denied a.flow.yaml:7"]);
}

#[test]
fn install_leaves_a_working_binary_in_the_runners_temp_folder() {
    let hosted = Hosted::new(&[]);
    let job = hosted
        .job("schedule", "", json!({}))
        .input("mode", "install");
    let binary = job.runner.root().join("temp/flowpin/flowpin");
    assert!(
        job.run()
            .expect(0, &[])
            .outputs
            .contains(&format!("binary={}\n", binary.display()))
    );
    assert!(
        Outcome::of(std::process::Command::new(binary).arg("--version"))
            .stdout
            .starts_with("flowpin ")
    );
}

#[test]
fn outside_the_container_commands_annotate_by_themselves() {
    let hosted = Hosted::new(&[]);
    let job = hosted.pull_job(&hosted.propose(&[("a.flow.yaml", &denied("a"))]));
    let run = job.run_command(&["check", "--base", "HEAD^1"]);
    assert!(
        run.says("::error file=a.flow.yaml,line=7")
            .summary
            .contains("schema-ref-denied")
    );
    let run = job.run_command(&["check", "--base", "nowhere", "--format", "json"]);
    run.annotates("error", "the base is missing");
    assert_eq!(run.outcome.stdout, "");
}

#[test]
fn install_fails_where_the_runners_temp_folder_is_not_mounted() {
    let hosted = Hosted::new(&[]);
    let job = hosted
        .job("schedule", "", json!({}))
        .input("mode", "install");
    let temp = job.runner.root().join("temp");
    std::fs::remove_dir(&temp).unwrap();
    job.run().expect_refusal("is not mounted");
    assert!(!temp.exists());
}

#[test]
fn the_sarif_output_starts_at_the_workspace_or_else_is_absolute() {
    let hosted = Hosted::new(&[]);
    let job = hosted.pull_job(&hosted.propose(&[]));
    let inside = job.workspace.root().join("out/a.sarif");
    let outside = job
        .runner
        .root()
        .canonicalize()
        .unwrap()
        .join("temp/a.sarif");
    let job = job.input("sarif-file", inside.to_str().unwrap());
    assert!(job.run().outputs.contains("sarif-file=out/a.sarif\n"));
    let job = job.input("sarif-file", outside.to_str().unwrap());
    let expected = format!("sarif-file={}\n", outside.display());
    assert!(job.run().outputs.contains(&expected) && outside.is_file());
}

#[test]
fn a_sha256_repository_is_named_as_the_cause() {
    let hosted = Hosted::new(&[]);
    let project = Project::new();
    project.git(&["init", "-q", "--object-format=sha256"]);
    let id = project.commit();
    let cause = "uses SHA-256 object ids";
    project.check(&["--base", "HEAD"]).expect_refusal(cause);
    hosted.github.state().pull = json!({"number": 7, "head": {"sha": id}, "base": {"sha": id}});
    for (event, payload) in [
        ("pull_request", json!({})),
        ("push", json!({"before": id, "after": id})),
        (
            "merge_group",
            json!({"merge_group": {"base_sha": id, "head_sha": id}}),
        ),
    ] {
        hosted.job(event, &id, payload).run().expect_refusal(cause);
    }
    let manual = hosted.job("workflow_dispatch", &id, json!({}));
    manual.input("base", "main").run().expect_refusal(cause);
}

#[test]
fn the_organisations_policy_comes_through_the_api_or_not_at_all() {
    const CALL: &str = "GET /repos/acme/.github/contents/ci/org.yml?ref=v1";
    const NAME: &str = "acme/.github/ci/org.yml@v1";
    let hosted = Hosted::new(&[(crate::support::POLICY, WIDER)]);
    // A file of that name in the change must not stand in for it.
    let pull = hosted.propose(&[("a.flow.yaml", &denied("a")), (NAME, WIDER)]);
    let job = || hosted.pull_job(&pull).input("org-policy", NAME);
    let serve = |file: Value| {
        let reply = wiremock::ResponseTemplate::new(200).set_body_json(file);
        hosted.github.fail(CALL, reply, 1);
    };
    let content = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, ALLOWLIST);
    serve(json!({"encoding": "base64", "content": content}));
    let denied = ["error schema-ref-denied a.flow.yaml:7"];
    assert!(job().run().expect(1, &denied).log.contains(NAME));

    serve(json!({"encoding": "none", "content": ""}));
    job().run().expect_refusal("over 1 MiB");
    job().run().expect_refusal("may not read that repository");
    let drift = job().input("mode", "drift");
    drift.run().expect_refusal("is for `mode: check`");
}
