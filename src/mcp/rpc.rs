//! JSON-RPC messages, and the allowance that all of one server's are charged to.

use std::ops::RangeInclusive;

use serde_json::{Value as Json, json};

use super::Revision;
use super::fault::{Failure, Fault, Refusal};
use crate::finding::Rule;
use crate::syntax::{Budget, Language, Limits, Node, json};
use crate::text::words::{count, quote, word_enum};

pub const PROBE: &str = "server/discover";
/// Notifications, server requests, late replies and log lines that one listing puts up with.
const MOST_STRAY_MESSAGES: usize = 10_000;

word_enum! {
    /// What brought a piece of the server's output, as a failure names it.
    Carrier {
        Line = "a line on its stdout",
        Event = "an event that it sent",
        Body = "its reply",
    }
}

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
    /// An error with no id, which may be about any message sent so far.
    pub unclaimed: Option<Refusal>,
}

pub struct Inbox {
    limits: Limits,
    budget: Budget,
    bytes: usize,
    strays: usize,
    noise: Skipped,
    unclaimed: Skipped,
    /// Whether the server has said that its tools or prompts changed.
    pub lists_changed: bool,
    /// Whether the client has declared `roots`, and so must answer a request for them.
    pub offers_roots: bool,
}

/// One kind of output that was passed over.
#[derive(Default)]
struct Skipped {
    count: usize,
    first: String,
}

impl Skipped {
    fn add(&mut self, shown: String) {
        if self.count == 0 {
            self.first = shown;
        }
        self.count += 1;
    }

    fn warning(&self, noun: &str, quality: &str) -> Option<String> {
        let (number, first) = (count(self.count, noun), &self.first);
        (self.count > 0).then(|| format!("skipped {number} {quality}, starting with {first}"))
    }
}

impl Inbox {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            budget: Budget::new(limits),
            bytes: 0,
            strays: 0,
            noise: Skipped::default(),
            unclaimed: Skipped::default(),
            lists_changed: false,
            offers_roots: false,
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let noise = self.noise.warning("piece", "of output other than JSON-RPC");
        let unclaimed = self.unclaimed.warning("error", "with no id");
        noise.into_iter().chain(unclaimed)
    }

    pub fn bytes_left(&self) -> usize {
        self.limits.max_bytes.saturating_sub(self.bytes)
    }

    pub fn charge(&mut self, bytes: usize) -> Result<(), Fault> {
        self.bytes = self.bytes.saturating_add(bytes);
        let most = self.limits.max_bytes;
        if self.bytes > most {
            let cause = format!("it sent more than the limit of {most} bytes");
            return Err(Fault::over_limit(cause, "--max-bytes"));
        }
        Ok(())
    }

    /// `None` for text that may be skipped.
    pub fn parse(&mut self, bytes: &[u8], carrier: Carrier) -> Result<Option<Node>, Fault> {
        let text = String::from_utf8_lossy(bytes);
        let text = text.trim_start_matches('\u{feff}');
        let matters = carrier == Carrier::Body || could_be_reply(text);
        if matters && str::from_utf8(bytes).is_err() {
            return Err(Fault::fatal(format!("{carrier} is not UTF-8")));
        }
        let mut ambiguity = None;
        let parsed = json::parse(text, Language::Json, &mut self.budget, &mut |problem| {
            ambiguity.get_or_insert(problem);
        });
        let problem = match (parsed, ambiguity) {
            (Ok(node), None) => return Ok(Some(node)),
            (Err(problem), _) | (_, Some(problem)) => problem,
        };
        match problem.rule {
            Rule::ParseLimit => Err(Fault::over_limit(
                "what it sent is over the limit on the number or depth of values".to_owned(),
                "`limits.max_nodes` or `limits.max_depth` in the policy",
            )),
            _ if !matters => Ok(None),
            Rule::AmbiguousSyntax => Err(Fault::fatal(format!(
                "clients would read {carrier} differently: {}",
                problem.message
            ))),
            _ => Err(Fault::Fatal(Failure {
                details: vec![problem.message],
                ..not_json_rpc(bytes, carrier)
            })),
        }
    }

    /// Reads one message or a batch, while waiting for the reply to `request`.
    pub fn read(
        &mut self,
        bytes: &[u8],
        carrier: Carrier,
        request: &Outgoing,
    ) -> Result<Incoming, Fault> {
        let mut incoming = Incoming::default();
        if bytes.trim_ascii().is_empty() {
            return Ok(incoming);
        }
        let Some(root) = self.parse(bytes, carrier)? else {
            self.skip_noise(bytes, carrier)?;
            return Ok(incoming);
        };
        // A body answers its own request, and nothing is sent before the probe.
        let is_only_request = carrier == Carrier::Body || request.method == PROBE;
        let mut has_noise = false;
        for message in root.as_list().unwrap_or(std::slice::from_ref(&root)) {
            match Message::of(message) {
                Message::Reply { id, outcome } if request.is_answered_by(id) => {
                    incoming.reply.get_or_insert(outcome);
                    continue;
                }
                Message::Unclaimed(refusal) if is_only_request => {
                    incoming.reply.get_or_insert(Err(Fault::Refused(refusal)));
                    continue;
                }
                Message::Noise => {
                    has_noise = true;
                    continue;
                }
                Message::Unclaimed(refusal) => {
                    self.unclaimed.add(refusal.text.clone());
                    incoming.unclaimed = Some(refusal);
                }
                Message::Request { method, id } => {
                    incoming.answers.push(answer(method, id, self.offers_roots))
                }
                Message::Notification(method) => self.lists_changed |= is_list_change(method),
                Message::Reply { .. } => {}
            }
            self.count_stray()?;
        }
        if has_noise {
            self.skip_noise(bytes, carrier)?;
        }
        Ok(incoming)
    }

    fn skip_noise(&mut self, bytes: &[u8], carrier: Carrier) -> Result<(), Fault> {
        if carrier == Carrier::Body {
            return Err(Fault::Fatal(not_json_rpc(bytes, carrier)));
        }
        self.noise.add(shown(bytes));
        self.count_stray()
    }

    fn count_stray(&mut self) -> Result<(), Fault> {
        self.strays += 1;
        if self.strays > MOST_STRAY_MESSAGES {
            return Err(Fault::fatal(format!(
                "it sent a flood of over {MOST_STRAY_MESSAGES} messages that answer nothing"
            )));
        }
        Ok(())
    }
}

enum Message<'n> {
    Request {
        method: &'n Node,
        id: &'n Node,
    },
    Notification(&'n Node),
    Reply {
        id: &'n Node,
        outcome: Result<Node, Fault>,
    },
    Unclaimed(Refusal),
    /// JSON of another kind, such as a log record or a heartbeat.
    Noise,
}

impl<'n> Message<'n> {
    fn of(node: &'n Node) -> Self {
        // The server numbers its own requests, so their ids may equal ours: `method` decides.
        match (node.given("method"), node.given("id"), node.given("error")) {
            (Some(method), Some(id), _) => Self::Request { method, id },
            (Some(method), None, _) => Self::Notification(method),
            (None, Some(id), Some(error)) => Self::Reply {
                id,
                outcome: Err(Fault::Refused(Refusal::of(error))),
            },
            (None, Some(id), None) => match node.get("result") {
                Some(result) => Self::Reply {
                    id,
                    outcome: Ok(result.clone()),
                },
                None => Self::Noise,
            },
            (None, None, Some(error)) => Self::Unclaimed(Refusal::of(error)),
            (None, None, None) => Self::Noise,
        }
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

/// Whether a laxer client might take this text for a reply. Skipping it would let a server show
/// that client one list, and flowpin the next. An escape could spell the key.
fn could_be_reply(text: &str) -> bool {
    let start = text.trim_start_matches(['[', ' ', '\t', '\r', '\n']);
    start.starts_with('{') && (text.contains("\"result\"") || text.contains("\\u00"))
}

fn is_list_change(method: &Node) -> bool {
    matches!(
        method.as_str(),
        Some("notifications/tools/list_changed" | "notifications/prompts/list_changed")
    )
}

fn answer(method: &Node, id: &Node, offers_roots: bool) -> Json {
    let id = id.to_serde();
    if method.as_str() == Some("ping") {
        return json!({"jsonrpc": "2.0", "id": id, "result": {}});
    }
    if offers_roots && method.as_str() == Some("roots/list") {
        return json!({"jsonrpc": "2.0", "id": id, "result": {"roots": []}});
    }
    let error = json!({"code": Refusal::METHOD_NOT_FOUND, "message": "this client only lists"});
    json!({"jsonrpc": "2.0", "id": id, "error": error})
}

fn shown(bytes: &[u8]) -> String {
    quote(String::from_utf8_lossy(bytes).trim())
}

fn not_json_rpc(bytes: &[u8], carrier: Carrier) -> Failure {
    Failure::new(format!("{carrier} is not JSON-RPC: {}", shown(bytes)))
}
