//! Finds a revision and a transport that the server speaks.

use serde_json::json;

use super::{Effort, Session};
use crate::mcp::Revision;
use crate::mcp::fault::{Fault, Refusal, strings};
use crate::mcp::rpc::PROBE;
use crate::mcp::transport::Transport;
use crate::syntax::Node;
use crate::text::words::Word;

enum Opening {
    /// The result of `server/discover`.
    Stateless(Node),
    /// The server needs a handshake, and this is the revision to offer.
    Handshake(Revision),
}

impl Session<'_> {
    /// Returns the result that holds the server's capabilities and instructions.
    pub(super) async fn open(&mut self) -> Result<Node, Fault> {
        let mut retries = self.bounds.retries;
        let opening = match self.known_handshake() {
            Some(revision) => Opening::Handshake(revision),
            None if matches!(self.transport, Transport::Sse(_)) => self.usual_handshake(),
            None => match self.probe(false).await {
                Ok(opening) => opening,
                Err(Fault::Refused(refusal)) if !refusal.is_stateless() => {
                    // Some servers answer any unknown method with a 500, so this gets one try.
                    if refusal.is_temporary() {
                        retries = 0;
                    }
                    self.usual_handshake()
                }
                Err(Fault::Timeout { .. } | Fault::Exited(_)) if self.is_process() => {
                    self.usual_handshake()
                }
                Err(fault) => return Err(fault),
            },
        };
        let offer = match opening {
            Opening::Stateless(greeting) => return Ok(greeting),
            Opening::Handshake(offer) => offer,
        };
        let was_probed = self.known_handshake().is_none();
        let mut opened = self.shake_hands(offer, retries).await;
        // Some servers die of an unknown method, at once or with the next message.
        if was_probed && matches!(opened, Err(Fault::Exited(_))) {
            self.reconnect().await?;
            opened = self.shake_hands(offer, retries).await;
        }
        match opened {
            Err(Fault::Refused(refusal)) => self.open_another_way(refusal, offer).await,
            // A server that knows no handshake may make nonsense of one, or die of it.
            Err(fault @ (Fault::Fatal(_) | Fault::Exited(_) | Fault::Timeout { .. }))
                if !was_probed =>
            {
                self.reconnect().await?;
                match self.probe(false).await {
                    Ok(Opening::Stateless(greeting)) => Ok(greeting),
                    _ => Err(fault),
                }
            }
            opened => opened,
        }
    }

    fn usual_handshake(&self) -> Opening {
        Opening::Handshake(self.client.persona.revision)
    }

    fn known_handshake(&self) -> Option<Revision> {
        let known = self.client.revision;
        known.filter(|revision| !revision.is_stateless())
    }

    async fn open_another_way(&mut self, refusal: Refusal, offer: Revision) -> Result<Node, Fault> {
        // A process that was slow to start has read the probe after all, and now holds to its
        // revision. Or the server has dropped the revision that it was pinned under.
        let is_unprobed = self.known_handshake().is_some();
        if refusal.is_stateless()
            || is_unprobed && !refusal.is_denial() && !matches!(self.transport, Transport::Sse(_))
        {
            match self.probe(refusal.is_stateless()).await {
                Ok(Opening::Stateless(greeting)) => return Ok(greeting),
                Err(Fault::Refused(denial)) if denial.is_denial() => {
                    return Err(Fault::Refused(denial));
                }
                _ => {}
            }
        }
        if refusal.suggests_other_transport()
            && let Some(other) = self.transport.alternative()
        {
            let first = std::mem::replace(&mut self.transport, other);
            match self.shake_hands(offer, self.bounds.retries).await {
                Err(Fault::Refused(second)) if second.is_about_the_message() => {
                    return self.offer_other_revisions(second, offer).await;
                }
                Err(Fault::Refused(second)) if !second.is_denial() => self.transport = first,
                opened => return opened,
            }
        }
        self.offer_other_revisions(refusal, offer).await
    }

    /// A server should answer a revision that it does not know with its own, but some refuse it.
    async fn offer_other_revisions(
        &mut self,
        refusal: Refusal,
        refused: Revision,
    ) -> Result<Node, Fault> {
        if !refusal.is_lasting_error() && refusal.status != Some(400) {
            return Err(Fault::Refused(refusal));
        }
        for offer in other_offers(&refusal, refused)? {
            let mut opened = self.shake_hands(offer, 0).await;
            if matches!(opened, Err(Fault::Exited(_) | Fault::Expired(_))) {
                self.reconnect().await?;
                opened = self.shake_hands(offer, 0).await;
            }
            match opened {
                Ok(greeting) => {
                    self.warn(format!("it refused revision {refused}, but took {offer}"));
                    return Ok(greeting);
                }
                Err(Fault::Refused(again)) if !again.is_denial() => {}
                Err(fault) => return Err(fault),
            }
        }
        Err(Fault::Refused(refusal))
    }

    async fn probe(&mut self, is_known_stateless: bool) -> Result<Opening, Fault> {
        self.revision = Some(Revision::NEWEST);
        let mut effort = self.usual_effort();
        // From a process, silence is an answer: many ignore a method that they do not know.
        if self.is_process() && !is_known_stateless {
            effort.retries = 0;
            effort.first_wait += self.time_to_start;
        }
        let mut answer = self.request(PROBE, json!({}), effort).await;
        // During a rollout, one node may refuse the revision that it says to use.
        if matches!(&answer, Err(Fault::Refused(refusal)) if refusal.supports(Revision::NEWEST)) {
            answer = self.request(PROBE, json!({}), effort).await;
        }
        let (supported, greeting) = match answer {
            Ok(greeting) => (strings(greeting.get("supportedVersions")), Some(greeting)),
            Err(Fault::Refused(refusal)) if refusal.code == Some(Refusal::UNSUPPORTED_REVISION) => {
                (refusal.supported, None)
            }
            Err(fault) => return Err(fault),
        };
        if supported.is_empty() {
            return Ok(self.usual_handshake());
        }
        let shared = newest_of(&supported)?;
        Ok(match greeting {
            Some(greeting) if shared.is_stateless() => Opening::Stateless(greeting),
            _ => Opening::Handshake(shared.min(self.client.persona.revision)),
        })
    }

    async fn shake_hands(&mut self, offer: Revision, retries: u32) -> Result<Node, Fault> {
        self.revision = None;
        let params = json!({
            "protocolVersion": offer,
            "capabilities": self.capabilities(),
            "clientInfo": self.client.persona.info(),
        });
        let first_wait = if self.is_process() {
            self.bounds.startup
        } else {
            self.bounds.request
        };
        let effort = Effort {
            first_wait,
            retries,
        };
        let greeting = self.request("initialize", params, effort).await?;
        let Some(agreed) = greeting.get("protocolVersion").and_then(Node::as_str) else {
            return Err(Fault::fatal(
                "its reply to `initialize` has no `protocolVersion`",
            ));
        };
        self.revision = Some(newest_of(&[agreed.to_owned()])?);
        self.notify("notifications/initialized").await?;
        Ok(greeting)
    }
}

/// Newest first, and only those that the server supports if it says which.
fn other_offers(refusal: &Refusal, refused: Revision) -> Result<Vec<Revision>, Fault> {
    let mut offers: Vec<Revision> = Revision::ALL.iter().rev().copied().collect();
    offers.retain(|&offer| offer != refused && !offer.is_stateless());
    if !refusal.supported.is_empty() {
        newest_of(&refusal.supported)?;
        offers.retain(|&offer| refusal.supports(offer));
    }
    Ok(offers)
}

fn newest_of(offered: &[String]) -> Result<Revision, Fault> {
    offered
        .iter()
        .filter_map(|word| Revision::from_word(word))
        .max()
        .ok_or_else(|| Fault::unknown_revisions(offered))
}
