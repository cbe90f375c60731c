//! A branch's first-parent history: its commits, who made each, and the paths that each changes.

use std::collections::BTreeMap;

use anyhow::Result;
use gix::ObjectId;
use gix::objs::tree::{EntryKind, EntryRef};
use jiff::Timestamp;

use super::git::Repository;
use super::watch::{How, Touch};

/// Trees can share subtrees, so a tiny commit can change billions of paths.
const MOST_PATH_BYTES: usize = 1 << 20;

/// One commit, and the one that it is compared with.
#[derive(Clone, Copy)]
pub struct Step {
    pub commit: ObjectId,
    /// `None` for the first commit. A shallow or damaged clone may lack it.
    pub parent: Option<ObjectId>,
}

/// What a commit says of itself. Whoever made it chose all of this but the id.
pub struct Record {
    pub id: ObjectId,
    pub author: String,
    pub email: String,
    /// When it was committed, which for a merge or a squash is when it reached the branch.
    pub time: Option<Timestamp>,
    pub subject: String,
}

type Version = Option<(EntryKind, ObjectId)>;

impl Repository {
    /// Newest first, as far as this clone goes.
    pub fn first_parents(&self, tip: ObjectId) -> Vec<Step> {
        self.with_cache(|local| {
            let step = |commit| {
                let found = local.find_commit(commit).ok()?;
                let parent = found.parent_ids().next().map(gix::Id::detach);
                Some(Step { commit, parent })
            };
            std::iter::successors(step(tip), |later| step(later.parent?)).collect()
        })
    }

    /// A field that cannot be read is left empty.
    pub fn record(&self, id: ObjectId) -> Record {
        self.with_cache(|local| {
            let commit = local.find_commit(id).ok();
            let commit = commit.as_ref();
            let author = commit.and_then(|it| it.author().ok()).unwrap_or_default();
            let message = commit.and_then(|it| it.message().ok());
            let time = commit.and_then(|it| it.time().ok());
            Record {
                id,
                author: author.name.to_string(),
                email: author.email.to_string(),
                time: time.and_then(|time| Timestamp::from_second(time.seconds).ok()),
                subject: message
                    .map(|it| it.summary().to_string())
                    .unwrap_or_default(),
            }
        })
    }

    /// `None` if they are too many, or cannot be read.
    pub fn touches(&self, Step { commit, parent }: Step) -> Option<Vec<Touch>> {
        self.with_cache(|local| {
            let tree = |id| Some(local.find_commit(id).ok()?.tree_id().ok()?.detach());
            let before = match parent {
                Some(parent) => Some(tree(parent)?),
                None => None,
            };
            let mut folders = vec![(String::new(), [before, Some(tree(commit)?)])];
            let (mut touches, mut path_bytes) = (Vec::new(), 0);
            while let Some((prefix, trees)) = folders.pop() {
                for (name, versions) in differing_children(local, trees).ok()? {
                    let path = format!("{prefix}{name}");
                    path_bytes += path.len();
                    if path_bytes > MOST_PATH_BYTES {
                        return None;
                    }
                    match how(versions) {
                        Some(how) => touches.push(Touch { path, how }),
                        None => folders.push((path, versions.map(|it| Some(it?.1)))),
                    }
                }
            }
            Some(touches)
        })
    }

    /// The branch that `revision` names, by its name on the remote.
    pub fn branch(&self, revision: &str) -> Option<String> {
        let local = self.local();
        let named = local.find_reference(revision).ok()?;
        let target = named.target();
        let name = target
            .try_name()
            .unwrap_or(named.name())
            .as_bstr()
            .to_string();
        let remote = || Some(name.strip_prefix("refs/remotes/")?.split_once('/')?.1);
        name.strip_prefix("refs/heads/")
            .or_else(remote)
            .map(Into::into)
    }

    /// The host and the path of the remote `origin`.
    pub fn origin(&self) -> Option<(String, String)> {
        let local = self.local();
        let address = local
            .config_snapshot()
            .string("remote.origin.url")?
            .to_string();
        let url = gix::url::parse(address.as_str()).ok()?;
        Some((url.host()?.to_owned(), url.path.to_string()))
    }
}

/// By name, with a `/` after a folder's.
fn differing_children(
    local: &gix::Repository,
    [old, new]: [Option<ObjectId>; 2],
) -> Result<BTreeMap<String, [Version; 2]>> {
    let read =
        |id: Option<ObjectId>| id.map_or_else(|| Ok(local.empty_tree()), |id| local.find_tree(id));
    let (old, new) = (read(old)?, read(new)?);
    let (old, new) = (old.decode()?.entries, new.decode()?.entries);
    // Most commits change one child of a folder, however many it has.
    let is_same = |(old, new): &(&EntryRef, &EntryRef)| old == new;
    let start = old.iter().zip(&new).take_while(is_same).count();
    let (old, new) = (&old[start..], &new[start..]);
    let end = old
        .iter()
        .rev()
        .zip(new.iter().rev())
        .take_while(is_same)
        .count();

    let mut children: BTreeMap<String, [Version; 2]> = BTreeMap::new();
    for (side, entries) in [old, new].into_iter().enumerate() {
        for child in &entries[..entries.len() - end] {
            let ending = if child.mode.is_tree() { "/" } else { "" };
            let name = String::from_utf8_lossy(child.filename) + ending;
            let version = &mut children.entry(name.into_owned()).or_default()[side];
            anyhow::ensure!(version.is_none(), "two children have one name");
            *version = Some((child.mode.kind(), child.oid.to_owned()));
        }
    }
    children.retain(|_, [old, new]| old != new);
    Ok(children)
}

/// `None` for a folder.
fn how(versions: [Version; 2]) -> Option<How> {
    let kinds = versions.map(|version| version.map(|(kind, _)| kind));
    let is_ever = |kind| kinds.contains(&Some(kind));
    if is_ever(EntryKind::Tree) {
        None
    } else if is_ever(EntryKind::Link) || is_ever(EntryKind::Commit) {
        Some(How::Redirected)
    } else if kinds[0] == kinds[1] {
        Some(How::Edited)
    } else {
        Some(How::Rearranged)
    }
}
