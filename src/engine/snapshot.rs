//! Finds and reads every checked file of one revision, in parallel and within the scan's limits.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::document::{Content, Document};
use crate::finding::Finding;
use crate::inputs::flow::language;
use crate::inputs::{Kind, Project, client, is_special_folder};
use crate::policy::Policy;
use crate::revision::{Contents, Entry, FileType, Revision, Target, is_above_root};
use crate::syntax;
use crate::text::source::hex;

/// What a finding and a file cost against `max_total_nodes`, being about that much larger than a value.
const NODES_PER_FINDING: usize = 10;
const NODES_PER_FILE: usize = 20;

pub struct Snapshot {
    /// In order of path. A file that base and head share is one document.
    pub documents: Vec<Arc<Document>>,
}

struct Candidate {
    path: String,
    kind: Kind,
    target: Target,
}

impl Snapshot {
    /// Files that are the same in `other` are taken from it, not parsed again.
    pub fn load(
        revision: &Revision,
        policy: &Policy,
        other: Option<(&Snapshot, &Revision)>,
    ) -> Result<Self> {
        let limits = &policy.limits;
        let (bytes, nodes) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let load = |candidate: &Candidate| {
            let document = load_document(candidate, revision, policy, other)?;
            let weight =
                NODES_PER_FILE + document.nodes + NODES_PER_FINDING * document.findings.len();
            for (name, total, cost, limit) in [
                (
                    "max_total_bytes",
                    &bytes,
                    document.source.text.len(),
                    limits.max_total_bytes,
                ),
                ("max_total_nodes", &nodes, weight, limits.max_total_nodes),
            ] {
                if total.fetch_add(cost, Ordering::Relaxed) + cost > limit {
                    bail!(
                        "the files are too large to check together: the limit `{name}` is {limit}; exclude some, or raise `limits.{name}` in the policy"
                    );
                }
            }
            Ok(document)
        };
        Ok(Self {
            documents: candidates(revision, policy)?
                .par_iter()
                .map(load)
                .collect::<Result<_>>()?,
        })
    }

    pub fn get(&self, path: &str) -> Option<&Arc<Document>> {
        let found = self
            .documents
            .binary_search_by(|document| document.path.as_str().cmp(path));
        found.ok().map(|index| &self.documents[index])
    }

    /// The files that could not be read, each of which has a finding that says why.
    pub fn unread(&self) -> BTreeSet<&str> {
        let unread = self
            .documents
            .iter()
            .filter(|document| document.is_unread());
        unread.map(|document| document.path.as_str()).collect()
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.documents
            .iter()
            .flat_map(|document| &document.findings)
    }

    pub fn secrets(&self) -> impl Iterator<Item = &String> {
        self.documents.iter().flat_map(|document| &document.secrets)
    }

    pub fn project(&self) -> Project<'_> {
        let mut project = Project::default();
        for content in self
            .documents
            .iter()
            .filter_map(|document| document.content.as_ref())
        {
            match content {
                Content::Flow(flow) => project.flows.push(flow),
                Content::Pins(catalog) => project.catalogs.push(catalog),
                Content::Config(config) => project.configs.push(config),
            }
        }
        project
    }
}

fn candidates(revision: &Revision, policy: &Policy) -> Result<Vec<Candidate>> {
    let (mut found, mut linked) = (Vec::new(), Vec::new());
    let kind_of =
        |path: &str| Kind::of(path).filter(|_| !policy.excludes(path) && !is_above_root(path));
    for entry in revision.entries() {
        let path = &entry.path;
        match (kind_of(path), entry.file_type) {
            (Some(kind), FileType::Regular) => {
                found.push(Candidate {
                    path: path.clone(),
                    kind,
                    target: Target::File(entry.clone()),
                });
            }
            (Some(kind), _) => linked.push(Candidate {
                path: path.clone(),
                kind,
                target: revision.resolve(path)?,
            }),
            (None, FileType::Link) if is_special_folder(path) && !policy.excludes(path) => {
                match revision.resolve(path)? {
                    // Here the folder's name says what the files in it are, so look through the link.
                    Target::NotAFile(folder) => {
                        let folder = if folder.is_empty() {
                            folder
                        } else {
                            folder + "/"
                        };
                        for inner in revision.under(&folder) {
                            let alias = format!("{path}/{}", &inner.path[folder.len()..]);
                            let Some(kind) = kind_of(&alias) else {
                                continue;
                            };
                            linked.push(Candidate {
                                path: alias,
                                kind,
                                target: revision.resolve(&inner.path)?,
                            });
                        }
                    }
                    target @ Target::Unsafe(_) => linked.push(Candidate {
                        path: path.clone(),
                        kind: Kind::Config,
                        target,
                    }),
                    Target::File(_) => {}
                }
            }
            (None, _) => {}
        }
    }
    if !linked.is_empty() {
        // A flow or pin file under two names is still one file.
        let reading = |candidate: &Candidate| match &candidate.target {
            Target::File(entry) if candidate.kind != Kind::Config => Some((
                entry.path.clone(),
                candidate.kind,
                language(&candidate.path),
            )),
            _ => None,
        };
        let mut read: HashSet<_> = found.iter().filter_map(reading).collect();
        found.extend(
            linked
                .into_iter()
                .filter(|candidate| reading(candidate).is_none_or(|key| read.insert(key))),
        );
        found.sort_by(|a, b| a.path.cmp(&b.path));
    }
    Ok(found)
}

fn load_document(
    candidate: &Candidate,
    revision: &Revision,
    policy: &Policy,
    other: Option<(&Snapshot, &Revision)>,
) -> Result<Arc<Document>> {
    let Candidate { path, kind, target } = candidate;
    let refuse = |why| {
        Ok(Arc::new(Document::unsafe_file(
            path,
            *kind,
            revision.side,
            why,
            link_text(revision, path)?,
        )))
    };
    let entry = match target {
        Target::File(entry) => entry,
        Target::NotAFile(_) => {
            return refuse("is a link to something that is not a file of the repository");
        }
        Target::Unsafe(why) => return refuse(why),
    };
    let twin = other.and_then(|(snapshot, revision)| {
        let document = snapshot
            .get(path)
            .filter(|document| document.source.path == entry.path)?;
        Some((document, revision, revision.entry(&entry.path)?))
    });
    let same_blob = |id_of: &dyn Fn(&Revision, &Entry) -> Option<gix::ObjectId>| {
        let (document, other_revision, other_entry) = twin?;
        (id_of(revision, entry)? == id_of(other_revision, other_entry)?)
            .then(|| Arc::clone(document))
    };
    if let Some(document) = same_blob(&|_, entry| entry.blob_id()) {
        return Ok(document);
    }
    let limit = policy.limits.parse.max_bytes;
    let bytes = match revision.store.read(entry, limit)? {
        Contents::Bytes(bytes) => bytes,
        Contents::TooLarge(size) => {
            let identity = entry
                .blob_id()
                .map_or_else(|| format!("{:?}", revision.side), |id| id.to_string());
            let refused = || {
                Arc::new(Document::too_large(
                    path,
                    *kind,
                    revision.side,
                    size,
                    limit,
                    identity,
                ))
            };
            return Ok(
                same_blob(&|revision, entry| revision.store.blob_id(entry)).unwrap_or_else(refused)
            );
        }
    };
    if let Some((document, ..)) =
        twin.filter(|(document, ..)| !bytes.is_empty() && document.source.text.as_bytes() == bytes)
    {
        return Ok(Arc::clone(document));
    }
    Ok(Arc::new(
        match syntax::decode(&entry.path, bytes, revision.side) {
            Ok(source) => Document::parse(path, *kind, source, policy),
            Err(finding) => {
                // Editor settings with a stray byte are no concern if they have nothing to do with MCP.
                let lossy = Some(&finding.place.source).filter(|source| {
                    *kind == Kind::Config
                        && !source.text.is_empty()
                        && !client::must_parse(path, &source.text)
                });
                let parsed =
                    lossy.map(|source| Document::parse(path, *kind, Arc::clone(source), policy));

                parsed.unwrap_or_else(|| Document::refused(path, *kind, *finding))
            }
        },
    ))
}

/// Where the link at `path` points, so that pointing it elsewhere is a new finding.
fn link_text(revision: &Revision, path: &str) -> Result<String> {
    let link = revision
        .entry(path)
        .filter(|entry| entry.file_type == FileType::Link);
    Ok(
        match link
            .map(|link| revision.store.read(link, 4096))
            .transpose()?
        {
            Some(Contents::Bytes(target)) => hex(&target),
            _ => String::new(),
        },
    )
}
