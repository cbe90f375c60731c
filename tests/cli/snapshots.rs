//! What the binary prints for every project of the corpus. Review a difference with
//! `cargo insta review`, or accept them all with `INSTA_UPDATE=always cargo test snapshots`.

use std::path::Path;

use crate::corpus::folders_in;
use crate::rule_examples::run_example;
use crate::support::{Outcome, Project, flowpin, in_repository};

fn transcript(outcome: &Outcome) -> String {
    let Outcome {
        status,
        stdout,
        stderr,
    } = outcome;
    format!("status {status}\n{stdout}{stderr}")
}

fn name_of(folder: &Path) -> &str {
    folder.file_name().unwrap().to_str().unwrap()
}

#[test]
fn each_rules_example() {
    for example in folders_in(&in_repository("corpus/rules")) {
        let rule = name_of(&example);
        let runs = [("fail", "human"), ("fail", "json"), ("pass", "human")];
        let mut text = String::new();
        for (side, format) in runs {
            let outcome = run_example(rule, side, format);
            text += &format!("## {side}, {format}\n{}\n", transcript(&outcome));
        }
        insta::assert_snapshot!(format!("rule-{rule}"), text);
    }
}

#[test]
fn each_hostile_project() {
    for group in folders_in(&in_repository("corpus/hostile")) {
        let mut text = String::new();
        for case in folders_in(&group) {
            let project = Project::new();
            for (path, bytes) in crate::corpus::files_in(&case) {
                project.write(&path, bytes);
            }
            let outcome = project.run(&["check"]);
            text += &format!("## {}\n{}\n", name_of(&case), transcript(&outcome));
        }
        insta::assert_snapshot!(format!("hostile-{}", name_of(&group)), text);
    }
}

#[test]
fn the_demo_in_every_format() {
    for format in ["human", "json", "github", "sarif", "markdown"] {
        let outcome = Outcome::of(
            flowpin(&in_repository("corpus/demo"))
                .args(["check", "head", "--base-dir", "base"])
                .args(["--format", format]),
        );
        // The version changes with each release, and SARIF's paths with where the project lies.
        let text = transcript(&outcome)
            .replace(env!("CARGO_PKG_VERSION"), "VERSION")
            .replace("corpus/demo/head/", "");
        insta::assert_snapshot!(format!("demo-{format}"), text);
    }
}
