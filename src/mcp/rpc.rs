//! JSON-RPC messages, and the allowance that all of one server's are charged to.

use std::ops::RangeInclusive;

use serde_json::{Value as Json, json};

use super::Revision;
use super::fault::{Failure, Fault, Refusal};
use crate::finding::Rule;
use crate::syntax::{Budget, Language, Limits, Node, json};
use crate::text::words::quote;

/// Notifications, server requests and late replies that one listing puts up with.
const MOST_STRAY_MESSAGES: usize = 10_000;

pub struct Outgoing {
    pub method: &'static str,
    pub body: Json,
    /// The ids of this attempt and the earlier ones, whose late reply is as good. `None` for a
    /// notification.
    pub ids: Option<RangeInclusive<u32>>,
    /// `None` until one is agreed.
    pub revision: Option<Revision>,
}

/// What a piece of the server's output asks of the client.
#[derive(Default)]
pub struct Incoming {
    /// Answers to the server's own requests, to be sent.
    pub answers: Vec<Json>,
    pub reply: Option<Result<Node, Fault>>,
}

pub struct Inbox {
    limits: Limits,
    budget: Budget,
    bytes: usize,
    strays: usize,
}

impl Inbox {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            budget: Budget::new(limits),
            bytes: 0,
            strays: 0,
        }
    }

    pub fn bytes_left(&self) -> usize {
        self.limits.max_bytes.saturating_sub(self.bytes)
    }

    pub fn charge(&mut self, bytes: usize) -> Result<(), Fault> {
        self.bytes = self.bytes.saturating_add(bytes);
        if self.bytes > self.limits.max_bytes {
            let cause = format!(
                "it sent more than the limit of {} bytes",
                self.limits.max_bytes
            );
            return Err(Fault::over_limit(cause, "--max-bytes"));
        }
        Ok(())
    }

    /// `origin`, such as "a line on its stdout", names `bytes` in a failure.
    pub fn parse(&mut self, bytes: &[u8], origin: &str) -> Result<Node, Fault> {
        let text =
            str::from_utf8(bytes).map_err(|_| Fault::fatal(format!("{origin} is not UTF-8")))?;
        let text = text.trim_start_matches('\u{feff}');
        let mut ambiguity = None;
        let parsed = json::parse(text, Language::Json, &mut self.budget, &mut |problem| {
            ambiguity.get_or_insert(problem);
        });
        parsed
            .and_then(|node| ambiguity.map_or(Ok(node), Err))
            .map_err(|problem| match problem.rule {
                Rule::ParseLimit => Fault::over_limit(
                    "what it sent is over the limit on the number or depth of values".to_owned(),
                    "`limits.max_nodes` or `limits.max_depth` in the policy",
                ),
                Rule::AmbiguousSyntax => Fault::fatal(format!(
                    "clients would read {origin} differently: {}",
                    problem.message
                )),
                _ => Fault::Fatal(Failure {
                    details: vec![problem.message],
                    ..junk(text, origin)
                }),
            })
    }

    /// Reads one message or a batch, while waiting for the reply to `request`.
    pub fn read(
        &mut self,
        bytes: &[u8],
        origin: &str,
        request: &Outgoing,
    ) -> Result<Incoming, Fault> {
        let mut incoming = Incoming::default();
        if bytes.trim_ascii().is_empty() {
            return Ok(incoming);
        }
        let root = self.parse(bytes, origin)?;
        for message in root.as_list().unwrap_or(std::slice::from_ref(&root)) {
            let id = message.given("id");
            // The server numbers its own requests, so their ids may equal ours.
            if let Some(method) = message.given("method") {
                incoming.answers.extend(id.map(|id| answer(method, id)));
            } else if let Some(reply) = reply(message) {
                // An error has no id when the server could not read the request's.
                if id.map_or(reply.is_err(), |id| request.is_answered_by(id)) {
                    incoming.reply.get_or_insert(reply);
                    continue;
                }
            } else {
                return Err(Fault::Fatal(junk(&String::from_utf8_lossy(bytes), origin)));
            }
            self.strays += 1;
            if self.strays > MOST_STRAY_MESSAGES {
                let cause = format!(
                    "it sent a flood of over {MOST_STRAY_MESSAGES} messages that answer nothing"
                );
                return Err(Fault::fatal(cause));
            }
        }
        Ok(incoming)
    }
}

impl Outgoing {
    fn is_answered_by(&self, id: &Node) -> bool {
        let number = id.as_f64().or_else(|| id.as_str()?.parse().ok());
        self.ids
            .clone()
            .is_some_and(|mut ids| ids.any(|id| Some(f64::from(id)) == number))
    }
}

fn reply(message: &Node) -> Option<Result<Node, Fault>> {
    match message.given("error") {
        Some(error) => Some(Err(Fault::Refused(Refusal::of(error)))),
        None => message.get("result").cloned().map(Ok),
    }
}

fn answer(method: &Node, id: &Node) -> Json {
    let id = id.to_serde();
    if method.as_str() == Some("ping") {
        return json!({"jsonrpc": "2.0", "id": id, "result": {}});
    }
    let error = json!({"code": Refusal::METHOD_NOT_FOUND, "message": "this client only lists"});
    json!({"jsonrpc": "2.0", "id": id, "error": error})
}

fn junk(text: &str, origin: &str) -> Failure {
    Failure::new(format!("{origin} is not JSON-RPC: {}", quote(text.trim())))
}
