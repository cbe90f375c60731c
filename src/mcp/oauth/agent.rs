//! Bounded requests to the URLs that OAuth metadata names. They carry none of the entry's headers.

use futures_util::future::LocalBoxFuture;
use oauth2::{AsyncHttpClient, HttpRequest, HttpResponse};
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use tokio::time::{sleep, timeout};
use url::{Host, Url};

use crate::mcp::fault::{Failure, Fault, is_temporary_status};
use crate::mcp::{Bounds, web};
use crate::text::hosts::is_loopback;
use crate::text::words::quote;

const MOST_BYTES: usize = 1 << 20;
const JSON: &str = "application/json";

pub struct Agent<'a> {
    client: reqwest::Client,
    pub server_name: &'a str,
    server_url: &'a Url,
    bounds: Bounds,
}

impl<'a> Agent<'a> {
    pub fn new(server_name: &'a str, server_url: &'a Url, bounds: Bounds) -> Result<Self, Fault> {
        Ok(Self {
            client: web::client(server_url)?,
            server_name,
            server_url,
            bounds,
        })
    }

    /// `text` as a URL, if the server may send flowpin or a browser there.
    pub fn admit(&self, text: &str) -> Result<Url, Failure> {
        let fault = match Url::parse(text) {
            Ok(url) => match objection(&url, self.server_url) {
                Some(objection) => objection,
                None => return Ok(url),
            },
            Err(_) => "is no URL",
        };
        Err(Failure::new(format!(
            "its OAuth metadata leads to {}, which {fault}",
            quote(text)
        )))
    }

    /// The JSON document at `url`, or `None` if there is no such document.
    pub async fn get<T: DeserializeOwned>(&self, url: &Url) -> Result<Option<T>, Failure> {
        let mut url = url.clone();
        for _ in 0..=web::MOST_REDIRECTS {
            let request = http::Request::get(url.as_str()).header(ACCEPT, JSON);
            let response = self
                .send(request.body(Vec::new()).map_err(unsendable)?)
                .await?;
            let status = response.status();
            match response.headers().get(LOCATION) {
                Some(location) if status.is_redirection() => {
                    // A gateway sends paths that it does not know to its sign-in page.
                    let location = String::from_utf8_lossy(location.as_bytes());
                    let Ok(next) = web::follow(&url, &location, "redirects") else {
                        break;
                    };
                    url = next;
                }
                _ if status.is_success() => return Ok(serde_json::from_slice(response.body()).ok()),
                _ if is_temporary_status(status.as_u16()) => {
                    let cause = format!("{} answered with HTTP {status}", shown(&url));
                    return Err(Failure::new(cause));
                }
                _ => break,
            }
        }
        Ok(None)
    }

    pub async fn post(&self, url: &Url, body: &Json) -> Result<HttpResponse, Failure> {
        let request = http::Request::post(url.as_str()).header(CONTENT_TYPE, JSON);
        let request = request
            .header(ACCEPT, JSON)
            .body(body.to_string().into_bytes());
        self.send(request.map_err(unsendable)?).await
    }

    /// Follows no redirect, since a request may hold a secret.
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, Failure> {
        let url = self.admit(&request.uri().to_string())?;
        let mut delays = self.bounds.delays();
        loop {
            let (method, server) = (request.method(), quote(self.server_name));
            tracing::debug!("sending {method} {} for {server}", shown(&url));
            let sent = timeout(self.bounds.request, self.send_once(&url, &request)).await;
            let sent = sent.unwrap_or_else(|_| Err(Fault::Network("it timed out".to_owned())));
            let may_pass = match &sent {
                Ok(response) => is_temporary_status(response.status().as_u16()),
                Err(fault) => fault.is_worth_retrying(),
            };
            match delays.next() {
                Some(delay) if may_pass => sleep(delay).await,
                _ => return sent.map_err(|fault| failure_at(&url, fault)),
            }
        }
    }

    async fn send_once(&self, url: &Url, request: &HttpRequest) -> Result<HttpResponse, Fault> {
        let sending = self
            .client
            .request(request.method().clone(), url.clone())
            .headers(request.headers().clone())
            .body(request.body().clone());
        let mut response = sending.send().await.map_err(web::network_fault)?;
        let mut whole = HttpResponse::default();
        *whole.status_mut() = response.status();
        *whole.headers_mut() = response.headers().clone();
        let body = crate::http::body_within(&mut response, MOST_BYTES)
            .await
            .map_err(web::network_fault)?;
        *whole.body_mut() =
            body.ok_or_else(|| Fault::fatal(format!("it sent more than {MOST_BYTES} bytes")))?;
        Ok(whole)
    }
}

impl<'c> AsyncHttpClient<'c> for Agent<'_> {
    type Error = Failure;
    type Future = LocalBoxFuture<'c, Result<HttpResponse, Failure>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(self.send(request))
    }
}

/// Why `server` may not name `url`. A server elsewhere has no business with this machine or the
/// addresses around it.
fn objection(url: &Url, server: &Url) -> Option<&'static str> {
    let is_all_local = is_loopback(url) && is_loopback(server);
    let is_allowed_plain = is_all_local && url.scheme() == "http" && server.scheme() == "http";
    if url.scheme() != "https" && !is_allowed_plain {
        return Some("is not HTTPS");
    }
    let is_public_name = matches!(url.host(), Some(Host::Domain(_))) && !is_loopback(url);
    if !is_public_name && !is_all_local && url.host() != server.host() {
        return Some("is this machine or a bare IP address");
    }
    None
}

/// Without its query, which may hold a secret.
fn shown(url: &Url) -> String {
    quote(&format!(
        "{}{}",
        url.origin().ascii_serialization(),
        url.path()
    ))
}

fn failure_at(url: &Url, fault: Fault) -> Failure {
    let failure = Failure::from(fault);
    Failure {
        cause: format!(
            "the OAuth request to {} failed: {}",
            shown(url),
            failure.cause
        ),
        ..failure
    }
}

fn unsendable(error: http::Error) -> Failure {
    Failure::new(format!("cannot make an OAuth request: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_may_name_only_https_and_only_a_local_one_this_machine() {
        let (remote, local) = ("https://mcp.example.com/mcp", "http://127.0.0.1:1/mcp");
        for (server, url, is_allowed) in [
            (remote, "https://id.example.org/token", true),
            (remote, "http://id.example.org/token", false),
            (remote, "file:///token", false),
            (remote, "https://localhost/token", false),
            (remote, "https://192.0.2.1/token", false),
            (
                "https://192.0.2.1/mcp",
                "https://192.0.2.1:8443/token",
                true,
            ),
            (local, "http://localhost:2/token", true),
            (local, "http://id.example.org/token", false),
            ("https://localhost/mcp", "http://localhost:2/token", false),
        ] {
            let found = objection(&url.parse().unwrap(), &server.parse().unwrap());
            assert_eq!(found.is_none(), is_allowed, "{server} names {url}");
        }
    }
}
