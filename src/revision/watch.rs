//! Records which of the files that later commits change a reader of one revision has asked about.
//!
//! A reader sees a revision only through its listing and its store. So if a commit changes nothing
//! that the reader asked about, it would ask the same of that commit, and be told the same. That
//! holds whatever the reader is, so no list of the files that matter has to be kept beside it.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use gix::ObjectId;

use super::{Contents, Entry, FileType, Listing, Revision, Store};

/// What a commit does to one path.
pub struct Touch {
    pub path: String,
    pub how: How,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum How {
    /// A regular file has other contents.
    Edited,
    /// A regular file comes or goes, or its mode changes.
    Rearranged,
    /// It is or was a link or a submodule, which can stand in for any folder.
    Redirected,
}

pub struct Watch {
    files: BTreeMap<String, Asked>,
    /// The only ones that a search by name could newly find, or miss.
    rearranged: Vec<String>,
}

#[derive(Default)]
struct Asked {
    /// It was read or looked up, which is the only way to compare its contents.
    by_name: AtomicBool,
    /// A search found it, or would if it were there.
    in_search: AtomicBool,
}

impl Watch {
    pub fn over<'a>(touches: impl Iterator<Item = &'a Touch>) -> Self {
        let (mut files, mut rearranged) = (BTreeMap::new(), Vec::new());
        for Touch { path, how } in touches {
            files.insert(path.clone(), Asked::default());
            if *how == How::Rearranged {
                rearranged.push(path.clone());
            }
        }
        Self { files, rearranged }
    }

    /// Whether the reader could be told anything else after `touch`.
    pub fn notices(&self, touch: &Touch) -> bool {
        self.files
            .get(&touch.path)
            .is_none_or(|asked| match touch.how {
                How::Edited => asked.by_name.load(Relaxed),
                How::Rearranged => asked.by_name.load(Relaxed) || asked.in_search.load(Relaxed),
                How::Redirected => true,
            })
    }

    pub(super) fn look_up(&self, path: &str) {
        if let Some(asked) = self.files.get(path) {
            asked.by_name.store(true, Relaxed);
        }
    }

    pub(super) fn search_under(&self, prefix: &str) {
        let from = self
            .files
            .range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        for (_, asked) in from.take_while(|(path, _)| path.starts_with(prefix)) {
            asked.in_search.store(true, Relaxed);
        }
    }

    pub(super) fn search(&self, is_wanted: impl Fn(&str, FileType) -> bool) {
        for path in &self.rearranged {
            if is_wanted(path, FileType::Regular) {
                self.files[path].in_search.store(true, Relaxed);
            }
        }
    }
}

struct WatchedStore {
    inner: Arc<dyn Store>,
    watch: Arc<Watch>,
}

impl Store for WatchedStore {
    fn list(&self) -> Result<Listing> {
        Ok(self.inner.list()?.watched(&self.watch))
    }

    fn read(&self, entry: &Entry, max_bytes: usize) -> Result<Contents> {
        self.watch.look_up(&entry.path);
        self.inner.read(entry, max_bytes)
    }

    fn blob_id(&self, entry: &Entry) -> Option<ObjectId> {
        self.watch.look_up(&entry.path);
        self.inner.blob_id(entry)
    }
}

impl Revision {
    /// The same commit, which tells `watch` of every question.
    pub fn watched(self, watch: &Arc<Watch>) -> Self {
        Self {
            store: Arc::new(WatchedStore {
                inner: self.store,
                watch: Arc::clone(watch),
            }),
            side: self.side,
            files: self.files.watched(watch),
        }
    }
}
