//! From the job's workspace, which may be empty, and an event's commits to a [`Request`].

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use gix::ObjectId;

use super::api::Api;
use super::commits::Commits;
use super::objects::Objects;
use super::variable;
use crate::engine::policies::PolicyChoice;
use crate::engine::workspace::Selection;
use crate::engine::{Request, workflows};
use crate::inputs::Kind;
use crate::policy::DEFAULT_PATH;
use crate::revision::git::Repository;
use crate::revision::{Contents, Entry, Revision, Store, Target};
use crate::text::paths::folders_above;
use crate::text::source::Side;

pub struct Checkout {
    pub objects: Arc<Objects>,
    current: PathBuf,
    /// Where the top of the repository is, or would be if it were checked out.
    top: PathBuf,
}

impl Checkout {
    pub fn find(selection: &Selection, api: Arc<Api>) -> Result<Self> {
        let current = std::env::current_dir().context("cannot find the current folder")?;
        let workspace =
            variable("GITHUB_WORKSPACE").and_then(|folder| Path::new(&folder).canonicalize().ok());
        // With `path:`, actions/checkout puts the repository in a folder of the workspace.
        let named = selection
            .paths
            .first()
            .map(|path| normalise(&current.join(path)));
        let below = named.iter().flat_map(|named| named.ancestors());
        let outermost_below = below
            .filter(|folder| folder.starts_with(&current) && folder.join(".git").exists())
            .last();
        let top = Repository::find_top(&current)
            .filter(|top| {
                workspace
                    .as_ref()
                    .is_none_or(|workspace| top.starts_with(workspace))
            })
            .or(outermost_below);
        // The API stands in for a repository that cannot be opened.
        let local = top.and_then(|top| Repository::open(top).ok());
        let top = top.or(workspace.as_deref()).unwrap_or(&current).to_owned();
        Ok(Self {
            objects: Arc::new(Objects::new(local, api)),
            current,
            top,
        })
    }

    /// The files on disk, or those of `commit` if the job has checked nothing out.
    pub fn open_whole(&self, selection: &Selection, commit: Option<ObjectId>) -> Result<Request> {
        let on_disk = selection.open();
        let has_work = |request: &Request| {
            request
                .head
                .entries()
                .iter()
                .any(|entry| Kind::of(&entry.path).is_some())
        };
        if self.objects.local.is_some() || on_disk.as_ref().is_ok_and(has_work) {
            return on_disk;
        }
        match commit.filter(|_| self.objects.api.has_token()) {
            Some(head) => self.open(selection, Commits { head, base: None }),
            None if on_disk
                .as_ref()
                .is_ok_and(|request| request.head.entries().is_empty()) =>
            {
                bail!("nothing is checked out; run actions/checkout first, or pass a `token`")
            }
            None => on_disk,
        }
    }

    /// Reads commits alone, since earlier steps may have changed the files on disk.
    pub fn open(&self, selection: &Selection, commits: Commits) -> Result<Request> {
        let located = |path: &PathBuf| {
            self.path_from_top(path).with_context(|| {
                format!(
                    "cannot check {}: it is outside the repository",
                    path.display()
                )
            })
        };
        let here = [PathBuf::from(".")];
        let paths = if selection.paths.is_empty() {
            &here[..]
        } else {
            &selection.paths
        };
        let paths = paths.iter().map(located).collect::<Result<Vec<_>>>()?;
        let tip = commits.base.map(|base| base.tip);
        let start = commits.base.map(|base| base.start);
        let root = self.root(&paths, tip.unwrap_or(commits.head))?;
        let open = |commit, side| {
            Revision::open(
                CommitStore {
                    objects: Arc::clone(&self.objects),
                    commit,
                    root: root.clone(),
                },
                side,
            )
        };
        let open_base = |commit: Option<ObjectId>| {
            commit
                .map(|commit| open(commit, Side::Base))
                .transpose()
                .context("cannot read the base")
        };
        let (head, base) = rayon::join(|| open(commits.head, Side::Head), || open_base(start));
        let (base, head) = (base?, head?);
        let base_tip = open_base(tip.filter(|_| tip != start))?;
        let mut scope = Vec::new();
        for path in paths
            .iter()
            .map(|path| path.strip_prefix(&root).unwrap_or(""))
        {
            // A change could move a folder out of view and leave a link in its place.
            let target = match head.resolve(path)? {
                Target::File(entry) => entry.path,
                Target::NotAFile(target) => target,
                Target::Unsafe(_) if Kind::of(path).is_some() => path.to_owned(),
                Target::Unsafe(why) => bail!("cannot check {root}{path}: it {why}"),
            };
            let mut revisions = std::iter::once(&head).chain(&base).chain(&base_tip);
            if !revisions.any(|revision| holds(revision, path) || holds(revision, &target)) {
                bail!("cannot check {root}{path}: it is in neither revision");
            }
            scope.extend([path.to_owned(), target]);
        }
        scope.dedup();
        let policy = match &selection.config {
            None => PolicyChoice::Default,
            Some(config) => self.policy_choice(config, &root, commits)?,
        };
        let allowed_modules = selection.allowed_modules.clone();
        Ok(Request {
            head,
            base,
            base_tip,
            scope,
            policy,
            allowed_modules,
            root_prefix: root,
        })
    }

    /// The nearest folder around `paths` in which `trusted` has a policy; empty or ending in `/`.
    fn root(&self, paths: &[String], trusted: ObjectId) -> Result<String> {
        if paths.iter().any(String::is_empty) {
            return Ok(String::new());
        }
        let files = self.objects.files(trusted)?;
        let folders = Vec::from_iter(paths.iter().map(|path| format!("{path}/")));
        let is_root = |root: &String| {
            let policy = format!("{root}{DEFAULT_PATH}");
            folders.iter().all(|folder| folder.starts_with(root))
                && files.iter().any(|file| file.path == policy)
        };
        let candidates = folders
            .iter()
            .take(1)
            .flat_map(|folder| folders_above(folder));
        Ok(candidates
            .map(|folder| format!("{folder}/"))
            .find(is_root)
            .unwrap_or_default())
    }

    /// A policy that the change could have written is read from the commits, never from the disk.
    fn policy_choice(&self, config: &Path, root: &str, commits: Commits) -> Result<PolicyChoice> {
        let outside = PolicyChoice::Outside(config.to_owned());
        let Some(path) = self.path_from_top(config) else {
            return Ok(outside);
        };
        let leads_to_it =
            |file: &Entry| file.path == path || folders_above(&path).any(|up| up == file.path);
        let mut is_committed = false;
        for commit in std::iter::once(commits.head).chain(commits.base.map(|base| base.tip)) {
            is_committed = is_committed || self.objects.files(commit)?.iter().any(leads_to_it);
        }
        match path.strip_prefix(root) {
            _ if !is_committed => Ok(outside),
            Some(inside) => Ok(PolicyChoice::Named(inside.to_owned())),
            None => {
                bail!(
                    "the policy {path} is outside {root}, which has a policy of its own and so is the root"
                )
            }
        }
    }

    /// By name alone, as the workspace may lack the path or hold a link in its place.
    fn path_from_top(&self, path: &Path) -> Option<String> {
        let absolute = normalise(&self.current.join(path));
        Some(
            absolute
                .strip_prefix(&self.top)
                .ok()?
                .to_string_lossy()
                .into_owned(),
        )
    }
}

fn holds(revision: &Revision, path: &str) -> bool {
    path.is_empty()
        || revision.entry(path).is_some()
        || !revision.under(&format!("{path}/")).is_empty()
}

fn normalise(absolute: &Path) -> PathBuf {
    let normal = gix::path::normalize(absolute.into(), Path::new("/"));
    normal.as_deref().unwrap_or(absolute).components().collect()
}

struct CommitStore {
    objects: Arc<Objects>,
    commit: ObjectId,
    /// Empty or ending in `/`.
    root: String,
}

impl Store for CommitStore {
    fn list(&self) -> Result<Vec<Entry>> {
        let files = self.objects.files(self.commit)?;
        if self.root.is_empty() {
            return Ok(files);
        }
        // The workflows that run the gate are at the top, wherever the root is.
        let up = "../".repeat(self.root.matches('/').count());
        let from_root = |entry: Entry| {
            let path = match entry.path.strip_prefix(&self.root) {
                Some(inside) => inside.to_owned(),
                None if workflows::is_workflow(&entry.path) && Kind::of(&entry.path).is_none() => {
                    format!("{up}{}", entry.path)
                }
                None => return None,
            };
            Some(Entry { path, ..entry })
        };
        Ok(files.into_iter().filter_map(from_root).collect())
    }

    fn read(&self, entry: &Entry, max_bytes: usize) -> Result<Contents> {
        self.objects.read(self.commit, entry, max_bytes)
    }
}
