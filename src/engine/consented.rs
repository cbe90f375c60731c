//! Which commit a caller's consent is recorded against.

use std::collections::BTreeSet;

use gix::ObjectId;

use super::selection::Selection;
use super::{Request, check};
use crate::policy::consent::Decision;
use crate::revision::{Revision, Target};

/// The head's commit, unless the change that was checked on disk is not the one that it holds.
/// `request` is what `selection` opened.
pub fn commit(mut selection: Selection, request: &Request) -> Option<ObjectId> {
    let commit = request.head_commit?;
    if selection.head.is_some() {
        return Some(commit);
    }
    selection.head = Some(commit.to_string());
    let committed = selection.open().ok()?;
    let mut paths = paths_concerned(request)?;
    paths.append(&mut paths_concerned(&committed)?);
    let mut paths = paths.iter();
    let is_same = paths.all(|path| blob(&request.head, path) == blob(&committed.head, path));
    is_same.then_some(commit)
}

/// What a report on it speaks of. A build's leftovers make no change uncommitted.
fn paths_concerned(request: &Request) -> Option<BTreeSet<String>> {
    let report = check::run(request, |_| Decision::NotAsked).ok()?;
    let mut paths = BTreeSet::from_iter(report.files.into_iter().map(|file| file.path));
    for finding in &report.findings {
        let related = finding.related.iter().map(|label| &label.place);
        let places = related.chain([&finding.place]);
        paths.extend(places.map(|place| place.path().to_owned()));
    }
    Some(paths)
}

fn blob(revision: &Revision, path: &str) -> Option<ObjectId> {
    match revision.resolve(path) {
        Ok(Target::File(entry)) => revision.store.blob_id(&entry),
        _ => None,
    }
}
