//! Releases of real servers.

use super::{changes, details};
use crate::support::{Outcome, Project, reference};

fn releases(server: &str, old: &str, new: &str) -> Outcome {
    let [old, new] =
        [old, new].map(|version| reference(&format!("catalogs/{server}@{version}.json")));
    Project::new().run(&[
        "diff",
        old.to_str().unwrap(),
        new.to_str().unwrap(),
        "--format",
        "json",
    ])
}

/// The tools whose change has this verdict or kind.
fn graded(outcome: &Outcome, word: &str) -> Vec<String> {
    let matching = changes(outcome)
        .into_iter()
        .filter(|change| change.split(' ').skip(1).any(|part| part == word));
    matching
        .map(|change| change.split(' ').next().unwrap().to_owned())
        .collect()
}

#[test]
#[ignore = "needs real catalogs in the reference folder"]
fn every_catalog_compared_with_itself_is_silent() {
    let folder = reference("catalogs");
    let files = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path().to_str().unwrap().to_owned());
    let files: Vec<String> = files.filter(|file| file.ends_with(".json")).collect();
    assert!(!files.is_empty());
    for file in &files {
        let outcome = Project::new().run(&["diff", file, file, "--format", "json"]);
        assert_eq!((outcome.status, changes(&outcome).len()), (0, 0), "{file}");
        assert!(
            outcome
                .findings()
                .iter()
                .all(|finding| finding.starts_with("old ")),
            "{file}"
        );
    }
}

#[test]
#[ignore = "needs real catalogs in the reference folder"]
fn filesystem_makes_move_file_destructive() {
    let outcome = releases("filesystem", "2026.1.14", "2026.8.31");
    assert_eq!(graded(&outcome, "escalated"), ["move_file"]);
    assert_eq!(graded(&outcome, "breaking"), ["read_media_file"]);
    assert!(
        outcome
            .messages("pin-changed")
            .contains("`move_file` is now destructive")
    );
    assert_eq!(outcome.status, 1);
}

#[test]
#[ignore = "needs real catalogs in the reference folder"]
fn filesystem_fills_in_schemas_that_were_empty() {
    let outcome = releases("filesystem", "2025.8.21", "2026.1.14");
    assert!(graded(&outcome, "breaking").contains(&"read_file".to_owned()));
    assert!(details(&outcome).contains("now requires `path`"));
    assert_eq!(graded(&outcome, "unknown"), [""; 0]);
}

#[test]
#[ignore = "needs real catalogs in the reference folder"]
fn playwright_renames_ref() {
    let outcome = releases("playwright", "0.0.68", "0.0.83");
    assert!(changes(&outcome).contains(&"browser_click changed breaking changed".to_owned()));
    let messages = outcome.messages("pin-changed");
    assert!(
        messages.contains("`browser_click`: `ref` was renamed to `target` ("),
        "{messages}"
    );
    assert!(
        messages.contains("`fields[].ref` was renamed to `fields[].target`"),
        "{messages}"
    );
    let removed = outcome.messages("pin-removed");
    assert!(
        removed.contains("probably renamed to `browser_run_code_unsafe`"),
        "{removed}"
    );
    assert!(
        removed.contains("`browser_install` was removed ("),
        "{removed}"
    );
}

#[test]
#[ignore = "needs real catalogs in the reference folder"]
fn routine_upgrades_break_nothing() {
    for (server, old, new) in [
        ("playwright", "0.0.83", "0.0.86"),
        ("context7", "4.1.1", "4.7.1"),
        ("everything", "2026.1.26", "2026.8.31"),
    ] {
        let outcome = releases(server, old, new);
        assert!(!changes(&outcome).is_empty());
        assert_eq!(
            graded(&outcome, "compatible").len(),
            changes(&outcome).len(),
            "{}",
            outcome.stdout
        );
    }
}

#[test]
#[ignore = "needs real catalogs in the reference folder"]
fn everything_and_context7_rename_their_tools() {
    let outcome = releases("everything", "2025.9.25", "2026.1.26");
    let removed = outcome.messages("pin-removed");
    assert!(
        removed.contains("`getTinyImage` was removed, and probably renamed to `get-tiny-image`"),
        "{removed}"
    );
    assert!(removed.contains("`sampleLLM` was removed ("), "{removed}");
    let outcome = releases("context7", "1.0.33", "4.1.1");
    assert_eq!(graded(&outcome, "removed"), ["get-library-docs"]);
    assert!(changes(&outcome).contains(&"- changed compatible changed".to_owned()));
}
