//! Blocking calls to one repository's REST API, bounded in time, size and number.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::{HeaderMap, Method, StatusCode};
use http_body_util::{BodyExt, Limited};
use octocrab::Octocrab;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::variable;
use crate::report::console::log;
use crate::text::words::shorten;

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
const PAGE_SIZE: usize = 100;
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

struct Connection {
    client: Octocrab,
    runtime: tokio::runtime::Runtime,
    /// With no final `/`.
    url: String,
    repository: String,
    token: String,
}

#[derive(Clone)]
struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    body: Vec<u8>,
}

/// GitHub answered, but not with success.
#[derive(Debug)]
pub struct Refusal {
    status: StatusCode,
    is_rate_limit: bool,
    description: String,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.description)
    }
}

impl std::error::Error for Refusal {}

/// Whether GitHub said that it has no such thing.
pub fn is_absent(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<Refusal>()
        .is_some_and(|refusal| matches!(refusal.status.as_u16(), 404 | 422))
}

/// Whether the token lacks a permission.
pub fn is_forbidden(error: &anyhow::Error) -> bool {
    let refusal = error.downcast_ref::<Refusal>();
    refusal.is_some_and(|refusal| {
        matches!(refusal.status.as_u16(), 403 | 404) && !refusal.is_rate_limit
    })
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

pub fn api_url() -> String {
    variable("GITHUB_API_URL").unwrap_or_else(|| "https://api.github.com".to_owned())
}

fn token() -> Option<String> {
    ["INPUT_TOKEN", "GITHUB_TOKEN", "GH_TOKEN"]
        .into_iter()
        .find_map(variable)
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

fn now() -> u64 {
    jiff::Timestamp::now().as_second().unsigned_abs()
}

impl Connection {
    fn open(repository: Option<String>) -> Result<Self> {
        let token =
            token().context("there is no token; pass the `token` input, or set `GITHUB_TOKEN`")?;
        ensure!(
            token.bytes().all(|byte| byte.is_ascii_graphic()),
            "the token holds a space or a stray character"
        );
        let repository = repository.context("GITHUB_REPOSITORY is not set")?;
        let url = api_url().trim_end_matches('/').to_owned();
        let base = url
            .parse::<http::Uri>()
            .ok()
            .filter(|uri| uri.scheme().is_some());
        let base = base.context("GITHUB_API_URL is not a URL")?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let client = {
            let _inside = runtime.enter();
            // A run is told the repository's present name, so no reply of GitHub's is a redirect.
            let transport = crate::http::client()?
                .redirect(reqwest::redirect::Policy::none())
                .build()?;
            Octocrab::builder()
                .base_uri(base)?
                .personal_token(token.clone())
                .build_with_reqwest(transport)?
        };
        Ok(Self {
            client,
            runtime,
            url,
            repository: in_path(&repository),
            token,
        })
    }

    async fn send(
        &self,
        method: &Method,
        path: &str,
        body: Option<&Value>,
        max_bytes: usize,
    ) -> Result<Reply> {
        let Self {
            client,
            url,
            repository,
            ..
        } = self;
        let uri = if path.starts_with('/') {
            format!("{url}{path}")
        } else {
            format!("{url}/repos/{repository}/{path}")
        };
        let request = http::Request::builder()
            .method(method)
            .uri(uri)
            .header("accept", "application/vnd.github+json");
        let (head, body) = client
            .execute(client.build_request(request, body)?)
            .await?
            .into_parts();
        let body = Limited::new(body, max_bytes)
            .collect()
            .await
            .map_err(anyhow::Error::from_boxed)?;
        Ok(Reply {
            status: head.status,
            headers: head.headers,
            body: body.to_bytes().into(),
        })
    }
}

impl Reply {
    fn parse<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        serde_json::from_slice(&self.body)
            .with_context(|| format!("cannot read GitHub's reply for `{path}`"))
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The query for the page after this one, which holds `items`. `by_number` is the guess for a
    /// reply that does not say. Only the query is taken from a link, so that it cannot lead the
    /// token elsewhere.
    fn next_query(&self, items: usize, by_number: String) -> Option<String> {
        let Some(links) = self.header("link") else {
            return (items == PAGE_SIZE).then_some(by_number);
        };
        let next = links
            .split(',')
            .find(|link| link.contains("rel=\"next\""))?;
        Some(
            next.split(['?', '>'])
                .nth(1)
                .map_or(by_number, str::to_owned),
        )
    }

    fn message(&self) -> String {
        #[derive(Deserialize)]
        struct Failure {
            message: String,
        }
        serde_json::from_slice::<Failure>(&self.body)
            .map(|failure| failure.message)
            .unwrap_or_default()
    }

    /// The seconds to wait, if this is a rate limit. A 403 may also be a missing permission.
    fn rate_limit_wait(&self) -> Option<u64> {
        if !matches!(self.status.as_u16(), 403 | 429) {
            return None;
        }
        let number = |name| self.header(name)?.trim().parse::<u64>().ok();
        let is_spent = number("x-ratelimit-remaining") == Some(0);
        let until_reset = number("x-ratelimit-reset").filter(|_| is_spent);
        let says_so =
            is_spent || self.status == 429 || self.message().to_lowercase().contains("rate limit");
        number("retry-after")
            .or(until_reset.map(|reset| reset.saturating_sub(now()).saturating_add(1)))
            .or(says_so.then_some(60))
    }

    fn refusal(&self, call: &str, token: &str) -> Refusal {
        let wait = self.rate_limit_wait();
        let mut description = format!("GitHub answered `{call}` with {}", self.status.as_u16());
        let message = self.message().replace(token, "***").replace('\n', " ");
        if !message.is_empty() {
            description += &format!(" ({})", shorten(&message, 160));
        }
        if let Some(seconds) = wait {
            description += &format!("; the rate limit lifts in {seconds} s");
        }
        Refusal {
            status: self.status,
            is_rate_limit: wait.is_some(),
            description,
        }
    }
}
