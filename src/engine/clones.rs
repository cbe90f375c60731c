//! Finds the repositories in a folder of clones or mirrors.

use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::inputs::Kind;
use crate::revision::git::Repository;
use crate::revision::root::is_bare_repository;

/// Enough for `HOST/OWNER/NAME`. A clone that lies deeper in a repository is most likely a build's.
const DEEPEST_IN_REPOSITORY: usize = 3;
/// GitLab's groups nest 20 deep.
const DEEPEST: usize = 24;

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

pub fn among(paths: &[PathBuf]) -> Found {
    let mut found = Found::default();
    for path in paths {
        let is_in_repository = path.ancestors().any(|it| it.join(".git").exists());
        let deepest = if is_in_repository {
            DEEPEST_IN_REPOSITORY
        } else {
            DEEPEST
        };
        found.add(search(path, 0, deepest));
    }
    found.clones.sort();
    found.clones.dedup();
    found
}

impl Found {
    fn add(&mut self, other: Self) {
        self.clones.extend(other.clones);
        self.others.extend(other.others);
    }
}

fn search(path: &Path, depth: usize, deepest: usize) -> Found {
    let is_closed = path.ends_with("node_modules") || depth > 0 && path.is_symlink();
    let mut found = Found::default();
    if is_clone(path) {
        found.clones.push(path.to_owned());
        return found;
    }
    // A folder that cannot be read joins `others`, and listing those reports its fault.
    let children = (depth < deepest && (depth == 0 || !is_closed)).then(|| path.read_dir().ok());
    let (files, folders): (Vec<DirEntry>, _) = (children.flatten().into_iter().flatten().flatten())
        .partition(|child| child.file_type().is_ok_and(|it| it.is_file()));
    let below = folders.par_iter();
    let below = below.map(|folder| search(&folder.path(), depth + 1, deepest));
    for inner in below.collect::<Vec<_>>() {
        found.add(inner);
    }
    let is_agents = |path: &Path| Kind::of(&path.to_string_lossy()).is_some();
    if found.clones.is_empty() {
        // A folder with no clone in it is listed as a whole, in place of its parts.
        let is_listed = depth == 0 || !is_closed && path.is_dir() || is_agents(path);
        found.others = Vec::from_iter(is_listed.then(|| path.to_owned()));
    } else {
        let files = files.iter().map(DirEntry::path);
        found.others.extend(files.filter(|file| is_agents(file)));
    }
    found
}
