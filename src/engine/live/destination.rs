//! Where on disk a pin file goes.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::fleet::{Fleet, PinnedServer, catalog_of};
use crate::text::words::quote;

pub fn of(target: &PinnedServer, fleet: &Fleet) -> Result<PathBuf> {
    let (path, file) = (&target.path, fleet.root.join(&target.path));
    if target.pins.is_none()
        && let Some(why) = obstacle(target, fleet, &file)
    {
        bail!("cannot write {path} for {}: {why}", quote(&target.name));
    }
    if !is_inside(&file, &fleet.root) {
        bail!("cannot write {path}: a link leads out of the project");
    }
    Ok(file)
}

/// Whether the nearest folder above `file` that exists is under `root`, once links are followed.
pub fn is_inside(file: &Path, root: &Path) -> bool {
    let folder = file
        .ancestors()
        .skip(1)
        .find_map(|folder| folder.canonicalize().ok());
    matches!((folder, root.canonicalize()), (Some(folder), Ok(root)) if folder.starts_with(&root))
}

/// Why a new pin file may not be made at `file`.
fn obstacle(target: &PinnedServer, fleet: &Fleet, file: &Path) -> Option<String> {
    if let Some(twin) = twin_by_case(target, fleet, file) {
        return Some(format!(
            "{} differs from it only in letter case, and macOS and Windows would take their \
             pin files for one; rename one of the servers",
            quote(&twin)
        ));
    }
    file.symlink_metadata().ok()?;
    Some(
        match fleet
            .snapshot
            .get(&target.path)
            .and_then(|document| catalog_of(document))
        {
            Some(catalog) => format!("it pins the server {}", quote(&catalog.server)),
            None => "it exists, but was not read: is it ignored or excluded?".to_owned(),
        },
    )
}

/// A pinned server, or a file beside `file`, such as one that this run has just written.
fn twin_by_case(target: &PinnedServer, fleet: &Fleet, file: &Path) -> Option<String> {
    let mut pinned = fleet.pinned_names().into_iter();
    if let Some(server) = pinned.find(|server| differs_only_in_case(server, &target.name)) {
        return Some(server.to_owned());
    }
    let wanted = file.file_name()?.to_str()?;
    let neighbours = std::fs::read_dir(file.parent()?).ok()?.flatten();
    neighbours
        .filter_map(|entry| entry.file_name().into_string().ok())
        .find(|name| differs_only_in_case(name, wanted))
}

fn differs_only_in_case(one: &str, other: &str) -> bool {
    one != other && one.to_lowercase() == other.to_lowercase()
}
