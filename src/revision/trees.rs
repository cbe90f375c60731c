//! Lists git trees. Each tree is unpacked once, so a base costs little after its head.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, anyhow, bail};
use gix::ObjectId;
use gix::bstr::ByteSlice;
use gix::objs::tree::EntryKind;
use rayon::prelude::*;

use super::git::{MAX_LISTING_BYTES, Repository};
use super::{Entry, FileType, Location};

#[derive(Default)]
pub struct Trees(Mutex<HashMap<ObjectId, Arc<Tree>>>);

/// In git's order, which is that of the paths.
struct Tree {
    /// All the children's names, one after another.
    names: String,
    children: Vec<Child>,
}

struct Child {
    name: Range<usize>,
    /// `None` for a folder.
    file_type: Option<FileType>,
    is_executable: bool,
    id: ObjectId,
}

/// A folder that is being listed.
struct Open<'t> {
    prefix: String,
    tree: &'t Tree,
    rest: std::slice::Iter<'t, Child>,
}

impl Trees {
    /// Every file, link and submodule under `top`, in order of path.
    pub fn files(&self, repository: &Repository, top: ObjectId) -> Result<Vec<Entry>> {
        let trees = self.all_under(repository, top)?;
        let mut open = vec![Open::new(String::new(), &trees[&top])];
        let mut entries = Vec::with_capacity(trees.values().map(|tree| tree.children.len()).sum());
        let mut listing_bytes = 0;
        while let Some(folder) = open.last_mut() {
            let Some(child) = folder.rest.next() else {
                open.pop();
                continue;
            };
            let path = [&folder.prefix, &folder.tree.names[child.name.clone()]].concat();
            listing_bytes += size_of::<Entry>() + path.len();
            if listing_bytes > MAX_LISTING_BYTES {
                bail!("it holds too many files");
            }
            match child.file_type {
                Some(file_type) => entries.push(Entry {
                    path,
                    file_type,
                    location: Location::Blob(child.id, None),
                    is_executable: Some(child.is_executable),
                }),
                None => open.push(Open::new(path + "/", &trees[&child.id])),
            }
        }
        Ok(entries)
    }

    /// A level at a time, on all cores.
    fn all_under(
        &self,
        repository: &Repository,
        top: ObjectId,
    ) -> Result<HashMap<ObjectId, Arc<Tree>>> {
        let mut trees = HashMap::new();
        let mut level = HashSet::from([top]);
        while !level.is_empty() {
            let unpacked = level.into_par_iter().map_init(
                || repository.local(),
                |local, id| Ok((id, self.get(local, id)?)),
            );
            let unpacked: Vec<(ObjectId, Arc<Tree>)> = unpacked.collect::<Result<_>>()?;
            let children = unpacked.iter().flat_map(|(_, tree)| &tree.children);
            level = children
                .filter(|child| child.file_type.is_none())
                .map(|child| child.id)
                .collect();
            trees.extend(unpacked);
            level.retain(|id| !trees.contains_key(id));
        }
        Ok(trees)
    }

    fn get(&self, local: &gix::Repository, id: ObjectId) -> Result<Arc<Tree>> {
        if let Some(tree) = self.known().get(&id) {
            return Ok(Arc::clone(tree));
        }
        let tree = Tree::read(local, id)
            .map_err(|error| anyhow!("cannot read the folder {id}: {error}"))?;
        Ok(Arc::clone(self.known().entry(id).or_insert(Arc::new(tree))))
    }

    fn known(&self) -> std::sync::MutexGuard<'_, HashMap<ObjectId, Arc<Tree>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'t> Open<'t> {
    fn new(prefix: String, tree: &'t Tree) -> Self {
        Self {
            prefix,
            tree,
            rest: tree.children.iter(),
        }
    }
}

impl Tree {
    fn read(local: &gix::Repository, id: ObjectId) -> Result<Self> {
        let mut tree = Self {
            names: String::new(),
            children: Vec::new(),
        };
        for child in local
            .find_tree(id)
            .map_err(|error| anyhow!("{error}"))?
            .iter()
        {
            let child = child.map_err(|error| anyhow!("{error}"))?;
            let start = tree.names.len();
            tree.names.push_str(&child.filename().to_str_lossy());
            tree.children.push(Child {
                name: start..tree.names.len(),
                file_type: match child.mode().kind() {
                    EntryKind::Blob | EntryKind::BlobExecutable => Some(FileType::Regular),
                    EntryKind::Link => Some(FileType::Link),
                    EntryKind::Commit => Some(FileType::Submodule),
                    EntryKind::Tree => None,
                },
                is_executable: child.mode().is_executable(),
                id: child.object_id(),
            });
        }
        Ok(tree)
    }
}
