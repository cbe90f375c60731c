//! A client that only lists, over raw JSON so that every field stays as the server sent it.

pub mod child;
mod cookies;
pub mod endpoint;
pub mod fault;
pub mod oauth;
pub mod persona;
mod progress;
pub mod rpc;
mod session;
mod sse;
mod stdio;
pub mod streamable;
mod transport;
pub mod web;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, stream};
use tokio::signal::unix::{SignalKind, signal};

use self::endpoint::Address;
pub use self::fault::Failure;
use self::oauth::{Authority, SignIn};
use self::persona::Persona;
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

/// Who a server is told is asking. What it lists may depend on any of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Client {
    pub persona: &'static Persona,
    /// `None` asks for the newest that the server speaks.
    pub revision: Option<Revision>,
    /// Whether to declare it even if the persona does not.
    pub elicitation: bool,
}

impl Default for Client {
    fn default() -> Self {
        Self {
            persona: &persona::FLOWPIN,
            revision: None,
            elicitation: false,
        }
    }
}

impl Client {
    pub fn is_stateless(self) -> bool {
        self.revision.is_some_and(Revision::is_stateless)
    }

    fn with_handshake(self) -> Self {
        Self {
            revision: Some(self.persona.revision),
            ..self
        }
    }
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

impl Bounds {
    /// The wait before each retry.
    fn delays(self) -> impl Iterator<Item = Duration> {
        (0..self.retries).map(move |retry| self.retry_delay.saturating_mul(1 << retry))
    }
}

#[derive(Clone, Debug)]
pub struct Listing {
    /// With the revision that the server agreed to.
    pub client: Client,
    pub lists: Lists,
    pub instructions: Option<Node>,
    pub capabilities: Option<Node>,
}

#[derive(Clone, Debug)]
pub struct Lists {
    pub tools: Vec<Node>,
    pub prompts: Vec<Node>,
    pub skills: Vec<Node>,
    pub resource_templates: Vec<Node>,
}

pub struct Job {
    pub name: String,
    pub address: Address,
    pub client: Client,
    /// Whom to list it as afterwards, under each kind of revision that it speaks.
    pub others: Vec<Client>,
    pub sign_in: SignIn,
}

impl Job {
    /// For all of its listings together.
    fn time_allowed(&self, bounds: Bounds) -> Duration {
        bounds.total + self.sign_in.time_for_a_person()
    }
}

pub struct Outcome {
    pub listing: Result<Listing, Failure>,
    /// For each of the job's `others`, unless the first listing failed.
    pub others: Vec<Result<Vec<Listing>, Failure>>,
    /// What was skipped or worked around.
    pub warnings: Vec<String>,
    /// Set if the server asked for OAuth, even if the listing then failed.
    pub authority: Option<Authority>,
    /// The access tokens that the server was sent, and may repeat.
    pub tokens: Vec<String>,
}

impl Outcome {
    fn of_failure(failure: Failure) -> Self {
        Self {
            listing: Err(failure),
            others: Vec::new(),
            warnings: Vec::new(),
            authority: None,
            tokens: Vec::new(),
        }
    }
}

/// Waits for `work`. If that `starts_processes`, a signal drops it, which ends them.
pub fn wait_for<T>(work: impl Future<Output = T>, starts_processes: bool) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let result = runtime.block_on(async {
        tokio::select! {
            biased;
            // A server has its own process group, so a signal to ours would leave it running.
            caught = interruption(), if starts_processes => {
                caught.context("cannot watch for signals")?;
                bail!("interrupted")
            }
            result = work => Ok(result),
        }
    });
    // This does not wait for a stuck name lookup.
    runtime.shutdown_background();
    result
}

/// Lists the servers concurrently. The results are in the order of `jobs`.
pub async fn list_all(jobs: &[Job], bounds: Bounds) -> Vec<Outcome> {
    let mut progress = Progress::new(jobs);
    let mut listings = stream::iter(jobs.iter().enumerate())
        .map(|(index, job)| async move { (index, session::list(job, bounds).await) })
        .buffer_unordered(SERVERS_AT_ONCE);
    let mut outcomes = BTreeMap::new();
    while outcomes.len() < jobs.len() {
        progress.show();
        let next = tokio::time::timeout(Duration::from_secs(1), listings.next());
        if let Ok(Some((index, outcome))) = next.await {
            progress.finish(index);
            outcomes.insert(index, outcome);
        }
    }
    outcomes.into_values().collect()
}

pub async fn interruption() -> std::io::Result<()> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    tokio::select! {
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
        _ = hangup.recv() => Ok(()),
    }
}
