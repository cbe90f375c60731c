//! Every case of `corpus/hostile`, through the binary in every format.

mod generated;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::reports::formats::check_in_every_format;
use crate::support::{POLICY, Project, in_repository};

/// The folders in `folder`, in order of name.
pub fn folders_in(folder: &Path) -> Vec<PathBuf> {
    let mut folders = Vec::from_iter(
        fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path()),
    );
    folders.retain(|path| path.is_dir());
    folders.sort();
    folders
}

/// Each file under `root`, by its path from there.
pub fn files_in(root: &Path) -> Vec<(String, Vec<u8>)> {
    let (mut files, mut pending) = (Vec::new(), vec![root.to_owned()]);
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        } else if !path.is_symlink() {
            let name = path
                .strip_prefix(root)
                .unwrap()
                .to_str()
                .unwrap()
                .to_owned();
            files.push((name, fs::read(path).unwrap()));
        }
    }
    files.sort();
    files
}

/// The hostile cases and the rules' examples, as the files of one project with no policy.
pub fn samples() -> Vec<(String, Vec<u8>)> {
    let mut files = ["corpus/hostile", "corpus/rules"]
        .map(|folder| files_in(&in_repository(folder)))
        .concat();
    files.retain(|(path, _)| !path.ends_with("manifest.json") && !path.ends_with(POLICY));
    files
}

fn check_case(folder: &Path, expected: &[&Value]) {
    println!("{}", folder.display());
    assert!(!expected.is_empty(), "the case is not in its manifest");
    // A copy, so that this repository's own root and policy play no part.
    let project = Project::new();
    let copied = std::process::Command::new("cp")
        .arg("-RP")
        .arg(folder.join("."))
        .arg(project.root())
        .status();
    assert!(copied.unwrap().success());
    let outcome = check_in_every_format(&project, &[]);
    for entry in expected {
        let place = format!("{}:{}", entry["path"].as_str().unwrap(), entry["line"]);
        let Some(rule) = entry["rule"].as_str() else {
            outcome.expect_refusal(&format!("{place}:"));
            continue;
        };
        let findings = outcome.findings();
        let found = findings
            .iter()
            .find(|found| found.ends_with(&format!(" {rule} {place}")));
        let found = found.unwrap_or_else(|| panic!("no {rule} at {place}: {findings:?}"));
        assert!(!found.starts_with("error") || outcome.status == 1);
    }
}

#[test]
fn each_hostile_case_is_reported_at_its_line_in_every_format() {
    let (mut count, mut failed) = (0, Vec::new());
    for group in folders_in(&in_repository("corpus/hostile")) {
        let manifest: Vec<Value> =
            serde_json::from_slice(&fs::read(group.join("manifest.json")).unwrap()).unwrap();
        for entry in &manifest {
            assert!(
                group.join(entry["case"].as_str().unwrap()).is_dir(),
                "{entry} has no folder"
            );
        }
        for folder in folders_in(&group) {
            let expected = Vec::from_iter(
                manifest
                    .iter()
                    .filter(|entry| folder.ends_with(entry["case"].as_str().unwrap())),
            );
            if std::panic::catch_unwind(|| check_case(&folder, &expected)).is_err() {
                failed.push(folder);
            }
            count += 1;
        }
    }
    assert!(
        failed.is_empty() && count >= 100,
        "of {count} cases these failed: {failed:#?}"
    );
}
