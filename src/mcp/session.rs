//! One listing: finds the revision that a server speaks, then reads every page.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Value as Json, json};
use tokio::time::{sleep, timeout};

use super::fault::{Failure, Fault, Refusal, strings};
use super::rpc::{Inbox, Outgoing};
use super::transport::Transport;
use super::{Bounds, Client, Job, Listing, Revision};
use crate::syntax::{Node, Value};
use crate::text::words::{Word, quote};

pub async fn list(job: &Job, bounds: Bounds) -> Result<Listing, Failure> {
    let mut session = Session {
        job,
        bounds,
        transport: Transport::open(&job.address)?,
        inbox: Inbox::new(bounds.size),
        revision: None,
        last_id: 0,
        has_answered: false,
    };
    let listed = timeout(bounds.total, session.list_in_some_session())
        .await
        .unwrap_or_else(|_| {
            let cause = format!(
                "the listing timed out, unfinished after {} s",
                bounds.total.as_secs_f64()
            );
            Err(Fault::over_limit(cause, "--total-timeout"))
        });
    let log = session.transport.close().await;
    listed.map_err(|fault| {
        let mut failure = Failure::from(fault);
        failure.details.extend(log);
        failure
    })
}

struct Session<'a> {
    job: &'a Job,
    bounds: Bounds,
    transport: Transport,
    inbox: Inbox,
    /// What messages are sent under; `None` during a handshake.
    revision: Option<Revision>,
    last_id: u32,
    /// Until it has, a process may still be starting.
    has_answered: bool,
}

enum Probe {
    /// The result of `server/discover`.
    Stateless(Node),
    /// The server needs a handshake, and this is the revision to offer.
    Handshake(Revision),
}

impl Session<'_> {
    async fn list_in_some_session(&mut self) -> Result<Listing, Fault> {
        for _ in 0..self.bounds.retries {
            match self.list().await {
                Err(Fault::Expired(_)) => self.reconnect().await?,
                listed => return listed,
            }
        }
        self.list().await
    }

    async fn reconnect(&mut self) -> Result<(), Fault> {
        std::mem::replace(&mut self.transport, Transport::open(&self.job.address)?)
            .close()
            .await;
        self.has_answered = false;
        Ok(())
    }

    async fn list(&mut self) -> Result<Listing, Fault> {
        let greeting = self.open().await?;
        let declares = |name| {
            greeting
                .get("capabilities")
                .and_then(|all| all.given(name))
                .is_some()
        };
        let (mut tools, mut prompts) = (Vec::new(), Vec::new());
        // ChainWeaver asks for tools whether or not they are declared, so they could hide here.
        match self.read_pages("tools/list", "tools", &mut tools).await {
            Err(Fault::Refused(refusal))
                if !declares("tools") && tools.is_empty() && is_lasting_error(&refusal) => {}
            read => read?,
        }
        if declares("prompts") {
            match self
                .read_pages("prompts/list", "prompts", &mut prompts)
                .await
            {
                Err(Fault::Refused(Refusal {
                    code: Some(Refusal::METHOD_NOT_FOUND),
                    ..
                })) if prompts.is_empty() => {}
                read => read?,
            }
        }
        let client = Client {
            revision: self.revision,
            ..self.job.client
        };
        Ok(Listing {
            client,
            tools,
            prompts,
            instructions: greeting.given("instructions").cloned(),
        })
    }

    /// Returns the result that holds the server's capabilities and instructions.
    async fn open(&mut self) -> Result<Node, Fault> {
        let known = self
            .job
            .client
            .revision
            .filter(|revision| !revision.is_stateless());
        let mut retries = self.bounds.retries;
        let offer = match known {
            Some(revision) => revision,
            None if matches!(self.transport, Transport::Sse(_)) => Revision::NEWEST_WITH_HANDSHAKE,
            None => match self.probe().await {
                Ok(Probe::Stateless(greeting)) => return Ok(greeting),
                Ok(Probe::Handshake(revision)) => revision,
                // Some servers answer any unknown method with a 500, so the handshake gets one try.
                Err(Fault::Refused(refusal)) if !refusal.is_stateless() => {
                    retries = if refusal.is_temporary() { 0 } else { retries };
                    Revision::NEWEST_WITH_HANDSHAKE
                }
                Err(Fault::Timeout { .. } | Fault::Exited(_)) if self.is_process() => {
                    Revision::NEWEST_WITH_HANDSHAKE
                }
                Err(fault) => return Err(fault),
            },
        };
        let refusal = match self.shake_hands(offer, retries).await {
            // Some servers die of an unknown method, at once or with the next message.
            Err(Fault::Exited(_)) if known.is_none() => {
                self.reconnect().await?;
                return self.shake_hands(offer, retries).await;
            }
            Err(Fault::Refused(refusal)) => refusal,
            opened => return opened,
        };
        self.open_another_way(refusal, offer, known.is_some()).await
    }

    async fn open_another_way(
        &mut self,
        refusal: Refusal,
        offer: Revision,
        unprobed: bool,
    ) -> Result<Node, Fault> {
        let retries = self.bounds.retries;
        if !refusal.supported.is_empty() {
            let shared = newest_of(&refusal.supported)?;
            if !shared.is_stateless() && shared != offer {
                return self.shake_hands(shared, retries).await;
            }
        }
        // A process that was slow to start has read the probe after all, and now holds to its
        // revision. Or the server has dropped the revision that it was pinned under.
        if (refusal.is_stateless() || unprobed && refusal.code.is_some() && !refusal.is_temporary())
            && let Ok(Probe::Stateless(greeting)) = self.probe().await
        {
            return Ok(greeting);
        }
        if let Some(other) = self
            .transport
            .alternative()
            .filter(|_| refusal.suggests_other_transport())
        {
            self.transport = other;
            match self.shake_hands(offer, retries).await {
                Err(Fault::Refused(second)) if second.status != Some(401) => {}
                opened => return opened,
            }
        }
        Err(Fault::Refused(refusal))
    }

    async fn probe(&mut self) -> Result<Probe, Fault> {
        self.revision = Some(Revision::NEWEST);
        // From a process, silence is an answer: many ignore a method that they do not know.
        let retries = if self.is_process() {
            0
        } else {
            self.bounds.retries
        };
        let (supported, greeting) = match self
            .request("server/discover", json!({}), self.bounds.request, retries)
            .await
        {
            Ok(greeting) => (strings(greeting.get("supportedVersions")), Some(greeting)),
            Err(Fault::Refused(refusal)) if refusal.code == Some(Refusal::UNSUPPORTED_REVISION) => {
                (refusal.supported, None)
            }
            Err(fault) => return Err(fault),
        };
        if supported.is_empty() {
            return Ok(Probe::Handshake(Revision::NEWEST_WITH_HANDSHAKE));
        }
        let shared = newest_of(&supported)?;
        Ok(match greeting.filter(|_| shared.is_stateless()) {
            Some(greeting) => Probe::Stateless(greeting),
            None => Probe::Handshake(shared.min(Revision::NEWEST_WITH_HANDSHAKE)),
        })
    }

    async fn shake_hands(&mut self, offer: Revision, retries: u32) -> Result<Node, Fault> {
        self.revision = None;
        let params = json!({"protocolVersion": offer, "capabilities": self.capabilities(), "clientInfo": client_info()});
        let is_starting = self.is_process() && !self.has_answered;
        let wait = if is_starting {
            self.bounds.startup
        } else {
            self.bounds.request
        };
        let greeting = self.request("initialize", params, wait, retries).await?;
        let agreed = greeting.get("protocolVersion").and_then(Node::as_str);
        let agreed = agreed
            .ok_or_else(|| Fault::fatal("its reply to `initialize` has no `protocolVersion`"))?;
        self.revision = Some(newest_of(&[agreed.to_owned()])?);
        self.send(
            "notifications/initialized",
            None,
            self.bounds.request,
            self.bounds.retries,
        )
        .await?;
        Ok(greeting)
    }

    async fn read_pages(
        &mut self,
        method: &'static str,
        key: &str,
        items: &mut Vec<Node>,
    ) -> Result<(), Fault> {
        let mut cursors = HashSet::new();
        let mut params = json!({});
        for _ in 0..self.bounds.pages {
            let page = self
                .request(method, params, self.bounds.request, self.bounds.retries)
                .await?;
            let list = page.get(key).and_then(Node::as_list);
            items.extend_from_slice(list.ok_or_else(|| {
                Fault::fatal(format!("its reply to `{method}` has no list under `{key}`"))
            })?);
            let Some(cursor) = page.given("nextCursor") else {
                return Ok(());
            };
            let Value::Str(cursor) = &cursor.value else {
                return Err(Fault::fatal(format!(
                    "its `nextCursor` is {}, not a string",
                    cursor.kind()
                )));
            };
            if !cursors.insert(cursor.clone()) {
                return Err(Fault::fatal(format!(
                    "`{method}` loops: the cursor {} came twice",
                    quote(cursor)
                )));
            }
            params = json!({"cursor": cursor});
        }
        Err(Fault::over_limit(
            format!("`{method}` has more than {} pages", self.bounds.pages),
            "--max-pages",
        ))
    }

    async fn request(
        &mut self,
        method: &'static str,
        mut params: Json,
        first_wait: Duration,
        retries: u32,
    ) -> Result<Node, Fault> {
        if let Some(revision) = self.revision.filter(|revision| revision.is_stateless()) {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": revision,
                "io.modelcontextprotocol/clientCapabilities": self.capabilities(),
                "io.modelcontextprotocol/clientInfo": client_info(),
            });
        }
        let result = self.send(method, Some(params), first_wait, retries).await;
        self.has_answered |= matches!(result, Ok(_) | Err(Fault::Refused(_)));
        Ok(result?.unwrap_or(Node::detached(Value::Null)))
    }

    /// A request has `params`, and a notification has none.
    async fn send(
        &mut self,
        method: &'static str,
        params: Option<Json>,
        first_wait: Duration,
        retries: u32,
    ) -> Result<Option<Node>, Fault> {
        let first_id = self.last_id + 1;
        let (mut waited, mut delay, mut retries) = (first_wait, self.bounds.retry_delay, retries);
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
            let sent = timeout(waited, self.transport.send(&message, &mut self.inbox)).await;
            match sent.unwrap_or(Err(Fault::Timeout { method, waited })) {
                Err(fault) if fault.is_worth_retrying() && retries > 0 => sleep(delay).await,
                outcome => return outcome,
            }
            (waited, delay, retries) = (self.bounds.request, delay.saturating_mul(2), retries - 1);
        }
    }

    fn is_process(&self) -> bool {
        matches!(self.transport, Transport::Stdio(_))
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

fn is_lasting_error(refusal: &Refusal) -> bool {
    refusal.code.is_some() && matches!(refusal.status, None | Some(400 | 404))
}

fn newest_of(offered: &[String]) -> Result<Revision, Fault> {
    offered
        .iter()
        .filter_map(|word| Revision::from_word(word))
        .max()
        .ok_or_else(|| Fault::unknown_revisions(offered))
}
