//! Whether a change could cause a finding, told without reading flows or pins.

use std::collections::HashSet;

use anyhow::Result;

use crate::engine::agents::Agents;
use crate::engine::discovery::Candidate;
use crate::engine::policies::PolicyChoice;
use crate::engine::snapshot::Snapshot;
use crate::engine::view::View;
use crate::engine::{Request, discovery, pairing};
use crate::inputs::Kind;
use crate::inputs::gate_workflow::is_workflow;
use crate::inputs::lockfile::chooses_releases;
use crate::policy::{DEFAULT_PATH, Policy};
use crate::revision::attributes::is_attributes_file;
use crate::revision::{Entry, FileType, Revision, Target};
use crate::text::paths::is_within;

/// With more, the short cut would save little.
const MOST_FILES_READ: usize = 100;

/// Errs towards `true`.
pub fn could_cause_findings(request: &Request) -> Result<bool> {
    let (head, Some(base)) = (&request.head, &request.base) else {
        return Ok(true);
    };
    let changed = [differing(head, base), differing(base, head)].concat();
    if changed.iter().any(matters_by_name) || adds_module_beside_flows(base, head) {
        return Ok(true);
    }
    let policy = match &request.policy {
        PolicyChoice::Named(path) => path,
        PolicyChoice::Default | PolicyChoice::Outside(_) => DEFAULT_PATH,
    };
    let changed: HashSet<&str> = changed.iter().map(|entry| entry.path.as_str()).collect();
    let defaults = Policy::default();
    for revision in [head, base] {
        let (candidates, plugins) = discovery::candidates(revision, &View::whole(&defaults))?;
        let policy_file = revision.resolve(policy)?;
        let is_opened = is_among(&policy_file, &changed)
            || candidates.iter().any(|it| is_among(&it.target, &changed));
        if is_opened
            || leads_to_any(&changed, revision, candidates, plugins, &defaults).unwrap_or(true)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether one of the `changed` files is within an agent's reach, or instructions import it.
fn leads_to_any(
    changed: &HashSet<&str>,
    revision: &Revision,
    mut candidates: Vec<Candidate>,
    plugins: Vec<String>,
    policy: &Policy,
) -> Result<bool> {
    candidates.retain(|candidate| !matches!(candidate.kind, Kind::Flow | Kind::Pin));
    if candidates.len() > MOST_FILES_READ {
        return Ok(true);
    }
    let snapshot = Snapshot::of(candidates, plugins, &View::whole(policy), revision, None)?;
    let named = snapshot
        .ci_agents
        .paths
        .iter()
        .chain(&snapshot.handed.paths);
    let mut paths = named.chain(snapshot.documents.iter().map(|it| &it.source.path));
    Ok(paths.any(|path| changed.contains(path.as_str()))
        || Agents::of(revision, &snapshot)?
            .side(policy)?
            .holds_any(changed))
}

fn matters_by_name(entry: &Entry) -> bool {
    let path = &entry.path;
    entry.file_type != FileType::Regular
        || Kind::of(path).is_some()
        || is_workflow(path)
        || is_attributes_file(path)
        || chooses_releases(path)
        || path == ".github/flowpin.yaml"
}

fn adds_module_beside_flows(base: &Revision, head: &Revision) -> bool {
    !pairing::added_python_files(base, head).is_empty()
        && head
            .files
            .under("")
            .any(|entry| Kind::of(&entry.path) == Some(Kind::Flow))
}

/// A folder that is missing on one side may have been filled or emptied by any of `changed`.
fn is_among(target: &Target, changed: &HashSet<&str>) -> bool {
    match target {
        Target::File(entry) => changed.contains(entry.path.as_str()),
        Target::NotAFile(folder) => changed.iter().any(|path| is_within(path, folder)),
        Target::Submodule(_) | Target::Unsafe(_) => false,
    }
}

/// The entries of `revision` that `other` lacks, or has with other contents or another mode.
fn differing(revision: &Revision, other: &Revision) -> Vec<Entry> {
    let mut entries = revision
        .files
        .matching_apart_from(&other.files, |_, _| true);
    entries.retain(|entry| {
        !other.entry(&entry.path).is_some_and(|twin| {
            twin.blob_id() == entry.blob_id()
                && twin.file_type == entry.file_type
                && twin.is_executable == entry.is_executable
        })
    });
    entries
}
