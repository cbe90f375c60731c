//! What a reply from GitHub says: its data, its next page, or why it refuses and for how long.

use anyhow::{Context, Result};
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::text::words::shorten;

pub const PAGE_SIZE: usize = 100;

#[derive(Clone)]
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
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

impl Reply {
    pub fn parse<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        serde_json::from_slice(&self.body)
            .with_context(|| format!("cannot read GitHub's reply for `{path}`"))
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The query for the page after this one, which holds `items`. `by_number` is the guess for a
    /// reply that does not say. Only the query is taken from a link, so that it cannot lead the
    /// token elsewhere.
    pub fn next_query(&self, items: usize, by_number: String) -> Option<String> {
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
    pub fn rate_limit_wait(&self) -> Option<u64> {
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

    pub fn refusal(&self, call: &str, token: &str) -> Refusal {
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

pub fn now() -> u64 {
    jiff::Timestamp::now().as_second().unsigned_abs()
}
