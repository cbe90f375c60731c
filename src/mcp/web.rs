//! What the two HTTP transports share: requests that stay on one origin, and bounded replies.

use std::error::Error;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::header::{
    ACCEPT, AUTHORIZATION, CONTENT_TYPE, COOKIE, HeaderMap, HeaderValue, LOCATION, USER_AGENT,
};
use reqwest::{Method, Response, redirect};
use serde::de::IgnoredAny;
use sse_stream::{Sse as Event, SseByteStream};
use url::Url;

use super::cookies::Cookies;
use super::endpoint::Remote;
use super::fault::{Failure, Fault, Refusal};
use super::oauth::Challenge;
use super::rpc::{Carrier, Inbox};
use crate::text::words::quote;

pub const MOST_REDIRECTS: usize = 5;
pub const EVENT_STREAM: &str = "text/event-stream";

#[derive(Clone)]
pub struct Web {
    client: reqwest::Client,
    pub url: Url,
    headers: HeaderMap,
    cookies: Arc<Cookies>,
}

/// It follows no redirect by itself.
pub fn client(server: &Url) -> Result<reqwest::Client, Fault> {
    // A server that stalls may close an idle connection with a request already on it, and nobody
    // can tell whether that ran. Only a TLS handshake costs enough to take that risk.
    let idle_connections = if server.scheme() == "http" {
        0
    } else {
        usize::MAX
    };
    crate::http::client()
        .map(|builder| builder.pool_max_idle_per_host(idle_connections))
        .and_then(|builder| Ok(builder.redirect(redirect::Policy::none()).build()?))
        .map_err(|error| Fault::fatal(format!("cannot set up HTTP: {error:#}")))
}

impl Web {
    pub fn new(remote: &Remote, bearer: Option<&HeaderValue>) -> Result<Self, Fault> {
        let mut headers = remote.headers.clone();
        if let Some(bearer) = bearer {
            headers.insert(AUTHORIZATION, bearer.clone());
        }
        Ok(Self {
            client: client(&remote.url)?,
            url: remote.url.clone(),
            headers,
            cookies: Arc::default(),
        })
    }

    /// The entry's own `User-Agent` stays.
    pub fn introduce_as(&mut self, user_agent: &str) {
        if let Ok(value) = HeaderValue::from_str(user_agent) {
            self.headers.entry(USER_AGENT).or_insert(value);
        }
    }

    /// The entry's headers, with the server's cookies after any of the entry's own.
    fn headers_for(&self, url: &Url) -> HeaderMap {
        let mut headers = self.headers.clone();
        let kept = self.cookies.header_for(url);
        let all = self.headers.get(COOKIE).into_iter().chain(&kept);
        let all: Vec<&[u8]> = all.map(HeaderValue::as_bytes).collect();
        if kept.is_some()
            && let Ok(joined) = HeaderValue::from_bytes(&all.join(&b"; "[..]))
        {
            headers.insert(COOKIE, joined);
        }
        headers
    }

    pub async fn post(
        &self,
        url: &Url,
        mut headers: HeaderMap,
        message: &dyn Display,
    ) -> Result<Response, Fault> {
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        headers.insert(
            ACCEPT,
            HeaderValue::from_static("application/json, text/event-stream"),
        );
        self.request(Method::POST, url, headers, Some(message))
            .await
    }

    /// Opens an event stream, and returns it with the URL that gave it.
    pub async fn listen(
        &self,
        mut headers: HeaderMap,
        inbox: &mut Inbox,
    ) -> Result<(Events, Url), Fault> {
        headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
        let response = self.request(Method::GET, &self.url, headers, None).await?;
        let response = accepted(response, inbox).await?;
        if !is_event_stream(&response) {
            let text = format!("{}, not an event stream", quote(&media_type(&response)));
            return Err(Fault::Refused(Refusal::other(text)));
        }
        let url = response.url().clone();
        Ok((Events::new(response, inbox), url))
    }

    /// Redirects are followed here, since the library would turn some POSTs into GETs, and would
    /// take headers that it does not know for credentials to any origin.
    pub async fn request(
        &self,
        method: Method,
        url: &Url,
        headers: HeaderMap,
        body: Option<&dyn Display>,
    ) -> Result<Response, Fault> {
        let mut url = url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let mut request = self
                .client
                .request(method.clone(), url.clone())
                .headers(self.headers_for(&url))
                .headers(headers.clone());
            if let Some(body) = body {
                request = request.body(body.to_string());
            }
            let response = request.send().await.map_err(network_fault)?;
            self.cookies.keep(response.headers(), response.url());
            let location = match response.headers().get(LOCATION) {
                Some(location) if response.status().is_redirection() => location.as_bytes(),
                _ => return Ok(response),
            };
            url = follow(&url, &String::from_utf8_lossy(location), "redirects")?;
        }
        Err(Fault::fatal(format!(
            "it redirects more than {MOST_REDIRECTS} times"
        )))
    }
}

/// Where `reference` leads from `url`, if that is on the same origin.
pub fn follow(url: &Url, reference: &str, verb: &str) -> Result<Url, Fault> {
    let next = url
        .join(reference)
        .map_err(|error| Fault::fatal(format!("it {verb} to an invalid URL: {error}")))?;
    if next.origin() != url.origin() {
        let cause = format!(
            "it {verb} to another origin, {}",
            quote(&next.origin().ascii_serialization())
        );
        let help = "nothing was sent there; if you trust that origin, make it the server's `url`";
        return Err(Fault::Fatal(Failure::new(cause).help(help)));
    }
    Ok(next)
}

/// The response if it is a success, or else what its status and body say.
pub async fn accepted(response: Response, inbox: &mut Inbox) -> Result<Response, Fault> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let challenge = Challenge::among(response.headers());
    let refusal = error_in(response, inbox).await.unwrap_or_default();
    Err(Fault::Refused(refusal.under(status, challenge)))
}

async fn error_in(response: Response, inbox: &mut Inbox) -> Option<Refusal> {
    let body = error_body(response, inbox).await?;
    let root = inbox.parse(&body, Carrier::Body).ok()??;
    root.given("error").map(Refusal::of)
}

/// The body of a refusal, which may come as an event.
pub async fn error_body(response: Response, inbox: &mut Inbox) -> Option<Vec<u8>> {
    if is_event_stream(&response) {
        let first = Events::new(response, inbox).next(inbox).await.ok()??;
        first.data.map(String::into_bytes)
    } else {
        body(response, inbox).await.ok()
    }
}

pub async fn body(mut response: Response, inbox: &mut Inbox) -> Result<Vec<u8>, Fault> {
    let mut body = Vec::new();
    loop {
        match response.chunk().await {
            Ok(Some(chunk)) => {
                inbox.charge(chunk.len())?;
                body.extend_from_slice(&chunk);
            }
            // Some servers close TLS without notice. JSON itself shows if it was cut short.
            Err(error) if serde_json::from_slice::<IgnoredAny>(&body).is_err() => {
                return Err(network_fault(error));
            }
            Ok(None) | Err(_) => return Ok(body),
        }
    }
}

fn media_type(response: &Response) -> String {
    let header = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok());
    header
        .unwrap_or_default()
        .split(';')
        .next()
        .unwrap_or_default()
        .trim()
        .to_ascii_lowercase()
}

pub fn is_event_stream(response: &Response) -> bool {
    media_type(response) == EVENT_STREAM
}

/// Gives the innermost cause, and never the URL, which may hold a credential.
pub fn network_fault(error: reqwest::Error) -> Fault {
    let stage = if error.is_connect() {
        "cannot connect"
    } else {
        "the connection failed"
    };
    let error = error.without_url();
    let innermost =
        std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
    let cause = format!("{stage}: {}", innermost.unwrap_or(&error));
    if cause.contains("certificate") {
        let help = "to trust a private CA, name its certificate in SSL_CERT_FILE";
        return Fault::Fatal(Failure::new(cause).help(help));
    }
    Fault::Network(cause)
}

pub struct Events {
    stream: BoxStream<'static, Result<Event, sse_stream::Error>>,
    received: Arc<AtomicUsize>,
    charged: usize,
}

impl Events {
    pub fn new(response: Response, inbox: &Inbox) -> Self {
        let received = Arc::new(AtomicUsize::new(0));
        let (counter, most) = (Arc::clone(&received), inbox.bytes_left());
        // Counted below the parser, which would buffer an endless event and skip endless comments.
        let bounded = response.bytes_stream().take_while(move |chunk| {
            let size = chunk.as_ref().map_or(0, |chunk| chunk.len());
            std::future::ready(counter.fetch_add(size, Ordering::Relaxed) + size <= most)
        });
        Self {
            stream: SseByteStream::new(bounded).boxed(),
            received,
            charged: 0,
        }
    }

    /// `None` once the stream has ended or broken.
    pub async fn next(&mut self, inbox: &mut Inbox) -> Result<Option<Event>, Fault> {
        let event = self.stream.next().await;
        let received = self.received.load(Ordering::Relaxed);
        inbox.charge(received - std::mem::replace(&mut self.charged, received))?;
        match event {
            Some(Err(sse_stream::Error::Utf8Parse(_))) => {
                Err(Fault::fatal("its event stream is not UTF-8"))
            }
            event => Ok(event.and_then(Result::ok)),
        }
    }
}

/// The JSON-RPC text of an event. It is empty for one that only primes or keeps alive.
pub fn message_in(event: &Event) -> &[u8] {
    let is_message = matches!(event.event.as_deref(), None | Some("" | "message"));
    event
        .data
        .as_deref()
        .filter(|_| is_message)
        .unwrap_or_default()
        .as_bytes()
}
