//! Whether a change could cause a finding, told without reading flows or pins.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use crate::analysis::scripts::callers;
use crate::engine::ci_agents::CiAgents;
use crate::engine::discovery::Candidate;
use crate::engine::document::{Content, Document};
use crate::engine::follower::Follower;
use crate::engine::policies::PolicyChoice;
use crate::engine::view::View;
use crate::engine::{Request, discovery, pairing};
use crate::inputs::Kind;
use crate::inputs::gate_workflow::is_workflow;
use crate::policy::{DEFAULT_PATH, Policy};
use crate::revision::attributes::is_attributes_file;
use crate::revision::{Contents, Entry, FileType, Revision, Target};
use crate::text::paths::is_within;
use crate::text::source::Source;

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
        let candidates = discovery::candidates(revision, &View::whole(&defaults))?;
        if runs_any_of(&changed, revision, &candidates, &defaults)? {
            return Ok(true);
        }
        let mut targets = candidates
            .into_iter()
            .map(|candidate| candidate.target)
            .chain([revision.resolve(policy)?]);
        if targets.any(|target| is_among(&target, &changed)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether a hook, a helper, a local server or a workflow leads to one of the `changed` files.
fn runs_any_of(
    changed: &HashSet<&str>,
    revision: &Revision,
    candidates: &[Candidate],
    policy: &Policy,
) -> Result<bool> {
    let mut documents = Vec::new();
    for candidate in candidates
        .iter()
        .filter(|candidate| matches!(candidate.kind, Kind::Config | Kind::Workflow))
    {
        let Target::File(entry) = &candidate.target else {
            continue;
        };
        let bytes = match revision.store.read(entry, policy.limits.parse.max_bytes)? {
            Contents::Bytes(bytes) if documents.len() < MOST_FILES_READ => bytes,
            _ => return Ok(true),
        };
        let source = Source::new(&entry.path, String::from_utf8_lossy(&bytes), revision.side);
        documents.push(Arc::new(Document::parse_as(
            candidate.name(),
            candidate.kind,
            source,
            policy,
        )));
    }
    let Ok(in_ci) = CiAgents::of(&documents, revision, policy) else {
        return Ok(true);
    };
    let configs = documents
        .iter()
        .filter_map(|document| match &document.content {
            Some(Content::Config(config)) => Some(config),
            _ => None,
        });
    let callers = callers(&configs.chain(in_ci.configs()).collect::<Vec<_>>());
    let mut follower = Follower::new(revision);
    // The check itself reports scripts that are too many to follow.
    let Ok(reached) = follower.reach(&callers) else {
        return Ok(true);
    };
    let names = reached.keys().map(|script| script.path.as_str());
    Ok(names
        .chain(follower.files.paths())
        .chain(in_ci.paths.iter().map(String::as_str))
        .any(|path| changed.contains(path)))
}

fn matters_by_name(entry: &Entry) -> bool {
    let path = &entry.path;
    entry.file_type != FileType::Regular
        || Kind::of(path).is_some()
        || is_workflow(path)
        || is_attributes_file(path)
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
