//! Blocking calls to one repository's REST API, bounded in time, size and number.

mod connection;
mod reply;

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::connection::api_url;
use self::connection::{Connection, token};
use self::reply::{PAGE_SIZE, Reply, now};
pub use self::reply::{is_absent, is_forbidden};
use super::variable;
use crate::report::console::log;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// A recursive tree is at most 7 MB, and a page of comments at most 26 MB.
const MAX_REPLY_BYTES: usize = 32 << 20;
/// The workflow token has 1,000 requests an hour, which the repository's other jobs need too.
const MAX_REQUESTS: usize = 900;
/// A person's token has 5,000, and a commit of a log takes up to about six.
const MAX_HISTORY_REQUESTS: usize = 4500;
const MAX_ATTEMPTS: u32 = 3;
/// Over the whole run, for rate limits.
const MAX_WAIT_SECONDS: u64 = 90;
const MAX_PAGES: usize = 100;

/// Nothing is set up, and nothing is missed, until the first request.
#[derive(Default)]
pub struct Api {
    timeout: Option<Duration>,
    connection: OnceLock<Result<Connection, String>>,
    requests: AtomicUsize,
    /// The Unix time until which some thread already waits, and the seconds waited in all.
    waiting_until: AtomicU64,
    waited: AtomicU64,
    history: Option<History>,
}

/// For questions about the past, whose answers do not change during a run.
struct History {
    repository: String,
    replies: Mutex<HashMap<String, Reply>>,
}

/// A name as part of a URL's path. A branch keeps its slashes.
pub fn in_path(name: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'.')
        .remove(b'-')
        .remove(b'_');
    utf8_percent_encode(name, ESCAPED).to_string()
}

/// A path is under `/repos/OWNER/NAME/`, unless it starts with `/`.
impl Api {
    pub fn new(timeout: Option<Duration>) -> Self {
        Self {
            timeout,
            ..Self::default()
        }
    }

    /// `repository` is `OWNER/NAME`. Nothing is asked twice.
    pub fn for_history(repository: String) -> Self {
        let replies = Mutex::default();
        Self {
            history: Some(History {
                repository,
                replies,
            }),
            ..Self::default()
        }
    }

    pub fn has_token(&self) -> bool {
        token().is_some()
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.get_up_to(path, MAX_REPLY_BYTES)
    }

    pub fn get_up_to<T: DeserializeOwned>(&self, path: &str, max_bytes: usize) -> Result<T> {
        self.read(path, max_bytes)?.parse(path)
    }

    fn read(&self, path: &str, max_bytes: usize) -> Result<Reply> {
        let fetch = || self.request(&Method::GET, path, None, max_bytes);
        let Some(History { replies, .. }) = &self.history else {
            return fetch();
        };
        let mut replies = replies.lock().unwrap_or_else(PoisonError::into_inner);
        if !replies.contains_key(path) {
            replies.insert(path.to_owned(), fetch()?);
        }
        Ok(replies[path].clone())
    }

    /// Every item of a list. A list that cannot be read to its end is an error.
    pub fn get_all<T: DeserializeOwned>(&self, path: &str, filter: &str) -> Result<Vec<T>> {
        self.items(path, filter).collect()
    }

    /// The items of a list. Each page is fetched only when it is reached.
    pub fn items<T: DeserializeOwned>(
        &self,
        path: &str,
        filter: &str,
    ) -> impl Iterator<Item = Result<T>> {
        let numbered = move |page: usize| format!("{filter}per_page={PAGE_SIZE}&page={page}");
        let (mut items, mut next_query, mut page) = (Vec::new().into_iter(), Some(numbered(1)), 0);
        let mut next_item = move || {
            while items.len() == 0
                && let Some(query) = next_query.take()
            {
                page += 1;
                ensure!(
                    page <= MAX_PAGES,
                    "GitHub's list `{path}` has over {MAX_PAGES} pages"
                );
                let address = format!("{path}?{query}");
                let reply = self.read(&address, MAX_REPLY_BYTES)?;
                items = reply.parse::<Vec<T>>(path)?.into_iter();
                next_query = reply.next_query(items.len(), numbered(page + 1));
            }
            Ok(items.next())
        };
        std::iter::from_fn(move || next_item().transpose())
    }

    pub fn post<T: DeserializeOwned>(&self, path: &str, body: &Value) -> Result<T> {
        self.request(&Method::POST, path, Some(body), MAX_REPLY_BYTES)?
            .parse(path)
    }

    /// A `POST` with no parameters, whose reply says nothing.
    pub fn start(&self, path: &str) -> Result<()> {
        let nothing = Value::Object(serde_json::Map::new());
        self.request(&Method::POST, path, Some(&nothing), MAX_REPLY_BYTES)
            .map(drop)
    }

    pub fn patch(&self, path: &str, body: &Value) -> Result<()> {
        self.request(&Method::PATCH, path, Some(body), MAX_REPLY_BYTES)
            .map(drop)
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        self.request(&Method::DELETE, path, None, MAX_REPLY_BYTES)
            .map(drop)
    }

    /// A write is repeated only after a rate limit, since any other failure may have taken effect.
    fn request(
        &self,
        method: &Method,
        path: &str,
        body: Option<&Value>,
        max_bytes: usize,
    ) -> Result<Reply> {
        let (repository, most) = match &self.history {
            Some(history) => (Some(history.repository.clone()), MAX_HISTORY_REQUESTS),
            None => (variable("GITHUB_REPOSITORY"), MAX_REQUESTS),
        };
        let connect = || Connection::open(repository).map_err(|error| format!("{error:#}"));
        let connection = self
            .connection
            .get_or_init(connect)
            .as_ref()
            .map_err(|why| anyhow!("{why}"))?;
        let call = format!("{method} {}", path.split('?').next().unwrap_or(path));
        let timeout = self.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let mut attempt = 0;
        loop {
            attempt += 1;
            tracing::debug!("asking GitHub: {call}");
            let is_read = method == Method::GET;
            ensure!(
                !is_read || self.requests.fetch_add(1, Ordering::Relaxed) < most,
                "this run needs over {most} requests to GitHub"
            );
            let exchange = async {
                tokio::time::timeout(timeout, connection.send(method, path, body, max_bytes)).await
            };
            let Ok(outcome) = connection.runtime.block_on(exchange) else {
                bail!(
                    "GitHub did not answer `{call}` within {} s",
                    timeout.as_secs_f64()
                );
            };
            let (error, is_passing) = match outcome {
                Ok(reply) if reply.status.is_success() => return Ok(reply),
                Ok(reply) => {
                    let wait = reply.rate_limit_wait();
                    if wait.is_some_and(|seconds| attempt < MAX_ATTEMPTS && self.wait(seconds)) {
                        continue;
                    }
                    (
                        reply.refusal(&call, &connection.token).into(),
                        reply.status.is_server_error(),
                    )
                }
                Err(error) => (
                    anyhow!("no reply from GitHub to `{call}`: {}", error.root_cause()),
                    true,
                ),
            };
            if !(is_read && is_passing && attempt < MAX_ATTEMPTS) {
                return Err(error);
            }
            std::thread::sleep(Duration::from_millis(250) * attempt * attempt);
        }
    }

    /// Sleeps, unless the run's allowance for waiting would be passed.
    fn wait(&self, seconds: u64) -> bool {
        if seconds > MAX_WAIT_SECONDS {
            return false;
        }
        // Threads that wait at the same time are charged once.
        let (start, end) = (now(), now() + seconds);
        let added = end.saturating_sub(
            self.waiting_until
                .fetch_max(end, Ordering::Relaxed)
                .max(start),
        );
        if self.waited.fetch_add(added, Ordering::Relaxed) + added > MAX_WAIT_SECONDS {
            return false;
        }
        log(
            "note",
            &format!("waiting {seconds} s for GitHub's rate limit"),
        );
        std::thread::sleep(Duration::from_secs(seconds));
        true
    }
}
