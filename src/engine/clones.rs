//! Finds the repositories in a folder of clones or mirrors.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::inputs::Kind;
use crate::revision::git::Repository;
use crate::revision::root::is_bare_repository;

/// Enough for `HOST/OWNER/NAME`.
const DEEPEST: usize = 3;

#[derive(Default)]
pub struct Found {
    /// In order of path.
    pub clones: Vec<PathBuf>,
    /// The folders and agents' files that lie beside them.
    pub others: Vec<PathBuf>,
}

/// A folder with such a name counts even if it is damaged, so that its fault is reported.
pub fn is_clone(folder: &Path) -> bool {
    let is_named_as_mirror = folder.extension().is_some_and(|ending| ending == "git");
    folder.join(".git").exists()
        || is_bare_repository(folder)
        || is_named_as_mirror && folder.is_dir()
}

/// Whether only its commits can be read. `git clone --no-checkout` leaves out the index too.
pub fn lacks_files(clone: &Path) -> bool {
    let git = clone.join(".git");
    let is_empty = || clone.read_dir().is_ok_and(|entries| entries.count() == 1);
    let has_no_files =
        is_clone(clone) && (!git.exists() || !git.join("index").exists() && is_empty());
    has_no_files && !Repository::open(clone).is_ok_and(|it| it.has_no_commits())
}

pub fn among(paths: &[PathBuf]) -> Result<Found> {
    let mut found = Found::default();
    for path in paths {
        found.search(path, 0)?;
    }
    found.clones.sort();
    found.clones.dedup();
    Ok(found)
}

impl Found {
    fn search(&mut self, path: &Path, depth: usize) -> Result<()> {
        if is_clone(path) {
            self.clones.push(path.to_owned());
            return Ok(());
        }
        let (clones, others) = (self.clones.len(), self.others.len());
        let is_closed = path.is_symlink() || path.ends_with("node_modules");
        if path.is_dir() && depth < DEEPEST && (depth == 0 || !is_closed) {
            let unreadable = || format!("cannot read {}", path.display());
            for child in path.read_dir().with_context(unreadable)? {
                self.search(&child.with_context(unreadable)?.path(), depth + 1)?;
            }
        }
        if self.clones.len() == clones {
            self.others.truncate(others);
            if depth == 0
                || path.is_dir() && !is_closed
                || Kind::of(&path.to_string_lossy()).is_some()
            {
                self.others.push(path.to_owned());
            }
        }
        Ok(())
    }
}
