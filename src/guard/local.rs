//! A server that runs as the guard's child.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use tokio::process::{ChildStdin, ChildStdout};
use tokio::time::{Instant, sleep_until, timeout};

use super::Arrival;
use super::pipes::{Lines, Outbox};
use crate::mcp::Failure;
use crate::mcp::child::{GRACE, Running};
use crate::mcp::endpoint::Process;

pub struct Local {
    running: Running,
    pub input: Outbox<ChildStdin>,
    output: Lines<ChildStdout>,
    /// Once it has exited, when to stop reading what it wrote before.
    heard_until: Option<Instant>,
    _watchdog: Option<std::process::Child>,
}

impl Local {
    pub fn start(process: &Process) -> Result<Self, Failure> {
        let (running, input, output) = Running::start(process, Stdio::inherit())?;
        Ok(Self {
            _watchdog: watchdog(&running),
            running,
            input: Outbox::new(input),
            output: Lines::new(output),
            heard_until: None,
        })
    }

    /// Writes what is waiting meanwhile. It may be cancelled and called again.
    pub async fn next(&mut self, may_read: bool) -> Arrival {
        let was_full = self.input.is_full();
        loop {
            let heard_until = self.heard_until;
            let last_words = sleep_until(heard_until.unwrap_or_else(Instant::now));
            tokio::select! {
                biased;
                // A broken pipe is left for the end of its output to explain.
                _ = self.input.flush(), if !self.input.is_empty() => {
                    if was_full {
                        return Arrival::Room;
                    }
                }
                frame = self.output.next(), if may_read => match frame {
                    Some(frame) => return Arrival::Frame(frame),
                    None => break,
                },
                // Something that it started may hold the pipe open.
                _ = self.running.child.wait(), if heard_until.is_none() => {
                    self.heard_until = Some(Instant::now() + GRACE);
                }
                () = last_words, if may_read && heard_until.is_some() => break,
                else => std::future::pending().await,
            }
        }
        Arrival::End(match self.running.child.try_wait() {
            Ok(Some(status)) => format!("the server exited ({status})"),
            _ => "the server closed its stdout".to_owned(),
        })
    }

    pub async fn stop(mut self) {
        let _ = timeout(GRACE, self.input.flush()).await;
        drop(self.input);
        self.running.stop().await;
    }
}

/// A guard that is killed outright can end nothing. This shell, in the server's process group,
/// then sees its stdin close, and kills the group.
fn watchdog(running: &Running) -> Option<std::process::Child> {
    Command::new("/bin/sh")
        .args(["-c", "trap '' TERM; read _; sleep 1; kill -s KILL 0"])
        .process_group(running.group.as_raw_pid())
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .ok()
}
