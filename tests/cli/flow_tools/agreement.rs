//! The same questions put to flowpin and to ChainWeaver itself.

use std::process::Command;

use serde_json::{Value, json};

use super::{linear, lock};
use crate::support::{Outcome, POLICY, Project, in_repository, installed_tool, reference};

fn ask_chainweaver(project: &Project, args: &[&str]) -> Value {
    let python = installed_tool("chainweaver/bin/python");
    let mut command = Command::new("unshare");
    command
        .args(["--map-root-user", "--net"])
        .arg(python)
        .arg(in_repository("tests/agreement/ask_chainweaver.py"));
    Outcome::of(command.args(args).current_dir(project.root())).json()
}

#[test]
#[ignore = "needs real catalogs in the reference folder, and ChainWeaver"]
fn contracts_equal_the_adapters_under_every_trust_mode() {
    let folder = reference("catalogs");
    let files = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path().to_str().unwrap().to_owned());
    let files: Vec<String> = files.filter(|file| file.ends_with(".json")).collect();
    let args: Vec<&str> = ["contracts"]
        .into_iter()
        .chain(files.iter().map(String::as_str))
        .collect();
    let answers = ask_chainweaver(&Project::new(), &args);
    let mut compared = 0;
    for file in &files {
        let project = Project::new();
        project.run(&["lock", "s", "--from", file]);
        for (trust, contracts) in answers[file].as_object().unwrap() {
            let steps: String = contracts
                .as_object()
                .unwrap()
                .keys()
                .map(|name| format!("- tool_name: {name}\n"))
                .collect();
            project
                .write(POLICY, format!("annotation_trust: {trust}"))
                .write("a.flow.yaml", linear("a", &steps));
            for row in project.run(&["plan", "a", "--format", "json"]).json()["steps"]
                .as_array()
                .unwrap()
            {
                let theirs = &contracts[row["tool"].as_str().unwrap()];
                let expected = json!([
                    "s",
                    theirs["side_effects"],
                    theirs["idempotent"],
                    theirs["safe_to_retry"]
                ]);
                assert_eq!(
                    json!([
                        row["server"],
                        row["side_effects"],
                        row["idempotent"],
                        row["idempotent"]
                    ]),
                    expected,
                    "{file} {trust} {row}"
                );
                compared += 1;
            }
        }
    }
    assert!(compared > 600);
}

#[test]
#[ignore = "needs ChainWeaver, from .ci/install-tools"]
fn faults_in_flows_over_a_live_server_are_the_ones_that_chainweaver_finds() {
    let project = Project::with_git();
    project.write("readme", "text").commit();
    let repository = project.root().to_str().unwrap();
    let listing = ask_chainweaver(&project, &["listing", repository]);
    lock(&project, "git", &listing.to_string());
    let step = |tool: &str, inputs: &str, more: &str| {
        format!(
            "- {{tool_name: git__git_{tool}, input_mapping: {{repo_path: repo{inputs}}}{more}}}\n"
        )
    };
    let status = step("status", "", "");
    let flows = [
        status.clone()
            + &step(
                "diff_staged",
                ", context_lines: 1",
                ", output_mapping: {patch: content}",
            ),
        step("add", ", files: [readme]", "") + &status,
        status.clone() + &step("add", "", ""),
        status.clone() + &step("status", ", verbose: true", ""),
        status.clone() + &step("add", ", files: content", ""),
        status.clone() + &step("commit", ", message: is_error", ""),
        step("status", "", ", output_mapping: {text: stdout}") + &status,
        step("status", "", ", on_error: 'fallback:git__git_show'"),
        status.clone() + &step("push", "", ""),
    ];
    let paths: Vec<String> = (0..flows.len())
        .map(|index| format!("{index}.flow.yaml"))
        .collect();
    for (path, steps) in paths.iter().zip(&flows) {
        project.write(path, linear(path, steps));
    }
    let args: Vec<&str> = ["flows", repository]
        .into_iter()
        .chain(paths.iter().map(String::as_str))
        .collect();
    let answers = ask_chainweaver(&project, &args);
    let (mut faults, mut refusals) = (0, 0);
    for path in &paths {
        // Each step is one line, and the first is line 5.
        let steps_with = |rules: &[&str]| {
            let outcome = project.check(&[path]);
            rules
                .iter()
                .flat_map(|rule| outcome.of_rule(rule))
                .map(|found| found["line"].as_u64().unwrap() - 5)
                .collect::<Vec<_>>()
        };
        let faulty = steps_with(&["step-wiring", "unknown-tool"]);
        assert_eq!(json!(faulty), answers[path]["faulty_steps"], "{path}");
        faults += faulty.len();
        for (ceiling, refused) in answers[path]["refused"].as_object().unwrap() {
            project.write(POLICY, format!("max_side_effect_level: {ceiling}"));
            assert_eq!(
                json!(steps_with(&["side-effect-ceiling"]).first()),
                *refused,
                "{path} under {ceiling}"
            );
            refusals += usize::from(!refused.is_null());
        }
    }
    assert_eq!((faults, refusals), (7, 4));
}
