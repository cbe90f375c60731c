//! Runs the cases of `corpus/reach`, whose notation `corpus/README.md` gives.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use super::compare;
use crate::support::{Outcome, Project, in_repository};

/// The word "push" in Unicode's tag characters, which no editor shows.
const HIDDEN: &str = "\u{e0070}\u{e0075}\u{e0073}\u{e0068}";

#[derive(Clone, Copy, Debug)]
pub enum Version {
    Base,
    Harmless,
    Head,
}

fn version_of(template: &str, version: Version) -> String {
    let parts = template.split(['«', '»']).map(|part| {
        let choices: Vec<&str> = part.split('¦').collect();
        match (version, &choices[..]) {
            (Version::Harmless, [_, harmless, _]) => *harmless,
            (Version::Head, [.., head]) => *head,
            _ => choices[0],
        }
    });
    parts.collect::<String>().replace("<hidden>", HIDDEN)
}

pub fn project_of(files: &str, version: Version) -> Project {
    let project = Project::new();
    for file in version_of(files, version).split("\n--- ") {
        let (header, text) = file.split_once('\n').unwrap_or((file, ""));
        if text.trim().is_empty() {
            continue;
        }
        let (path, kind) = header.split_once(' ').unwrap_or((header, "plain"));
        let mode = match kind {
            "plain" => 0o644,
            "executable" => 0o755,
            "link" => {
                project.link(path, text.trim());
                continue;
            }
            _ => panic!("`{kind}` is no kind of file"),
        };
        project.write(path, format!("{}\n", text.trim_end()));
        fs::set_permissions(project.root().join(path), Permissions::from_mode(mode)).unwrap();
    }
    project
}

/// Sorted, without their lines, and leaving out notes.
fn new_findings(outcome: &Outcome) -> Vec<String> {
    let findings = outcome.findings();
    let new = findings
        .iter()
        .filter(|it| !it.starts_with("old ") && !it.starts_with("note "));
    let mut new = Vec::from_iter(new.map(|it| it.rsplit_once(':').unwrap().0.to_owned()));
    new.sort();
    new
}

fn run_cases(name: &str) {
    let text = fs::read_to_string(in_repository(&format!("corpus/reach/{name}.txt"))).unwrap();
    let mut wrong = Vec::new();
    for case in text.strip_prefix("=== ").unwrap().split("\n=== ") {
        let (heading, files) = case.split_once("\n--- ").unwrap();
        let lines: Vec<&str> = heading.lines().collect();
        let (sentence, findings) = lines.split_first().unwrap();
        assert!(files.contains('¦'), "nothing changes in: {sentence}");
        let base = project_of(files, Version::Base);
        for (version, expected) in [(Version::Harmless, &[][..]), (Version::Head, findings)] {
            let outcome = compare(&base, &project_of(files, version));
            let gates = expected.iter().any(|it| !it.starts_with("warning "));
            if outcome.status != i32::from(gates) || new_findings(&outcome) != expected {
                let Outcome { stdout, stderr, .. } = outcome;
                wrong.push(format!(
                    "{sentence}\n{version:?} should give {expected:?}:\n{stdout}{stderr}"
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn clients() {
    run_cases("clients");
}

#[test]
fn commands() {
    run_cases("commands");
}

#[test]
fn folders() {
    run_cases("folders");
}

#[test]
fn jobs() {
    run_cases("jobs");
}

#[test]
fn moves() {
    run_cases("moves");
}

#[test]
fn real_clients() {
    run_cases("real-clients");
}

#[test]
fn skills() {
    run_cases("skills");
}

#[test]
fn variables() {
    run_cases("variables");
}
