//! Where a project starts. Paths in reports and in the policy are relative to its root.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// The nearest folder from `start` upwards that `is_root` accepts, and never one above `top`.
pub fn nearest<'a>(
    start: &'a Path,
    top: Option<&Path>,
    is_root: impl Fn(&Path) -> bool,
) -> Option<&'a Path> {
    start
        .ancestors()
        .take_while(|folder| top.is_none_or(|top| folder.starts_with(top)))
        .find(|folder| is_root(folder))
}

/// The top of the git working tree that holds the absolute path `inside`.
pub fn top_of_repository(inside: &Path) -> Option<&Path> {
    nearest(inside, None, |folder| folder.join(".git").exists())
}

/// Whether `folder` is a repository with no working tree, such as a mirror.
pub fn is_bare_repository(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && folder.join("objects").is_dir() && !folder.ends_with(".git")
}

/// The nearest folder of the repository that has `marker` on disk, or else the repository's top.
pub fn on_disk<'a>(start: &'a Path, marker: &str) -> Option<&'a Path> {
    let top = top_of_repository(start);
    nearest(start, top, |folder| {
        folder.join(marker).symlink_metadata().is_ok()
    })
    .or(top)
}

pub fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().context("cannot find the current folder")
}

/// `path` as a revision that starts at `root` names it.
pub fn relative(path: &Path, root: &Path) -> String {
    let inside = path.strip_prefix(root).unwrap_or(path);
    inside.to_string_lossy().into_owned()
}

/// Resolves `.` and `..` by name alone, as the disk may lack the path or hold a link in its place.
pub fn normalise(absolute: &Path) -> PathBuf {
    let normal = gix::path::normalize(absolute.into(), Path::new("/"));
    normal.as_deref().unwrap_or(absolute).components().collect()
}
