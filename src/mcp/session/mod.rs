//! One listing, from the first message to the last: requests, their retries, and signing in.

mod lists;
mod opening;

use std::time::Duration;

use serde_json::{Value as Json, json};
use tokio::time::{sleep, timeout};

use super::endpoint::Address;
use super::fault::{Failure, Fault, Refusal};
use super::oauth::Authoriser;
use super::rpc::{Inbox, Outgoing};
use super::transport::Transport;
use super::{Bounds, Client, Job, Listing, Outcome, Revision};
use crate::syntax::{Node, Value};
use crate::text::words::quote;

pub async fn list(job: &Job, bounds: Bounds) -> Outcome {
    match Transport::open(&job.address, None) {
        Ok(transport) => Session::new(job, bounds, transport).run().await,
        Err(fault) => Outcome {
            listing: Err(fault.into()),
            warnings: Vec::new(),
            authority: None,
            tokens: Vec::new(),
        },
    }
}

struct Session<'a> {
    job: &'a Job,
    bounds: Bounds,
    transport: Transport,
    inbox: Inbox,
    authoriser: Authoriser<'a>,
    /// What messages are sent under; `None` during a handshake.
    revision: Option<Revision>,
    last_id: u32,
    /// Until it has, a process may still be starting.
    has_answered: bool,
    warnings: Vec<String>,
}

/// How long one message is persisted with.
#[derive(Clone, Copy)]
struct Effort {
    first_wait: Duration,
    retries: u32,
}

impl<'a> Session<'a> {
    fn new(job: &'a Job, bounds: Bounds, transport: Transport) -> Self {
        Self {
            job,
            bounds,
            transport,
            inbox: Inbox::new(bounds.size),
            authoriser: Authoriser::new(job, bounds),
            revision: None,
            last_id: 0,
            has_answered: false,
            warnings: Vec::new(),
        }
    }

    async fn run(mut self) -> Outcome {
        let allowed = self.bounds.total + self.job.sign_in.time_for_a_person();
        let listed = match timeout(allowed, self.list_in_some_session()).await {
            Ok(listed) => listed,
            Err(_) => {
                let seconds = allowed.as_secs_f64();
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
        Outcome {
            listing,
            warnings: self.warnings,
            authority: self.authoriser.authority,
            tokens: self.authoriser.tokens,
        }
    }

    async fn list_in_some_session(&mut self) -> Result<Listing, Fault> {
        let mut retries = self.bounds.retries;
        loop {
            match (self.list().await, &self.job.address) {
                (Err(Fault::Expired(_)), _) if retries > 0 => retries -= 1,
                (Err(Fault::Refused(refusal)), Address::Remote(remote)) if refusal.is_denial() => {
                    self.authoriser.answer(remote, refusal).await?;
                }
                (listed, _) => return listed,
            }
            self.reconnect().await?;
        }
    }

    async fn reconnect(&mut self) -> Result<(), Fault> {
        let fresh = Transport::open(&self.job.address, self.authoriser.bearer.as_ref())?;
        std::mem::replace(&mut self.transport, fresh).close().await;
        self.has_answered = false;
        Ok(())
    }

    async fn list(&mut self) -> Result<Listing, Fault> {
        let greeting = self.open().await?;
        let lists = self.read_settled_lists(&greeting).await?;
        Ok(Listing {
            client: Client {
                revision: self.revision,
                ..self.job.client
            },
            tools: lists.tools,
            prompts: lists.prompts,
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
                "io.modelcontextprotocol/clientInfo": client_info(),
            });
        }
        let result = self.send(method, Some(params), effort).await;
        self.has_answered |= matches!(result, Ok(_) | Err(Fault::Refused(_)));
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
        if self.job.client.elicitation {
            json!({"elicitation": {}})
        } else {
            json!({})
        }
    }
}

fn client_info() -> Json {
    json!({"name": "flowpin", "version": env!("CARGO_PKG_VERSION")})
}

/// A refusal of the revision's header would meet every later request too.
fn is_harmless_to_notification(refusal: &Refusal) -> bool {
    refusal.is_lasting_error() && !refusal.text.to_lowercase().contains("version")
}
