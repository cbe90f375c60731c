//! A client that only lists, over raw JSON so that every field stays as the server sent it.

pub mod endpoint;
mod fault;
mod progress;
mod rpc;
mod session;
mod sse;
mod stdio;
mod streamable;
mod transport;
mod web;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use self::endpoint::Address;
pub use self::fault::Failure;
use self::progress::Progress;
use crate::syntax::{Limits, Node};
use crate::text::words::word_enum;

const SERVERS_AT_ONCE: usize = 16;

word_enum! {
    /// The protocol's revisions, oldest first.
    Revision {
        November2024 = "2024-11-05",
        March2025 = "2025-03-26",
        June2025 = "2025-06-18",
        November2025 = "2025-11-25",
        July2026 = "2026-07-28",
    }
}

impl Revision {
    const NEWEST_WITH_HANDSHAKE: Self = Self::November2025;
    const NEWEST: Self = Self::July2026;

    fn is_stateless(self) -> bool {
        self > Self::NEWEST_WITH_HANDSHAKE
    }
}

/// Who a server is told is asking. What it lists may depend on both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Client {
    /// `None` asks for the newest that the server speaks.
    pub revision: Option<Revision>,
    pub elicitation: bool,
}

/// What one server may cost.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub request: Duration,
    /// For a stdio server's first answer, before which it may have to install itself.
    pub startup: Duration,
    pub total: Duration,
    pub retries: u32,
    /// Before the first retry; it doubles for each later one.
    pub retry_delay: Duration,
    /// Of each list.
    pub pages: usize,
    /// Over all that the server sends.
    pub size: Limits,
}

#[derive(Debug)]
pub struct Listing {
    /// With the revision that the server agreed to.
    pub client: Client,
    pub tools: Vec<Node>,
    pub prompts: Vec<Node>,
    pub instructions: Option<Node>,
}

pub struct Job {
    pub name: String,
    pub address: Address,
    pub client: Client,
}

/// Lists the servers concurrently. The results are in the order of `jobs`.
pub fn list_all(jobs: Vec<Job>, bounds: Bounds) -> Result<Vec<Result<Listing, Failure>>> {
    if jobs.is_empty() {
        return Ok(Vec::new());
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let starts_processes = jobs
        .iter()
        .any(|job| matches!(job.address, Address::Process(_)));
    let results = runtime.block_on(async {
        tokio::select! {
            biased;
            // A server has its own process group, so a signal to ours would leave it running.
            caught = interruption(), if starts_processes => {
                caught.context("cannot watch for signals")?;
                bail!("interrupted")
            }
            results = run(jobs, bounds) => results,
        }
    });
    // This drops the tasks, which ends their servers, and does not wait for a stuck name lookup.
    runtime.shutdown_background();
    results
}

async fn run(jobs: Vec<Job>, bounds: Bounds) -> Result<Vec<Result<Listing, Failure>>> {
    let mut progress = Progress::new(jobs.iter().map(|job| job.name.clone()).collect());
    let slots = Arc::new(Semaphore::new(SERVERS_AT_ONCE));
    let mut tasks = JoinSet::new();
    for (index, job) in jobs.into_iter().enumerate() {
        let slots = Arc::clone(&slots);
        tasks.spawn(async move {
            let _slot = slots.acquire().await;
            (index, session::list(&job, bounds).await)
        });
    }
    let mut results = Vec::new();
    loop {
        progress.show();
        let Ok(next) = tokio::time::timeout(Duration::from_secs(1), tasks.join_next()).await else {
            continue;
        };
        let Some(finished) = next else { break };
        let (index, result) = finished?;
        progress.finish(index);
        results.push((index, result));
    }
    results.sort_by_key(|&(index, _)| index);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

async fn interruption() -> std::io::Result<()> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    tokio::select! {
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
        _ = hangup.recv() => Ok(()),
    }
}
