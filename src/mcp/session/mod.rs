//! One listing, from the first message to the last: requests, their retries, and signing in.

mod lists;
mod opening;
mod others;

use std::time::Duration;

use reqwest::header::HeaderValue;
use serde_json::{Value as Json, json};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use self::others::Revisit;
use super::endpoint::Address;
use super::fault::{Failure, Fault, Refusal};
use super::oauth::Authoriser;
use super::rpc::{Inbox, Outgoing};
use super::transport::Transport;
use super::{Bounds, Client, Job, Listing, Outcome, Revision};
use crate::syntax::{Node, Value};
use crate::text::words::quote;

pub async fn list(job: &Job, bounds: Bounds) -> Outcome {
    let started = Instant::now();
    let deadline = started + job.time_allowed(bounds);
    let mut session = match Session::open_as(job, job.client, bounds, None) {
        Ok(session) => session,
        Err(fault) => return Outcome::of_failure(fault.into()),
    };
    session.may_sign_in = true;
    let (mut outcome, bearer) = session.run(deadline).await;
    if let Ok(first) = &outcome.listing {
        let revisit = Revisit {
            job,
            bounds,
            first,
            bearer,
            deadline,
            time_to_start: started.elapsed(),
        };
        outcome.others = revisit.list_all().await;
    }
    outcome
}

struct Session<'a> {
    job: &'a Job,
    client: Client,
    bounds: Bounds,
    transport: Transport,
    inbox: Inbox,
    authoriser: Authoriser<'a>,
    /// Only a server's first session does, so that a person is asked once.
    may_sign_in: bool,
    /// What messages are sent under; `None` during a handshake.
    revision: Option<Revision>,
    last_id: u32,
    /// How long the server's first listing took, as a measure of how long it takes to start.
    time_to_start: Duration,
    warnings: Vec<String>,
}

/// How long one message is persisted with.
#[derive(Clone, Copy)]
struct Effort {
    first_wait: Duration,
    retries: u32,
}

impl<'a> Session<'a> {
    fn open_as(
        job: &'a Job,
        client: Client,
        bounds: Bounds,
        bearer: Option<HeaderValue>,
    ) -> Result<Self, Fault> {
        let transport = connect(job, client, bearer.as_ref())?;
        let mut authoriser = Authoriser::new(job, bounds);
        authoriser.bearer = bearer;
        let mut inbox = Inbox::new(bounds.size);
        inbox.offers_roots = client.persona.capabilities().get("roots").is_some();
        Ok(Self {
            job,
            client,
            bounds,
            transport,
            inbox,
            authoriser,
            may_sign_in: false,
            revision: None,
            last_id: 0,
            time_to_start: Duration::ZERO,
            warnings: Vec::new(),
        })
    }

    /// Also returns the `Authorization` header that it came by.
    async fn run(mut self, deadline: Instant) -> (Outcome, Option<HeaderValue>) {
        let listed = match timeout_at(deadline, self.list_in_some_session()).await {
            Ok(listed) => listed,
            Err(_) => {
                let seconds = self.job.time_allowed(self.bounds).as_secs_f64();
                let cause = format!("the listing timed out, unfinished after {seconds} s");
                Err(Fault::over_limit(cause, "--total-timeout"))
            }
        };
        let log = self.transport.close().await;
        let mut listing = listed.map_err(Failure::from);
        if let Err(failure) = &mut listing {
            failure.details.extend(log);
        }
        self.warnings.extend(self.inbox.warnings());
        let outcome = Outcome {
            listing,
            others: Vec::new(),
            warnings: self.warnings,
            authority: self.authoriser.authority,
            tokens: self.authoriser.tokens,
        };
        (outcome, self.authoriser.bearer)
    }

    async fn list_in_some_session(&mut self) -> Result<Listing, Fault> {
        let mut retries = self.bounds.retries;
        loop {
            match (self.list().await, &self.job.address) {
                (Err(Fault::Expired(_)), _) if retries > 0 => retries -= 1,
                (Err(Fault::Refused(refusal)), Address::Remote(remote))
                    if refusal.is_denial() && self.may_sign_in =>
                {
                    self.authoriser.answer(remote, refusal).await?;
                }
                (listed, _) => return listed,
            }
            self.reconnect().await?;
        }
    }

    async fn reconnect(&mut self) -> Result<(), Fault> {
        let fresh = connect(self.job, self.client, self.authoriser.bearer.as_ref())?;
        std::mem::replace(&mut self.transport, fresh).close().await;
        Ok(())
    }

    async fn list(&mut self) -> Result<Listing, Fault> {
        let greeting = self.open().await?;
        let lists = self.read_settled_lists(&greeting).await?;
        Ok(Listing {
            client: Client {
                revision: self.revision,
                ..self.client
            },
            lists,
            capabilities: greeting.given("capabilities").cloned(),
            instructions: greeting.given("instructions").cloned(),
        })
    }

    fn usual_effort(&self) -> Effort {
        Effort {
            first_wait: self.bounds.request,
            retries: self.bounds.retries,
        }
    }

    async fn request(
        &mut self,
        method: &'static str,
        mut params: Json,
        effort: Effort,
    ) -> Result<Node, Fault> {
        if self.is_stateless() {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": self.revision,
                "io.modelcontextprotocol/clientCapabilities": self.capabilities(),
                "io.modelcontextprotocol/clientInfo": self.client.persona.info(),
            });
        }
        let result = self.send(method, Some(params), effort).await;
        Ok(result?.unwrap_or(Node::detached(Value::Null)))
    }

    /// A server that does not know a notification may still list.
    async fn notify(&mut self, method: &'static str) -> Result<(), Fault> {
        match self.send(method, None, self.usual_effort()).await {
            Err(Fault::Refused(refusal)) if is_harmless_to_notification(&refusal) => {
                self.warn(format!(
                    "skipped its answer to `{method}`: {}",
                    refusal.text
                ));
                Ok(())
            }
            sent => sent.map(drop),
        }
    }

    /// A request has `params`, and a notification has none.
    async fn send(
        &mut self,
        method: &'static str,
        params: Option<Json>,
        effort: Effort,
    ) -> Result<Option<Node>, Fault> {
        let first_id = self.last_id + 1;
        let mut waited = effort.first_wait;
        let mut delays = self.bounds.delays().take(effort.retries as usize);
        loop {
            let mut message = Outgoing {
                method,
                body: json!({"jsonrpc": "2.0", "method": method}),
                ids: None,
                revision: self.revision,
            };
            if let Some(params) = &params {
                self.last_id += 1;
                message.body["id"] = self.last_id.into();
                message.body["params"] = params.clone();
                message.ids = Some(first_id..=self.last_id);
            }
            tracing::debug!("sending `{method}` to {}", quote(&self.job.name));
            let sent = timeout(waited, self.transport.send(&message, &mut self.inbox)).await;
            let sent = sent.unwrap_or(Err(Fault::Timeout { method, waited }));
            match (sent, delays.next()) {
                (Err(fault), Some(delay)) if fault.is_worth_retrying() => sleep(delay).await,
                (outcome, _) => return outcome,
            }
            waited = self.bounds.request;
        }
    }

    fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    fn is_process(&self) -> bool {
        matches!(self.transport, Transport::Stdio(_))
    }

    fn is_stateless(&self) -> bool {
        self.revision.is_some_and(Revision::is_stateless)
    }

    fn capabilities(&self) -> Json {
        let mut declared = self.client.persona.capabilities();
        if self.client.elicitation && declared.get("elicitation").is_none() {
            declared["elicitation"] = json!({});
        }
        declared
    }
}

fn connect(job: &Job, client: Client, bearer: Option<&HeaderValue>) -> Result<Transport, Fault> {
    let mut transport = Transport::open(&job.address, bearer)?;
    transport.introduce_as(&client.persona.user_agent());
    Ok(transport)
}

/// A refusal of the revision's header would meet every later request too.
fn is_harmless_to_notification(refusal: &Refusal) -> bool {
    refusal.is_lasting_error() && !refusal.text.to_lowercase().contains("version")
}
