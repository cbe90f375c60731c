//! Starts a server as a child process, and ends it with all that it started.

use std::process::Stdio as Pipe;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use super::endpoint::Process;
use super::fault::Failure;
use crate::text::words::quote;

/// All that a server gets of this process's environment, unless its entry names more.
const INHERITED: [&str; 7] = ["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"];
/// How long a server gets to act on each request to stop.
pub const GRACE: Duration = Duration::from_millis(500);

/// Dropping it kills the whole process group.
pub struct Running {
    pub child: Child,
    pub group: Pid,
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = kill_process_group(self.group, Signal::KILL);
    }
}

impl Running {
    /// `errors` is where its stderr goes.
    pub fn start(
        process: &Process,
        errors: Pipe,
    ) -> Result<(Self, ChildStdin, ChildStdout), Failure> {
        // Otherwise a server could read the variables that it was denied from /proc.
        #[cfg(target_os = "linux")]
        let _ =
            rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
        let inherited = INHERITED
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        let mut child = Command::new(&process.program)
            .args(&process.args)
            .env_clear()
            .envs(inherited)
            .envs(process.env.iter().cloned())
            .current_dir(&process.folder)
            .process_group(0)
            .stdin(Pipe::piped())
            .stdout(Pipe::piped())
            .stderr(errors)
            .spawn()
            .map_err(|error| cannot_start(process, &error.to_string()))?;
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        match (group, child.stdin.take(), child.stdout.take()) {
            (Some(group), Some(input), Some(output)) => Ok((Self { child, group }, input, output)),
            _ => Err(cannot_start(process, "it has no pipes")),
        }
    }

    /// Returns a moment after a crash, when something that it started may still hold its pipes open.
    pub async fn crash(&mut self) {
        if self.child.wait().await.is_ok_and(|status| status.success()) {
            std::future::pending().await
        }
        tokio::time::sleep(GRACE).await;
    }

    /// Its stdin must be closed first, as that is the polite request to stop.
    pub async fn stop(mut self) {
        for signal in [Signal::TERM, Signal::KILL] {
            if timeout(GRACE, self.child.wait()).await.is_ok() {
                return;
            }
            let _ = kill_process_group(self.group, signal);
        }
        let _ = timeout(GRACE, self.child.wait()).await;
    }
}

fn cannot_start(process: &Process, cause: &str) -> Failure {
    Failure::new(format!("cannot start {}: {cause}", quote(&process.program)))
        .help("install the program, or correct the command")
}
