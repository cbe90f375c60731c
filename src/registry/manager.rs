//! Runs a package manager with the user's settings and none of the repository's.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};
use tempfile::TempDir;
use tokio::process::Command;

use crate::text::secrets::masked;
use crate::text::words::{quote, shorten};

pub struct Manager {
    folder: TempDir,
    /// Set on top of the user's environment.
    pub variables: Vec<(&'static str, String)>,
}

/// A manager that ran and failed.
#[derive(Debug)]
pub struct Refusal {
    program: String,
    pub stderr: String,
}

impl Manager {
    pub fn new() -> Result<Self> {
        let folder = TempDir::new().context("cannot make a temporary folder")?;
        let manager = Self {
            folder,
            variables: Vec::new(),
        };
        // Without these, npm and uv would look for a project's settings in the folders above.
        manager.write("package.json", "{}")?;
        manager.write("uv.toml", "")?;
        Ok(manager)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        std::fs::write(self.folder().join(name), text).context("cannot write a temporary file")
    }

    /// Returns what it printed. Spaces separate the `options`, which the `operands` follow.
    pub async fn run(&self, program: &str, options: &str, operands: &[String]) -> Result<String> {
        let output = Command::new(program)
            .args(options.split_whitespace())
            .args(operands)
            .envs(self.variables.iter().cloned())
            .current_dir(self.folder())
            .stdin(Stdio::null())
            .kill_on_drop(true)
            .output()
            .await
            .with_context(|| format!("cannot start {}", quote(program)))?;
        if !output.status.success() {
            return Err(Refusal {
                program: program.to_owned(),
                stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
            }
            .into());
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

impl std::error::Error for Refusal {}

impl std::fmt::Display for Refusal {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let lines = self.stderr.lines().take(3);
        let words = lines.flat_map(|line| line.trim_start_matches("npm error").split_whitespace());
        let said = masked(&Vec::from_iter(words).join(" "), []);
        write!(
            out,
            "{} failed: {}",
            quote(&self.program),
            shorten(&said, 250)
        )
    }
}
