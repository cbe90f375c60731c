//! One commit as a revision, whether its objects are in a clone or behind an API.

use std::sync::Arc;

use anyhow::Result;
use gix::ObjectId;

use super::{Contents, Entry, Listing, Store, acts_from_above};

pub trait ObjectSource: Send + Sync {
    /// Every file and link of `commit`, with paths from the top of the repository.
    fn files(&self, commit: ObjectId) -> Result<Listing>;

    /// `entry` is a file of `commit`.
    fn read(&self, commit: ObjectId, entry: &Entry, max_bytes: usize) -> Result<Contents>;
}

pub struct Commit {
    pub objects: Arc<dyn ObjectSource>,
    pub id: ObjectId,
    /// From the top of the repository to the root: empty, or ending in `/`.
    pub root_prefix: String,
}

impl Store for Commit {
    fn list(&self) -> Result<Listing> {
        let files = self.objects.files(self.id)?;
        if self.root_prefix.is_empty() {
            return Ok(files);
        }
        let mut seen_from_root = Vec::new();
        for mut entry in files.under(&self.root_prefix) {
            entry.path.drain(..self.root_prefix.len());
            seen_from_root.push(entry);
        }
        for outer in acts_from_above(&self.root_prefix) {
            for entry in files.under(&outer.from_top) {
                if !entry.path.starts_with(&self.root_prefix)
                    && let Some(path) = outer.name_of(&entry.path)
                {
                    seen_from_root.push(Entry { path, ..entry });
                }
            }
        }
        Ok(Listing::of_entries(seen_from_root))
    }

    fn read(&self, entry: &Entry, max_bytes: usize) -> Result<Contents> {
        self.objects.read(self.id, entry, max_bytes)
    }
}
