//! One commit as a revision, whether its objects are in a clone or behind an API.

use std::sync::Arc;

use anyhow::Result;
use gix::ObjectId;

use super::{Contents, Entry, Store, acts_from_above};

pub trait ObjectSource: Send + Sync {
    /// Every file and link of `commit`, with paths from the top of the repository.
    fn files(&self, commit: ObjectId) -> Result<Vec<Entry>>;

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
    fn list(&self) -> Result<Vec<Entry>> {
        let files = self.objects.files(self.id)?;
        if self.root_prefix.is_empty() {
            return Ok(files);
        }
        let outer = acts_from_above(&self.root_prefix);
        let mut seen_from_root = Vec::new();
        for entry in files {
            let path = match entry.path.strip_prefix(&self.root_prefix) {
                Some(inside) => Some(inside.to_owned()),
                None => outer.iter().find_map(|outer| outer.name_of(&entry.path)),
            };
            seen_from_root.extend(path.map(|path| Entry { path, ..entry }));
        }
        Ok(seen_from_root)
    }

    fn read(&self, entry: &Entry, max_bytes: usize) -> Result<Contents> {
        self.objects.read(self.id, entry, max_bytes)
    }
}
