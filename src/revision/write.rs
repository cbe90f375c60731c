//! Writes files whole or not at all, and leaves none that only root can remove.

use std::fs::{File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

const STAGED_PREFIX: &str = ".flowpin-";
const STAGED_SUFFIX_LENGTH: usize = 6;

/// Leaves the old file or the whole new one, never a part. A link at `path` is replaced, not
/// followed, since a change could have planted it.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes).with_context(|| format!("cannot write {}", path.display()))
}

/// Fails if anything is at `path` already.
pub fn create_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    stage(path, bytes)?.file.persist_noclobber(path)?;
    Ok(())
}

/// Removes the files that a killed run left in `folder`, unless another run is writing there.
pub fn clear_leftovers(folder: &Path) {
    let Ok(guard) = File::open(folder) else {
        return;
    };
    if matches!(guard.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
        return;
    }
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_staged_name) {
            // What cannot be removed does no harm, and the write that follows will say why.
            let _ = std::fs::remove_file(entry.path());
        }
    }
}

fn is_staged_name(name: &str) -> bool {
    name.strip_prefix(STAGED_PREFIX).is_some_and(|suffix| {
        suffix.len() == STAGED_SUFFIX_LENGTH
            && suffix.bytes().all(|byte| byte.is_ascii_alphanumeric())
    })
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.starts_with("/dev") && !path.starts_with("/dev/shm") {
        return std::fs::write(path, bytes);
    }
    stage(path, bytes)?.file.persist(path)?;
    Ok(())
}

struct Staged {
    file: NamedTempFile,
    /// The folder, under a shared lock that keeps [`clear_leftovers`] away.
    _guard: Option<File>,
}

/// A finished file beside `path`, with the permissions of any file that is there now.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<Staged> {
    let folder = folder_of(path);
    let owner = make_folder(folder)?;
    // Not every file system has locks.
    let guard = File::open(folder)
        .ok()
        .filter(|folder| folder.lock_shared().is_ok());
    let permissions = match path.symlink_metadata() {
        Ok(existing) if existing.is_file() => existing.permissions(),
        _ => Permissions::from_mode(0o666),
    };
    let mut file = tempfile::Builder::new()
        .prefix(STAGED_PREFIX)
        .rand_bytes(STAGED_SUFFIX_LENGTH)
        .permissions(permissions)
        .tempfile_in(folder)?;
    hand_over(file.as_file(), &owner);
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(Staged {
        file,
        _guard: guard,
    })
}

fn folder_of(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Makes `folder` and those above it. Returns the metadata of the nearest that was there before.
fn make_folder(folder: &Path) -> io::Result<Metadata> {
    match folder.metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound && folder != Path::new(".") => {
            let owner = make_folder(folder_of(folder))?;
            match std::fs::create_dir(folder) {
                Ok(()) => hand_over(&File::open(folder)?, &owner),
                // Another process made it meanwhile.
                Err(_) if folder.is_dir() => {}
                Err(error) => return Err(error),
            }
            Ok(owner)
        }
        existing => existing,
    }
}

/// A container runs as root, and what root leaves in the workspace breaks the next checkout on a
/// runner that is kept between jobs.
fn hand_over(file: &File, owner: &Metadata) {
    if rustix::process::geteuid().is_root() {
        // Some file systems have no owners, and a user namespace may not know this one.
        let _ = std::os::unix::fs::fchown(file, Some(owner.uid()), Some(owner.gid()));
    }
}
