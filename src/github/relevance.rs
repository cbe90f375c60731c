//! Whether a change could cause a finding, told from the listings without reading the files.

use anyhow::Result;

use crate::engine::policies::PolicyChoice;
use crate::engine::{Request, pairing, workflows};
use crate::inputs::{Kind, is_special_folder};
use crate::policy::DEFAULT_PATH;
use crate::revision::{Entry, FileType, Revision, Target};

/// Errs towards `true`. Only the links that lead to checked files are read.
pub fn could_cause_findings(request: &Request) -> Result<bool> {
    let (head, Some(base)) = (&request.head, &request.base) else {
        return Ok(true);
    };
    let changed = Vec::from_iter(differing(head, base).chain(differing(base, head)));
    let matters = |entry: &&Entry| {
        entry.file_type == FileType::Link
            || Kind::of(&entry.path).is_some()
            || workflows::is_workflow(&entry.path)
            || entry.path == ".github/flowpin.yaml"
    };
    let has_flows = || {
        head.entries()
            .iter()
            .any(|entry| Kind::of(&entry.path) == Some(Kind::Flow))
    };
    if changed.iter().any(matters)
        || !pairing::added_python_files(base, head).is_empty() && has_flows()
    {
        return Ok(true);
    }
    // No link has changed, so each leads where it did in the base.
    let policy = match &request.policy {
        PolicyChoice::Named(path) => path,
        PolicyChoice::Default | PolicyChoice::Outside(_) => DEFAULT_PATH,
    };
    let is_changed = |path: &str| changed.iter().any(|entry| entry.path == path);
    let checked_links =
        links(head.entries()).filter(|path| Kind::of(path).is_some() || is_special_folder(path));
    for path in checked_links.chain([policy]) {
        let Some(target) = target_of(head, path)? else {
            continue;
        };
        let folder = if target.is_empty() {
            String::new()
        } else {
            format!("{target}/")
        };
        if is_changed(&target) || changed.iter().any(|entry| entry.path.starts_with(&folder)) {
            return Ok(true);
        }
        for inner in links(head.under(&folder)) {
            if target_of(head, inner)?.is_some_and(|target| is_changed(&target)) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// The entries of `revision` that `other` lacks, or has with other contents.
fn differing<'a>(revision: &'a Revision, other: &'a Revision) -> impl Iterator<Item = &'a Entry> {
    revision.entries().iter().filter(|entry| {
        let is_same =
            |twin: &Entry| twin.blob_id() == entry.blob_id() && twin.file_type == entry.file_type;
        !other.entry(&entry.path).is_some_and(is_same)
    })
}

fn links(entries: &[Entry]) -> impl Iterator<Item = &str> {
    entries
        .iter()
        .filter(|entry| entry.file_type == FileType::Link)
        .map(|entry| entry.path.as_str())
}

fn target_of(revision: &Revision, path: &str) -> Result<Option<String>> {
    Ok(match revision.resolve(path)? {
        Target::File(entry) => Some(entry.path),
        Target::NotAFile(path) => Some(path),
        Target::Unsafe(_) => None,
    })
}
