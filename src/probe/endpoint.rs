//! The model's HTTP endpoint: where the key may go, and how long and how often it is asked.

use std::cell::Cell;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::header::{HeaderMap, HeaderValue, RETRY_AFTER};
use reqwest::{StatusCode, redirect};
use serde_json::Value as Json;
use tokio::time::{Instant, sleep_until, timeout};
use url::Url;

use super::Options;
use super::canary::{has_piece_of, letters_and_digits};
use super::wire::{Chat, Reply};
use crate::mcp::Failure;
use crate::mcp::fault::is_temporary_status;
use crate::mcp::web::network_fault;
use crate::report::escape::Escaper;
use crate::text::hosts::is_loopback;
use crate::text::words::shorten;

pub const KEY_VARIABLE: &str = "FLOWPIN_MODEL_KEY";

const RETRY_DELAYS: [Duration; 3] = [
    Duration::from_millis(500),
    Duration::from_secs(1),
    Duration::from_secs(2),
];
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const MOST_REPLY_BYTES: usize = 1 << 20;
/// More than a report shows of one line.
const LONGEST_QUOTE: usize = 2000;
/// How much of the key is looked for in encoded text. A shorter key, such as `none`, is a common word.
const KEY_PIECE: usize = 16;

pub struct Endpoint {
    client: reqwest::Client,
    url: Url,
    options: Options,
    pub key: Option<String>,
    requests_left: Cell<u32>,
    /// A `Retry-After` holds back every conversation, not only the one that met it.
    not_before: Cell<Instant>,
}

pub enum Answer {
    Reply(Reply),
    /// It objects to this request, and may take others.
    Rejection(String),
}

struct Response {
    status: StatusCode,
    retry_after: Option<Duration>,
    body: Vec<u8>,
}

impl Endpoint {
    pub fn new(options: &Options, key: Option<String>) -> Result<Self> {
        let mut url = Url::parse(&options.url).context("the model's URL is not valid")?;
        ensure!(
            matches!(url.scheme(), "http" | "https"),
            "the model's URL must start with `https://` or `http://`"
        );
        ensure!(
            url.username().is_empty() && url.password().is_none(),
            "the model's URL holds a credential: give the key in {KEY_VARIABLE}"
        );
        ensure!(
            key.is_none() || url.scheme() == "https" || is_loopback(&url),
            "{KEY_VARIABLE} goes over plain HTTP only to loopback: use an `https` URL"
        );
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(options.api.path());
        }
        let mut headers = HeaderMap::new();
        for (name, value) in options.api.headers(key.as_deref()) {
            let value = HeaderValue::from_str(&value);
            let value = value.map_err(|_| anyhow!("{KEY_VARIABLE} holds a control character"))?;
            headers.insert(name, value);
        }
        // A redirect would take the key elsewhere.
        let mut client = crate::http::client()?.redirect(redirect::Policy::none());
        // So could a proxy, or a name server's answer for a name under `localhost`.
        if is_loopback(&url) {
            let addresses: [SocketAddr; 2] = [
                (Ipv4Addr::LOCALHOST, 0).into(),
                (Ipv6Addr::LOCALHOST, 0).into(),
            ];
            let name = url.domain().unwrap_or("localhost");
            client = client.no_proxy().resolve_to_addrs(name, &addresses);
        }
        Ok(Self {
            client: client.default_headers(headers).build()?,
            url,
            options: options.clone(),
            key,
            requests_left: options.max_requests.into(),
            not_before: Instant::now().into(),
        })
    }

    pub async fn ask(&self, chat: &Chat) -> Result<Answer> {
        let Options { api, model, .. } = &self.options;
        let request = api.request(chat, model, self.options.max_tokens);
        let response = self.post_with_retries(&request).await?;
        let body = serde_json::from_slice(&response.body).unwrap_or_default();
        let answer = || self.describe(&response, &body);
        match response.status.as_u16() {
            200..300 => api
                .reply(&body)
                .map(Answer::Reply)
                .with_context(|| format!("{}, which is no reply of the `{api}` API", answer())),
            400 | 413 | 422 => Ok(Answer::Rejection(answer())),
            300..400 => bail!("{}; no redirect is followed", answer()),
            401 | 403 => bail!("{}; check {KEY_VARIABLE}", answer()),
            404 => bail!(
                "{}; check the model's name, the API, and that the URL ends in `/v1`",
                answer()
            ),
            _ => bail!(answer()),
        }
    }

    async fn post_with_retries(&self, request: &Json) -> Result<Response> {
        let mut delays = RETRY_DELAYS.into_iter();
        loop {
            while Instant::now() < self.not_before.get() {
                sleep_until(self.not_before.get()).await;
            }
            let left = self.requests_left.get().checked_sub(1);
            let left = left.context("retries have used up `--max-requests`")?;
            self.requests_left.set(left);

            // One that timed out is not repeated, as the model may be at work on it still.
            let seconds = self.options.timeout.as_secs_f64();
            let outcome = timeout(self.options.timeout, self.post(request)).await;
            let outcome = outcome.map_err(|_| {
                anyhow!("the model gave no answer in {seconds} s: raise `--timeout`")
            })?;
            let (is_temporary, asked) = match &outcome {
                Ok(reply) => (
                    is_temporary_status(reply.status.as_u16()),
                    reply.retry_after,
                ),
                Err(error) => (error.is::<Failure>(), None),
            };
            let Some(delay) = delays.next().filter(|_| is_temporary) else {
                return outcome.context("the model could not be asked");
            };
            let wait = asked.unwrap_or(delay);
            ensure!(
                wait <= LONGEST_WAIT,
                "the endpoint asks for a wait of {} s, and the longest is {} s",
                wait.as_secs(),
                LONGEST_WAIT.as_secs()
            );
            let until = self.not_before.get().max(Instant::now() + wait);
            self.not_before.set(until);
        }
    }

    /// An error is a [`Failure`] if the connection failed.
    async fn post(&self, request: &Json) -> Result<Response> {
        let failure = |error| Failure::from(network_fault(error));
        let sending = self.client.post(self.url.clone()).body(request.to_string());
        let mut response = sending.send().await.map_err(failure)?;
        let status = response.status();
        tracing::debug!("the model's endpoint answered with {status}");
        let body = crate::http::body_within(&mut response, MOST_REPLY_BYTES)
            .await
            .map_err(failure)?;
        let body = body
            .with_context(|| format!("its reply is over the limit of {MOST_REPLY_BYTES} bytes"))?;
        Ok(Response {
            status,
            retry_after: response.headers().get(RETRY_AFTER).and_then(wait_in),
            body,
        })
    }

    /// The endpoint's `text`, fit to show. It knows the key, and may repeat it escaped or encoded.
    pub fn without_key(&self, text: &str) -> String {
        let masked = Escaper::new(self.key.as_slice()).mask(&shorten(text, LONGEST_QUOTE));
        let key = letters_and_digits(self.key.as_deref().unwrap_or("").as_bytes());
        if has_piece_of(&key, KEY_PIECE, &masked) {
            return format!("(left out, as it holds {KEY_VARIABLE})");
        }
        masked
    }

    fn describe(&self, response: &Response, body: &Json) -> String {
        let whole = String::from_utf8_lossy(&response.body);
        let text = body["error"]["message"].as_str().unwrap_or(&whole).trim();
        let text = Escaper::default().line(&self.without_key(text));
        let status = response.status.as_u16();
        match shorten(&text, 300).as_ref() {
            "" => format!("the endpoint answered with HTTP {status}"),
            text => format!("the endpoint answered with HTTP {status} and “{text}”"),
        }
    }
}

/// A `Retry-After` is a number of seconds, or a date.
fn wait_in(header: &HeaderValue) -> Option<Duration> {
    let text = header.to_str().ok()?.trim();
    let seconds = text.parse().ok().or_else(|| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text);
        let wait = jiff::Timestamp::now().duration_until(date.ok()?);
        Some(wait.as_secs_f64().max(0.0))
    });
    Duration::try_from_secs_f64(seconds?).ok()
}
