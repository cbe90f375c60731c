//! A server as a child process, with one JSON message a line.

use std::collections::VecDeque;
use std::process::Stdio as Pipe;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::Value as Json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::endpoint::Process;
use super::fault::{Failure, Fault};
use super::rpc::{Carrier, Inbox, Outgoing};
use crate::syntax::Node;
use crate::text::words::quote;

/// All that a server gets of this process's environment, unless its entry names more.
const INHERITED: [&str; 7] = ["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "USER"];
/// How long a server gets to act on each request to stop.
const GRACE: Duration = Duration::from_millis(500);
const LOG_BYTES: usize = 8192;
const LOG_LINES: usize = 8;

pub struct Stdio {
    group: Group,
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// The part of a line read so far, which outlives a request that timed out.
    line: Vec<u8>,
    log: Arc<Mutex<VecDeque<u8>>>,
    logger: JoinHandle<()>,
}

/// The server and all that it started. Dropping it kills them.
struct Group(Pid);

impl Drop for Group {
    fn drop(&mut self) {
        let _ = kill_process_group(self.0, Signal::KILL);
    }
}

impl Stdio {
    pub fn start(process: &Process) -> Result<Self, Fault> {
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
            .stderr(Pipe::piped())
            .spawn()
            .map_err(|error| cannot_start(process, &error.to_string()))?;
        let group = child
            .id()
            .and_then(|id| Pid::from_raw(id.try_into().ok()?))
            .map(Group);
        let (Some(group), Some(input), Some(output), Some(errors)) = (
            group,
            child.stdin.take(),
            child.stdout.take(),
            child.stderr.take(),
        ) else {
            return Err(cannot_start(process, "it has no pipes"));
        };
        let log = Arc::default();
        let logger = tokio::spawn(keep_tail(errors, Arc::clone(&log)));
        Ok(Self {
            group,
            child,
            input,
            output: BufReader::new(output),
            line: Vec::new(),
            log,
            logger,
        })
    }

    pub async fn send(
        &mut self,
        message: &Outgoing,
        inbox: &mut Inbox,
    ) -> Result<Option<Node>, Fault> {
        self.write(&message.body).await;
        if message.ids.is_none() {
            return Ok(None);
        }
        loop {
            let line = self.read_line(inbox).await?;
            let incoming = inbox.read(&line, Carrier::Line, message)?;
            for answer in &incoming.answers {
                self.write(answer).await;
            }
            if let Some(reply) = incoming.reply {
                return reply.map(Some);
            }
        }
    }

    /// A broken pipe is left for the next read to explain, with what the server said last.
    async fn write(&mut self, message: &Json) {
        let _ = self
            .input
            .write_all(format!("{message}\n").as_bytes())
            .await;
    }

    async fn read_line(&mut self, inbox: &mut Inbox) -> Result<Vec<u8>, Fault> {
        loop {
            let available = tokio::select! {
                biased;
                read = self.output.fill_buf() => read.unwrap_or_default(),
                // Something that the server started may hold the pipe open after it crashed.
                () = crash(&mut self.child) => &[],
            };
            if available.is_empty() {
                return if self.line.is_empty() {
                    Err(self.exit().await)
                } else {
                    Ok(std::mem::take(&mut self.line))
                };
            }
            let end = memchr::memchr(b'\n', available);
            let taken = end.map_or(available.len(), |end| end + 1);
            inbox.charge(taken)?;
            self.line.extend_from_slice(&available[..taken]);
            self.output.consume(taken);
            if end.is_some() {
                return Ok(std::mem::take(&mut self.line));
            }
        }
    }

    async fn exit(&mut self) -> Fault {
        Fault::Exited(match timeout(GRACE, self.child.wait()).await {
            Ok(Ok(status)) => format!("it exited before answering ({status})"),
            _ => "it closed its stdout before answering".to_owned(),
        })
    }

    /// Ends the whole process group, and returns the last lines of its stderr.
    pub async fn stop(self) -> Vec<String> {
        let Self {
            group,
            mut child,
            input,
            log,
            mut logger,
            ..
        } = self;
        drop(input);
        if timeout(GRACE, child.wait()).await.is_err() {
            let _ = kill_process_group(group.0, Signal::TERM);
            let _ = timeout(GRACE, child.wait()).await;
        }
        drop(group);
        let _ = timeout(GRACE, async { tokio::join!(child.wait(), &mut logger) }).await;
        logger.abort();
        log.lock()
            .map(|mut log| last_lines(log.make_contiguous()))
            .unwrap_or_default()
    }
}

fn cannot_start(process: &Process, cause: &str) -> Fault {
    Failure::new(format!("cannot start {}: {cause}", quote(&process.program)))
        .help("install the program, or correct the command")
        .into()
}

async fn crash(child: &mut Child) {
    if child.wait().await.is_ok_and(|status| status.success()) {
        std::future::pending().await
    }
    tokio::time::sleep(GRACE).await;
}

async fn keep_tail(mut errors: ChildStderr, log: Arc<Mutex<VecDeque<u8>>>) {
    let mut chunk = vec![0; LOG_BYTES];
    while let Ok(read @ 1..) = errors.read(&mut chunk).await {
        let Ok(mut log) = log.lock() else { return };
        log.extend(&chunk[..read]);
        let excess = log.len().saturating_sub(LOG_BYTES);
        log.drain(..excess);
    }
}

fn last_lines(log: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(log);
    // A line that was cut could start with half of a secret, which masking would miss.
    let whole = text.lines().skip(usize::from(log.len() == LOG_BYTES));
    let lines: Vec<&str> = whole.filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(LOG_LINES)..]
        .iter()
        .map(|line| format!("stderr: {line}"))
        .collect()
}
