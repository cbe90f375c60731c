//! Commits of a git repository, read without running git.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, anyhow, bail};
use gix::ObjectId;
use gix::odb::pack::cache::lru::MemoryCappedHashmap;

use super::commit::ObjectSource;
use super::root::{self, is_bare_repository, relative, top_of_repository};
use super::trees::Trees;
use super::{Contents, Entry, Listing};

/// Trees can share subtrees, so a tiny commit can hold billions of paths.
pub const MAX_LISTING_BYTES: usize = 512 << 20;

/// For each core. Git stores most objects as a chain of changes to another.
const PACK_CACHE_BYTES: usize = 8 << 20;

pub const SHA256_IS_UNSUPPORTED: &str = "this repository uses SHA-256 object ids, and flowpin can read only SHA-1 commits; compare two checkouts with --base-dir";

#[derive(Clone)]
pub struct Repository {
    shared: gix::ThreadSafeRepository,
    trees: Arc<Trees>,
    /// Handles that no thread is using, kept for their caches.
    idle: Arc<Mutex<Vec<gix::Repository>>>,
    /// The top of the working tree, or the folder of a bare repository.
    pub top: PathBuf,
}

fn uses_sha256(top: &Path) -> bool {
    let read = |name| std::fs::read_to_string(top.join(name));
    let config = read(".git/config").or_else(|_| read("config"));
    let config = config.unwrap_or_default();
    config.lines().any(|line| {
        line.replace([' ', '\t'], "")
            .eq_ignore_ascii_case("objectformat=sha256")
    })
}

impl Repository {
    pub fn open(top: &Path) -> Result<Self> {
        let shared = gix::ThreadSafeRepository::open(top).map_err(|error| {
            let cause = if uses_sha256(top) {
                SHA256_IS_UNSUPPORTED.to_owned()
            } else {
                error.to_string()
            };
            anyhow!(
                "cannot open the git repository at {}: {cause}",
                top.display()
            )
        })?;
        Ok(Self {
            shared,
            trees: Arc::default(),
            idle: Arc::default(),
            top: top.to_owned(),
        })
    }

    /// The repository, bare or not, that holds the absolute path `inside`.
    pub fn around(inside: &Path) -> Result<Option<Self>> {
        let top = top_of_repository(inside);
        let outer = top.map(Self::open).transpose()?;
        let bare = root::nearest(inside, top, is_bare_repository);
        // A change could commit files that look like a repository, with a history of its choosing.
        let is_committed = |folder: &Path| {
            outer.as_ref().is_some_and(|outer| {
                let file = format!("HEAD:{}", relative(&folder.join("HEAD"), &outer.top));
                folder == outer.top || outer.local().rev_parse_single(file.as_str()).is_ok()
            })
        };
        match bare.filter(|folder| !is_committed(folder)) {
            Some(folder) => Self::open(folder).map(Some),
            None => Ok(outer),
        }
    }

    pub fn has_no_commits(&self) -> bool {
        let local = self.local();
        let references = local.references();
        references.is_ok_and(|it| it.all().is_ok_and(|mut all| all.next().is_none()))
    }

    /// Whether it has no working tree, so that only its commits can be read.
    pub fn is_bare(&self) -> bool {
        !self.top.join(".git").exists()
    }

    pub(super) fn local(&self) -> gix::Repository {
        let mut local = self.shared.to_thread_local();
        // A mirror fetches `refs/replace`, by which whoever can push could swap any commit for another.
        local.objects.ignore_replacements = true;
        local
    }

    /// The same repository, without the folders that have been unpacked so far.
    pub fn with_empty_cache(&self) -> Self {
        Self {
            trees: Arc::default(),
            ..self.clone()
        }
    }

    /// For reading many objects, from any thread.
    pub(super) fn with_cache<T>(&self, read: impl FnOnce(&gix::Repository) -> T) -> T {
        let idle = self.idle().pop();
        let local = idle.unwrap_or_else(|| {
            let mut local = self.local();
            local
                .objects
                .set_pack_cache(|| Box::new(MemoryCappedHashmap::new(PACK_CACHE_BYTES)));
            local
        });
        let outcome = read(&local);
        self.idle().push(local);
        outcome
    }

    fn idle(&self) -> MutexGuard<'_, Vec<gix::Repository>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The commit that `revision` names, in git's own notation.
    pub fn commit(&self, revision: &str) -> Result<ObjectId> {
        let repository = self.local();
        let object = repository
            .rev_parse_single(revision)
            .ok()
            .and_then(|id| id.object().ok());
        if let Some(commit) = object.and_then(|object| object.peel_to_commit().ok()) {
            return Ok(commit.id);
        }
        if repository.common_dir().join("reftable").is_dir() {
            bail!(
                "cannot look up `{revision}` in a reftable repository; pass the commit's full id (`git rev-parse`)"
            );
        }
        bail!(
            "the commit `{revision}` is not in this repository; check the name, or fetch it (in a workflow, set `fetch-depth: 2` on actions/checkout, or 0 for a branch)"
        )
    }

    /// `None` when the two share no history that this clone has.
    pub fn merge_base(&self, a: ObjectId, b: ObjectId) -> Option<ObjectId> {
        self.local()
            .merge_base(a, b)
            .ok()
            .flatten()
            .map(|id| id.detach())
    }

    pub fn has(&self, id: ObjectId) -> bool {
        self.local().has_object(id)
    }

    pub fn is_shallow(&self) -> bool {
        self.local().common_dir().join("shallow").exists()
    }

    /// As the commit records them, though a shallow clone may lack them.
    pub fn parents(&self, commit: ObjectId) -> Option<Vec<ObjectId>> {
        Some(
            self.local()
                .find_commit(commit)
                .ok()?
                .parent_ids()
                .map(|id| id.detach())
                .collect(),
        )
    }

    pub fn tree_of(&self, commit: ObjectId) -> Result<ObjectId> {
        let repository = self.local();
        let tree = repository
            .find_commit(commit)
            .and_then(|commit| Ok(commit.tree()?.id));
        tree.map_err(|error| self.unreadable(&format!("the top folder of {commit}"), &error))
    }

    /// Every file, link and submodule under a tree.
    pub fn files_under(&self, tree: ObjectId) -> Result<Listing> {
        self.trees.files(self, tree)
    }

    pub fn read_blob(&self, entry: &Entry, max_bytes: usize) -> Result<Contents> {
        let id = entry
            .blob_id()
            .with_context(|| format!("{} is not in git", entry.path))?;
        self.with_cache(|local| blob(local, id, max_bytes))
            .map_err(|error| self.unreadable(&entry.path, &error))
    }

    /// The error for an object that a commit or the index names, and that git cannot supply.
    pub(super) fn unreadable(&self, what: &str, error: &dyn Display) -> anyhow::Error {
        let packs = std::fs::read_dir(self.local().common_dir().join("objects/pack"));
        let mut packs = packs.into_iter().flatten().flatten();
        // Git marks each pack that came from a remote that promises the rest on demand.
        if packs.any(|pack| pack.path().extension() == Some("promisor".as_ref())) {
            anyhow!(
                "cannot read {what}: this partial clone lacks it, and flowpin fetches nothing; \
                 run `git fetch --refetch --no-filter`, or clone without `--filter`"
            )
        } else {
            anyhow!("cannot read {what} from git ({error}); run `git fsck`, or clone again")
        }
    }
}

fn blob(local: &gix::Repository, id: ObjectId, max_bytes: usize) -> Result<Contents, gix::Error> {
    let size = local.find_header(id)?.size();
    if size > max_bytes as u64 {
        return Ok(Contents::TooLarge(size));
    }
    Ok(Contents::Bytes(local.find_blob(id)?.take_data()))
}

impl ObjectSource for Repository {
    fn files(&self, commit: ObjectId) -> Result<Listing> {
        self.files_under(self.tree_of(commit)?)
            .with_context(|| format!("cannot list the commit {commit}"))
    }

    fn read(&self, _commit: ObjectId, entry: &Entry, max_bytes: usize) -> Result<Contents> {
        self.read_blob(entry, max_bytes)
    }
}
