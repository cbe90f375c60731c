//! Git objects by id: from the checkout where it has them, and otherwise from the API, each once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use gix::ObjectId;
use serde::Deserialize;

use super::api::{Api, is_absent};
use super::event::{Object, Sha};
use crate::revision::commit::ObjectSource;
use crate::revision::git::{MAX_LISTING_BYTES, Repository};
use crate::revision::{Contents, Entry, FileType, Listing, Location};

pub const FETCH_ADVICE: &str = "set `fetch-depth: 2` on actions/checkout (0 for a push or a branch), or pass a `token` with `contents: read`";

pub struct Objects {
    pub local: Option<Repository>,
    pub api: Arc<Api>,
    listings: Cache<PartialListing>,
    blobs: Cache<Vec<u8>>,
}

/// The files under a tree, or as many of them as one reply gave.
#[derive(Default)]
struct PartialListing {
    files: Vec<Entry>,
    /// Subtrees that are still to be listed.
    folders: Vec<(String, ObjectId)>,
}

#[derive(Deserialize)]
struct Tree {
    tree: Vec<TreeEntry>,
    #[serde(default)]
    truncated: bool,
}

#[derive(Deserialize)]
struct TreeEntry {
    path: String,
    #[serde(default)]
    mode: String,
    #[serde(rename = "type")]
    kind: String,
    sha: Sha,
    size: Option<u64>,
}

impl ObjectSource for Objects {
    fn files(&self, commit: ObjectId) -> Result<Listing> {
        if let Some(local) = &self.local
            && let Ok(tree) = local.tree_of(commit)
        {
            match local.files_under(tree) {
                // A partial clone can have the commit without all of its trees.
                Err(_) if self.api.has_token() => {}
                files => return files.with_context(|| format!("cannot list the commit {commit}")),
            }
        }
        self.remote_files(commit)
            .map(Listing::of_entries)
            .with_context(|| format!("the commit {commit} is missing; {FETCH_ADVICE}"))
    }

    fn read(&self, commit: ObjectId, entry: &Entry, max_bytes: usize) -> Result<Contents> {
        if let Some(local) = self.local.as_ref().filter(|_| self.has_locally(entry)) {
            return local.read_blob(entry, max_bytes);
        }
        self.remote_contents(commit, entry, max_bytes)
            .with_context(|| {
                format!(
                    "cannot read {} of the commit {commit}; {FETCH_ADVICE}",
                    entry.path
                )
            })
    }
}

impl Objects {
    pub fn new(local: Option<Repository>, api: Arc<Api>) -> Self {
        Self {
            local,
            api,
            listings: Cache::default(),
            blobs: Cache::default(),
        }
    }

    pub fn has_locally(&self, entry: &Entry) -> bool {
        self.local
            .as_ref()
            .zip(entry.blob_id())
            .is_some_and(|(local, id)| local.has(id))
    }

    fn remote_contents(
        &self,
        commit: ObjectId,
        entry: &Entry,
        max_bytes: usize,
    ) -> Result<Contents> {
        let Location::Blob(id, mut size) = entry.location else {
            bail!("it is not in git")
        };
        if size.is_none() {
            // A partial clone lists a blob without knowing its size.
            size = self
                .remote_files(commit)?
                .into_iter()
                .find_map(|file| match file.location {
                    Location::Blob(other, size) if other == id => size,
                    _ => None,
                });
        }
        if let Some(size) = size.filter(|&size| size > max_bytes as u64) {
            return Ok(Contents::TooLarge(size));
        }
        let bytes = self
            .blobs
            .get(id, || self.fetch_blob(id, size, max_bytes))?;
        Ok(if bytes.len() > max_bytes {
            Contents::TooLarge(bytes.len() as u64)
        } else {
            Contents::Bytes(bytes.to_vec())
        })
    }

    fn fetch_blob(&self, id: ObjectId, size: Option<u64>, max_bytes: usize) -> Result<Vec<u8>> {
        #[derive(Deserialize)]
        struct Blob {
            content: String,
            encoding: Option<String>,
            size: Option<u64>,
        }
        let blob: Blob = self
            .api
            .get_up_to(&format!("git/blobs/{id}"), 2 * max_bytes + (64 << 10))?;
        let mut bytes = blob.content.into_bytes();
        if blob.encoding.as_deref() != Some("utf-8") {
            bytes.retain(|byte| !byte.is_ascii_whitespace());
            bytes = BASE64_STANDARD
                .decode(bytes)
                .context("GitHub's reply is not base64")?;
        }
        if let Some(size) = size.or(blob.size) {
            ensure!(
                bytes.len() as u64 == size,
                "GitHub sent {} of its {size} bytes",
                bytes.len()
            );
        }
        Ok(bytes)
    }

    fn remote_files(&self, commit: ObjectId) -> Result<Vec<Entry>> {
        let mut pending = vec![(
            String::new(),
            self.listings.get(commit, || self.fetch_top(commit))?,
        )];
        let (mut files, mut listing_bytes) = (Vec::new(), 0);
        while let Some((folder, listing)) = pending.pop() {
            let names = listing.files.iter().map(|file| &file.path);
            let names = names.chain(listing.folders.iter().map(|(name, _)| name));
            listing_bytes += names
                .map(|name| size_of::<Entry>() + folder.len() + name.len())
                .sum::<usize>();
            ensure!(
                listing_bytes <= MAX_LISTING_BYTES,
                "it holds too many files"
            );
            let placed = |file: &Entry| Entry {
                path: format!("{folder}{}", file.path),
                ..file.clone()
            };
            files.extend(listing.files.iter().map(placed));
            for (name, tree) in &listing.folders {
                pending.push((
                    format!("{folder}{name}/"),
                    self.listings.get(*tree, || self.subtree(*tree))?,
                ));
            }
        }
        Ok(files)
    }

    /// GitHub takes a commit for its tree, which saves a request, but does not promise to.
    fn fetch_top(&self, commit: ObjectId) -> Result<PartialListing> {
        #[derive(Deserialize)]
        struct Commit {
            tree: Object,
        }
        match self.fetch_listing(commit) {
            Err(error) if is_absent(&error) => self.fetch_listing(
                self.api
                    .get::<Commit>(&format!("git/commits/{commit}"))?
                    .tree
                    .sha
                    .0,
            ),
            listing => listing,
        }
    }

    fn subtree(&self, tree: ObjectId) -> Result<PartialListing> {
        match self
            .local
            .as_ref()
            .and_then(|local| local.files_under(tree).ok())
        {
            Some(files) => Ok(PartialListing {
                files: files.under("").collect(),
                folders: Vec::new(),
            }),
            None => self.fetch_listing(tree),
        }
    }

    /// A tree that is too large for one reply is listed a level at a time.
    fn fetch_listing(&self, tree: ObjectId) -> Result<PartialListing> {
        let mut reply: Tree = self.api.get(&format!("git/trees/{tree}?recursive=1"))?;
        let is_one_level = reply.truncated;
        if is_one_level {
            reply = self.api.get(&format!("git/trees/{tree}"))?;
            ensure!(
                !reply.truncated,
                "GitHub truncated its list of the folder {tree}"
            );
        }
        let mut listing = PartialListing::default();
        for TreeEntry {
            path,
            mode,
            kind,
            sha,
            size,
        } in reply.tree
        {
            let file_type = match mode.as_str() {
                _ if kind == "commit" => FileType::Submodule,
                "120000" => FileType::Link,
                _ => FileType::Regular,
            };
            match kind.as_str() {
                "blob" | "commit" => listing.files.push(Entry {
                    path,
                    file_type,
                    location: Location::Blob(sha.0, size),
                    is_executable: Some(mode == "100755"),
                }),
                "tree" if is_one_level => listing.folders.push((path, sha.0)),
                "tree" => {}
                _ => bail!("GitHub lists {path} as a `{kind}`"),
            }
        }
        Ok(listing)
    }
}

type Slot<T> = Arc<Mutex<Option<Arc<T>>>>;

/// Threads that want the same value wait for one fetch.
#[derive(Default)]
struct Cache<T>(Mutex<HashMap<ObjectId, Slot<T>>>);

impl<T> Cache<T> {
    fn get(&self, id: ObjectId, fetch: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let slot = Arc::clone(lock(&self.0).entry(id).or_default());
        let mut slot = lock(&slot);
        Ok(match &*slot {
            Some(value) => Arc::clone(value),
            None => Arc::clone(slot.insert(Arc::new(fetch()?))),
        })
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
