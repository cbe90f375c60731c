//! Streamable HTTP: one POST a message, answered with JSON or an event stream.

use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Method, Response};

use super::Revision;
use super::fault::{Fault, Refusal};
use super::rpc::{Carrier, Inbox, Outgoing};
use super::web::{self, Events, Web};
use crate::syntax::Node;
use crate::text::words::Word;

pub const SESSION_ID: &str = "mcp-session-id";
pub const FAREWELL: Duration = Duration::from_secs(2);
/// Before resuming a stream, unless the server says how long.
pub const RESUME_DELAY: Duration = Duration::from_millis(250);

pub struct Streamable {
    pub web: Web,
    session: Option<HeaderValue>,
    revision: Option<Revision>,
}

impl Streamable {
    pub fn new(web: Web) -> Self {
        Self {
            web,
            session: None,
            revision: None,
        }
    }

    fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        if let Some(session) = &self.session {
            headers.insert(SESSION_ID, session.clone());
        }
        if let Some(revision) = self.revision {
            headers.insert(
                "mcp-protocol-version",
                HeaderValue::from_static(revision.word()),
            );
        }
        headers
    }

    fn is_stateless(&self) -> bool {
        self.revision.is_some_and(Revision::is_stateless)
    }

    pub async fn send(
        &mut self,
        message: &Outgoing,
        inbox: &mut Inbox,
    ) -> Result<Option<Node>, Fault> {
        let opens_session = message.method == "initialize";
        self.session.take_if(|_| opens_session);
        self.revision = message.revision;
        let mut headers = self.headers();
        if self.is_stateless() {
            headers.insert("mcp-method", HeaderValue::from_static(message.method));
        }
        let response = self.web.post(&self.web.url, headers, &message.body).await?;
        let response = match web::accepted(response, inbox).await {
            Err(Fault::Refused(refusal)) if self.session.is_some() && ends_session(&refusal) => {
                self.session = None;
                return Err(Fault::Expired(
                    "it keeps ending the session (HTTP 404)".to_owned(),
                ));
            }
            accepted => accepted?,
        };
        if opens_session {
            self.session = response.headers().get(SESSION_ID).cloned();
        }
        if message.ids.is_none() {
            return Ok(None);
        }
        if web::is_event_stream(&response) {
            return self.await_reply(response, message, inbox).await.map(Some);
        }
        let status = response.status();
        let body = web::body(response, inbox).await?;
        match inbox.read(&body, Carrier::Body, message)?.reply {
            Some(reply) => reply.map(Some),
            None => {
                let text = format!("HTTP {status}, but no reply to `{}`", message.method);
                Err(Fault::Refused(Refusal::other(text)))
            }
        }
    }

    /// Stops at the reply, since the stream may stay open.
    async fn await_reply(
        &self,
        response: Response,
        request: &Outgoing,
        inbox: &mut Inbox,
    ) -> Result<Node, Fault> {
        let mut events = Events::new(response, inbox);
        let (mut last_id, mut delay) = (None, RESUME_DELAY);
        let mut unclaimed = None;
        loop {
            while let Some(event) = events.next(inbox).await? {
                let incoming = inbox.read(web::message_in(&event), Carrier::Event, request)?;
                for answer in &incoming.answers {
                    self.web.post(&self.web.url, self.headers(), answer).await?;
                }
                if let Some(reply) = incoming.reply {
                    return reply;
                }
                unclaimed = incoming.unclaimed.or(unclaimed);
                last_id = event
                    .id
                    .and_then(|id| HeaderValue::from_str(&id).ok())
                    .or(last_id);
                delay = event.retry.map_or(delay, Duration::from_millis);
            }
            // The stream is this request's own, so with nothing after it the error was the reply.
            if let Some(refusal) = unclaimed {
                return Err(Fault::Refused(refusal));
            }
            let Some(last_id) = last_id.clone().filter(|_| !self.is_stateless()) else {
                return Err(ended_early(request));
            };
            tokio::time::sleep(delay).await;
            let mut headers = self.headers();
            headers.insert("last-event-id", last_id);
            events = match self.web.listen(headers, inbox).await {
                Err(Fault::Refused(_)) => return Err(ended_early(request)),
                resumed => resumed?.0,
            };
        }
    }

    /// A courtesy, so its outcome does not matter.
    pub async fn end_session(self) {
        if self.session.is_some() {
            let farewell = self
                .web
                .request(Method::DELETE, &self.web.url, self.headers(), None);
            let _ = tokio::time::timeout(FAREWELL, farewell).await;
        }
    }
}

pub fn ends_session(refusal: &Refusal) -> bool {
    refusal.status == Some(404) && refusal.code != Some(Refusal::METHOD_NOT_FOUND)
}

fn ended_early(request: &Outgoing) -> Fault {
    Fault::Network(format!(
        "its stream ended with no reply to `{}`",
        request.method
    ))
}
