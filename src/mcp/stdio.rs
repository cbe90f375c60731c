//! A server as a child process, with one JSON message a line.

use std::collections::VecDeque;
use std::process::Stdio as Pipe;
use std::sync::{Arc, Mutex};

use serde_json::Value as Json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::child::{GRACE, Running};
use super::endpoint::Process;
use super::fault::Fault;
use super::rpc::{Carrier, Inbox, Outgoing};
use crate::syntax::Node;

const LOG_BYTES: usize = 8192;
const LOG_LINES: usize = 8;

pub struct Stdio {
    server: Running,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    /// The part of a line read so far, which outlives a request that timed out.
    line: Vec<u8>,
    log: Arc<Mutex<VecDeque<u8>>>,
    logger: JoinHandle<()>,
}

impl Stdio {
    pub fn start(process: &Process) -> Result<Self, Fault> {
        let (mut server, input, output) = Running::start(process, Pipe::piped())?;
        let errors = server.child.stderr.take();
        let log = Arc::default();
        let logger = tokio::spawn(keep_tail(errors, Arc::clone(&log)));
        Ok(Self {
            server,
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
                () = self.server.crash() => &[],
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
        Fault::Exited(match timeout(GRACE, self.server.child.wait()).await {
            Ok(Ok(status)) => format!("it exited before answering ({status})"),
            _ => "it closed its stdout before answering".to_owned(),
        })
    }

    /// Ends the whole process group, and returns the last lines of its stderr.
    pub async fn stop(self) -> Vec<String> {
        let Self {
            server,
            input,
            log,
            mut logger,
            ..
        } = self;
        drop(input);
        server.stop().await;
        let _ = timeout(GRACE, &mut logger).await;
        logger.abort();
        log.lock()
            .map(|mut log| last_lines(log.make_contiguous()))
            .unwrap_or_default()
    }
}

async fn keep_tail(errors: Option<ChildStderr>, log: Arc<Mutex<VecDeque<u8>>>) {
    let Some(mut errors) = errors else { return };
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
