//! `mode: install`: a copy of this binary, for the job's later steps.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::github::variable;
use crate::revision::write::write_atomically;

/// Returns the copy's path.
pub fn run() -> Result<PathBuf> {
    let temp = variable("RUNNER_TEMP").context("RUNNER_TEMP is not set")?;
    // The runner always makes this folder. One that we made would vanish with the container.
    ensure!(
        Path::new(&temp).is_dir(),
        "cannot install the binary: the runner's temp folder {temp} is not mounted here. \
         Update the runner to 2.329 or later, or use the action in `native/`, which needs no container"
    );
    // Without /proc, the entry point's own path still names the binary.
    let own = std::env::current_exe()
        .ok()
        .or_else(|| std::env::args_os().next().map(PathBuf::from));
    let bytes = std::fs::read(own.unwrap_or_default()).context("cannot read the running binary")?;
    let folder = Path::new(&temp).join("flowpin");
    let binary = folder.join("flowpin");
    write_atomically(&binary, &bytes)?;
    for path in [&folder, &binary] {
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o755))
            .with_context(|| format!("cannot make {} executable", path.display()))?;
    }
    Ok(binary)
}
