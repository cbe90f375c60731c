//! Asks a person about one call. After a handshake the call is held while the client is asked.
//! A stateless client is sent away with a ticket, and brings it back with the answer.

use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use super::calls::{Decision, Verdict};
use super::flow::Share;
use super::request::{Channel, Request};
use super::{Ports, Session, Wait};
use crate::grant::digest_of_text;
use crate::guard::message::{self, Id, Message, Object};
use crate::syntax::{Entry, Node, Value, write};
use crate::text::invisible::is_invisible;

pub const WAIT_FOR_A_PERSON: Duration = Duration::from_secs(600);
const NO_ANSWER: &str = "nobody answered within ten minutes";
const MOST_SHOWN_BYTES: usize = 2000;
/// The question's key among a result's `inputRequests`.
const QUESTION: &str = "flowpin-guard";
/// The form's one field. It has no default, since some clients accept an empty form unseen.
const FIELD: &str = "approve";

/// Good for one return of one call.
pub struct Ticket {
    tool: String,
    call: smol_str::SmolStr,
    until: Instant,
    /// The server's own `requestState`, which the ticket stands in for.
    state: Option<String>,
    stage: Stage,
    _share: Share,
}

enum Stage {
    /// With the `inputResponses` that the call came with.
    Asked(Option<String>),
    /// It is now the server that asks.
    Approved,
}

impl<P: Ports> Session<P> {
    pub(super) fn ask(&mut self, request: Request, reason: &str) {
        if !request.client.shows_forms {
            let reason = format!("{reason}, so it needs a person, and this client cannot ask one");
            return self.refuse(&request, &reason);
        }
        let lead = format!(
            "Allow {} to run with these arguments?",
            self.subject(&request)
        );
        let field = json!({"type": "boolean", "title": "Allow this call"});
        let form = json!({
            "message": shown_arguments(lead, &request),
            "requestedSchema": {"type": "object", "properties": {FIELD: field}, "required": [FIELD]},
        });
        if !request.client.is_stateless {
            let (question, until) = (self.new_handle(), self.now + WAIT_FOR_A_PERSON);
            let message = message::request(&question, "elicitation/create", form);
            self.ports.to_client(&message);
            return self.held.push((Wait::Answer { question, until }, request));
        }
        let params = request.fields().object("params");
        let stage = Stage::Asked(params.get("inputResponses").map(str::to_owned));
        let result = json!({
            "resultType": "input_required",
            "inputRequests": {QUESTION: {"method": "elicitation/create", "params": form}},
            "requestState": self.issue_ticket(&request, params.get("requestState"), stage).key,
        });
        let reply = message::reply(Some(&request.id), "result", result);
        self.answer(&request, &reply);
    }

    pub(super) fn hear_answer(&mut self, id: &Id, reply: &Message) {
        let now = self.now;
        let mut answered = self.take_held(|wait, _| match wait {
            Wait::Answer { question, until } => question.key == id.key && *until > now,
            _ => false,
        });
        let Some((_, request)) = answered.pop() else {
            return;
        };
        match reply.fields.get("result") {
            Some(answer) if reply.fields.get("error").is_none() => self.obey(answer, request),
            _ => self.refuse(&request, "the client failed to ask a person"),
        }
    }

    fn obey(&mut self, answer: &str, mut request: Request) {
        request.channel = Some(Channel::Elicitation);
        let answer = message::tree(answer).map_or(Json::Null, |answer| answer.to_serde());
        let reason = match (answer["action"].as_str(), &answer["content"][FIELD]) {
            (Some("accept"), Json::Bool(true)) => return self.advance(request),
            (Some("accept"), Json::Bool(false)) | (Some("decline"), _) => "the person declined",
            (Some("cancel"), _) => "the question was cancelled",
            _ => "the form came back without an answer",
        };
        self.refuse(&request, reason);
    }

    /// A stateless call that has come back with the guard's `state`.
    pub(super) fn redeem(&mut self, state: &str, mut request: Request, message: &Message) {
        let ticket = self.tickets.remove(state);
        let is_valid = |ticket: &Ticket| ticket.until > self.now && ticket.call == digest(&request);
        let Some(ticket) = ticket.filter(is_valid) else {
            let reason = "its question has expired, was answered before, or was about another call";
            return self.refuse(&request, reason);
        };
        let params = &message.params;
        let responses = match &ticket.stage {
            Stage::Asked(earlier) => earlier.as_deref(),
            Stage::Approved => params.get("inputResponses"),
        };
        let restored = params.with(&[
            ("requestState", ticket.state.as_deref()),
            ("inputResponses", responses),
        ]);
        request.text = message.fields.with(&[("params", Some(&restored))]);
        match (&ticket.stage, params.object("inputResponses").get(QUESTION)) {
            (Stage::Asked(_), Some(answer)) => return self.obey(answer, request),
            // The protocol has a missing answer asked for again.
            (Stage::Asked(_), None) => {}
            (Stage::Approved, _) => request.channel = Some(Channel::Elicitation),
        }
        self.advance(request);
    }

    /// If the server meets an approved call with questions of its own, the result with a ticket in
    /// it, so that the person is not asked again when the call comes back.
    pub(super) fn carry_approval(&mut self, request: &Request, result: &str) -> Option<String> {
        if !request.client.is_stateless || request.channel != Some(Channel::Elicitation) {
            return None;
        }
        let result = Object::parse(result)?;
        (result.string("resultType")? == "input_required").then(|| {
            let handle = self.issue_ticket(request, result.get("requestState"), Stage::Approved);
            result.with(&[("requestState", Some(&handle.text))])
        })
    }

    fn issue_ticket(&mut self, request: &Request, state: Option<&str>, stage: Stage) -> Id {
        let ticket = Ticket {
            tool: request.name().to_owned(),
            call: digest(request),
            until: self.now + WAIT_FOR_A_PERSON,
            state: state.map(str::to_owned),
            stage,
            _share: self.share(request.text.len() + state.map_or(0, str::len)),
        };
        let handle = self.new_handle();
        self.tickets.insert(handle.key.clone(), ticket);
        handle
    }

    pub(super) fn expire_questions(&mut self) {
        let now = self.now;
        self.give_up_questions(|until| until <= now, NO_ANSWER);
    }

    /// The client has closed its output, so no answer can come.
    pub fn hear_no_more(&mut self) {
        self.give_up_questions(|_| true, "the client left before a person answered");
    }

    fn give_up_questions(&mut self, is_over: impl Fn(Instant) -> bool, reason: &str) {
        let is_meant = |wait: &Wait, _: &Request| match wait {
            Wait::Answer { until, .. } => is_over(*until),
            _ => false,
        };
        for (wait, request) in self.take_held(is_meant) {
            self.withdraw(&wait, reason);
            self.refuse(&request, reason);
        }
        for (_, ticket) in self.tickets.extract_if(|_, ticket| is_over(ticket.until)) {
            if let Stage::Asked(_) = ticket.stage {
                self.ports.record(&Decision {
                    tool: &ticket.tool,
                    verdict: Verdict::Deny,
                    reason,
                    channel: None,
                });
            }
        }
    }

    /// Takes the question, if there is one, off the person's screen.
    pub(super) fn withdraw(&mut self, wait: &Wait, reason: &str) {
        if let Wait::Answer { question, .. } = wait {
            let cancellation = message::cancellation(question, reason);
            self.ports.to_client(&cancellation);
        }
    }

    fn new_handle(&mut self) -> Id {
        self.last_number += 1;
        let key = format!("{}-{}", self.settings.secret, self.last_number);
        let text = format!("\"{key}\"");
        Id { text, key }
    }

    pub(super) fn is_own_handle(&self, key: &str) -> bool {
        key.starts_with(&self.settings.secret)
    }
}

/// Equal only for calls to one tool with the same arguments.
fn digest(request: &Request) -> smol_str::SmolStr {
    let arguments = request.arguments.as_ref().map(write::canonical);
    digest_of_text(&json!([request.name, arguments]).to_string())
}

/// `lead` and one line for each argument. The shortest come first, so that a long one cannot push
/// the others past the cut.
pub fn shown_arguments(lead: String, request: &Request) -> String {
    let arguments = request.arguments.iter().flat_map(Node::entries);
    let mut lines = Vec::from_iter(arguments.map(shown_member));
    lines.sort_by_key(String::len);
    if lines.is_empty() {
        lines.push("(none)".to_owned());
    }
    let mut text = String::new();
    for character in format!("{lead}\n{}", lines.join("\n")).chars() {
        if character != '\n' && is_invisible(character) {
            write::write_unicode_escape(character, &mut text);
        } else {
            text.push(character);
        }
    }
    if text.len() > MOST_SHOWN_BYTES {
        let cut = text.floor_char_boundary(MOST_SHOWN_BYTES - 40);
        text = format!("{}… ({} more bytes)", &text[..cut], text.len() - cut);
    }
    text
}

fn shown_member(member: &Entry) -> String {
    format!(
        "{}: {}",
        shown_value(&member.key),
        shown_value(&member.value)
    )
}

/// As JSON, with each number as the server gets it. serde would round a long one.
fn shown_value(node: &Node) -> String {
    match &node.value {
        Value::Int(text) | Value::Float(text) => text.to_string(),
        Value::List(items) => format!(
            "[{}]",
            Vec::from_iter(items.iter().map(shown_value)).join(",")
        ),
        Value::Map(members) => format!(
            "{{{}}}",
            Vec::from_iter(members.iter().map(shown_member)).join(",")
        ),
        _ => node.to_serde().to_string(),
    }
}
