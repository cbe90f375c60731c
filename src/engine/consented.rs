//! Which commit a caller's consent is recorded against.

use std::collections::BTreeSet;

use gix::ObjectId;

use super::selection::Selection;
use super::{Request, check};
use crate::policy::consent::Decision;
use crate::report::Report;
use crate::revision::{Revision, Target};

/// The head's commit, unless the change that was checked on disk is not the one that it holds.
/// `request` is what `selection` opened, and `report` what came of it.
pub fn commit(mut selection: Selection, request: &Request, report: &Report) -> Option<ObjectId> {
    let commit = request.head_commit?;
    if selection.head.is_some() {
        return Some(commit);
    }
    selection.head = Some(commit.to_string());
    let committed = selection.open().ok()?;
    let heads = [&request.head, &committed.head];
    if !agree_on(heads, paths_concerned(report)) {
        return None;
    }
    if agree_on(
        heads,
        changed_paths(committed.base.as_ref()?, &committed.head),
    ) {
        return Some(commit);
    }
    // A file that the commit changes is otherwise on disk. Only a check can say if that matters.
    let report = check::run(&committed, |_, _| Decision::NotAsked).ok()?;
    agree_on(heads, paths_concerned(&report)).then_some(commit)
}

/// What it speaks of. A build's leftovers make no change uncommitted.
fn paths_concerned(report: &Report) -> BTreeSet<String> {
    let mut paths = BTreeSet::from_iter(report.files.iter().map(|file| file.path.clone()));
    for finding in &report.findings {
        let related = finding.related.iter().map(|label| &label.place);
        let places = related.chain([&finding.place]);
        paths.extend(places.map(|place| place.path().to_owned()));
    }
    paths
}

fn changed_paths(base: &Revision, head: &Revision) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    for (one, other) in [(base, head), (head, base)] {
        for entry in one.files.matching_apart_from(&other.files, |_, _| true) {
            if other.entry(&entry.path).and_then(|twin| twin.blob_id()) != entry.blob_id() {
                paths.insert(entry.path);
            }
        }
    }
    paths
}

fn agree_on([one, other]: [&Revision; 2], paths: BTreeSet<String>) -> bool {
    paths
        .iter()
        .all(|path| blob(one, path) == blob(other, path))
}

fn blob(revision: &Revision, path: &str) -> Option<ObjectId> {
    match revision.resolve(path) {
        Ok(Target::File(entry)) => revision.store.blob_id(&entry),
        _ => None,
    }
}
