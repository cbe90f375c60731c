//! Ties the servers that run from the repository's own dependencies to its lockfiles. Those can be
//! megabytes, so one is read only for a server that needs it, and in a change only if it changed.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::trial::Trial;
use crate::finding::Findings;
use crate::inputs::Project;
use crate::inputs::lockfile::{self, LOCKFILES, Locked};
use crate::launch::installed::Installed;
use crate::launch::server::Server;
use crate::policy::Policy;
use crate::report::console::log;
use crate::revision::{Contents, Entry, Revision, Target};
use crate::rules::Change;
use crate::rules::servers::installed;
use crate::syntax::MOST_LOCKFILE_BYTES;
use crate::text::paths::{as_prefix, folders_above};
use crate::text::source::{Source, Span};
use crate::text::work::OverLimit;

/// Each search goes through a whole lockfile.
const MOST_BYTES_SEARCHED: usize = 2 << 30;

pub struct Lockfiles<'a> {
    revision: &'a Revision,
    /// By path. `None` where there is none.
    files: HashMap<String, Option<Lockfile>>,
    bytes_searched: usize,
}

struct Lockfile {
    /// Empty if it was not read.
    source: Arc<Source>,
    is_read: bool,
    entries: OnceCell<Option<Vec<Locked>>>,
}

enum Tie {
    /// The nearest first, and none if no lockfile has it.
    Entries(Vec<Locked>),
    Unreadable(Arc<Source>),
}

impl<'a> Lockfiles<'a> {
    pub fn of(revision: &'a Revision) -> Self {
        Self {
            revision,
            files: HashMap::new(),
            bytes_searched: 0,
        }
    }

    /// The nearest entry that `server` is known to run from.
    pub fn nearest_entry(&mut self, server: &Server) -> Result<Option<Locked>> {
        for wanted in Installed::of(server) {
            if let Some(entry) = self.entry_for(&wanted)? {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    pub fn entry_for(&mut self, wanted: &Installed) -> Result<Option<Locked>> {
        Ok(match self.tie(wanted)? {
            Tie::Unreadable(file) => {
                log("warning", &format!("cannot read {}", file.path));
                None
            }
            Tie::Entries(entries) if lockfile::is_one_package(&entries) => {
                entries.into_iter().next()
            }
            Tie::Entries(_) => None,
        })
    }

    /// Every lockfile above counts, since a nearer one may be a decoy that nothing installs from.
    fn tie(&mut self, wanted: &Installed) -> Result<Tie> {
        let mut found = Vec::new();
        for path in paths_for(wanted) {
            if !self.files.contains_key(&path) {
                self.files.insert(path.clone(), load(self.revision, &path)?);
            }
            let Some(Some(file)) = self.files.get(&path) else {
                continue;
            };
            self.bytes_searched += file.source.text.len();
            ensure!(
                self.bytes_searched <= MOST_BYTES_SEARCHED,
                OverLimit(format!("too many servers run from {path}; exclude some"))
            );
            match file.entries_for(wanted) {
                Some(entries) => found.extend(entries.into_iter().cloned()),
                None => return Ok(Tie::Unreadable(Arc::clone(&file.source))),
            }
        }
        Ok(Tie::Entries(found))
    }
}

impl Lockfile {
    /// `None` if it cannot be read.
    fn entries_for(&self, wanted: &Installed) -> Option<Vec<&Locked>> {
        let source = Some(&self.source).filter(|_| self.is_read)?;
        if !lockfile::may_have(source, wanted) {
            return Some(Vec::new());
        }
        let entries = self.entries.get_or_init(|| lockfile::read(source));
        Some(lockfile::find(entries.as_ref()?, wanted))
    }
}

/// Where its lockfile could be, the nearest place first.
fn paths_for(wanted: &Installed) -> Vec<String> {
    let names = LOCKFILES.iter().filter(|(_, of)| *of == wanted.ecosystem);
    let prefix = as_prefix(&wanted.folder);
    let in_folder = |folder| names.clone().map(move |(name, _)| as_prefix(folder) + name);
    folders_above(&prefix).flat_map(in_folder).collect()
}

fn load(revision: &Revision, path: &str) -> Result<Option<Lockfile>> {
    let bytes = match revision
        .entry(path)
        .map(|_| revision.resolve(path))
        .transpose()?
    {
        None | Some(Target::NotAFile(_)) => return Ok(None),
        Some(Target::File(entry)) => match revision.store.read(&entry, MOST_LOCKFILE_BYTES)? {
            Contents::Bytes(bytes) => Some(bytes),
            Contents::TooLarge(_) => None,
        },
        Some(Target::Submodule(_) | Target::Unsafe(_)) => None,
    };
    let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
    Ok(Some(Lockfile {
        source: Source::new(path, text, revision.side),
        is_read: bytes.is_some(),
        entries: OnceCell::new(),
    }))
}

fn is_unchanged(path: &str, base: &Revision, head: &Revision) -> Result<bool> {
    if base.entry(path).is_none() && head.entry(path).is_none() {
        return Ok(true);
    }
    let id = |revision: &Revision| -> Result<_> {
        let entry: Option<Entry> = match revision.resolve(path)? {
            Target::File(entry) => Some(entry),
            _ => revision.entry(path),
        };
        Ok(entry.and_then(|entry| revision.store.blob_id(&entry)))
    };
    let before = id(base)?;
    Ok(before.is_some() && before == id(head)?)
}

fn servers<'a>(project: &Project<'a>, policy: &'a Policy) -> Vec<&'a Server> {
    let in_clients = project.configs.iter().flat_map(|config| &config.servers);
    let all = in_clients.chain(policy.servers.iter());
    Vec::from_iter(all.filter(|server| !server.disabled))
}

/// A server that is new or newly enabled has a finding of its own, and is left out.
pub fn judge_change(
    change: &Change,
    [base, head]: [&Revision; 2],
    trial: &mut Trial,
) -> Result<()> {
    let known = servers(change.base, change.base_policy).into_iter();
    let known: HashSet<&str> = known.map(|server| &*server.name).collect();
    let (mut before, mut after) = (Lockfiles::of(base), Lockfiles::of(head));
    let (mut unchanged, mut seen) = (HashMap::new(), HashSet::new());
    let mut caused = Findings::default();
    for server in servers(change.head, change.head_policy) {
        if !known.contains(&*server.name) || !trial.view.shows(&server.source.path) {
            continue;
        }
        for wanted in Installed::of(server) {
            let mut is_touched = false;
            for path in paths_for(&wanted) {
                if !unchanged.contains_key(&path) {
                    unchanged.insert(path.clone(), is_unchanged(&path, base, head)?);
                }
                is_touched |= !unchanged[&path];
            }
            if !is_touched || !seen.insert((&*server.name, wanted.clone())) {
                continue;
            }
            let finding = match (before.tie(&wanted)?, after.tie(&wanted)?) {
                (_, Tie::Unreadable(file)) => {
                    Some(installed::unreadable(server, file.at(Span::default())))
                }
                (Tie::Entries(old), Tie::Entries(new)) => installed::changed(server, &old, &new),
                (Tie::Unreadable(_), Tie::Entries(new)) => installed::changed(server, &[], &new),
            };
            if let Some(finding) = finding {
                trial.view.also_show(finding.place.path());
                caused.push(finding);
            }
        }
    }
    trial.add_caused(caused);
    Ok(())
}
