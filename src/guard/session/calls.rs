//! From a call to its verdict: passed on, refused, or tried again.

use std::time::{Duration, Instant};

use serde_json::json;

use super::consent::shown_arguments;
use super::request::{Channel, Purpose, Request};
use super::{Ports, Sender, Session, Wait};
use crate::guard::message::{self, INTERNAL_ERROR, INVALID_PARAMS};
use crate::guard::pins::{Offer, UNPINNED};
use crate::inputs::shown::Section;
use crate::policy::Permission;
use crate::text::words::{quote, word_enum};

const RETRY_DELAYS: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(1)];

word_enum! { Verdict { Allow = "allow", Deny = "deny", DryRun = "dry-run" } }

/// A line of the audit file. It holds no argument's value.
pub struct Decision<'a> {
    pub tool: &'a str,
    pub verdict: Verdict,
    pub reason: &'a str,
    pub channel: Option<Channel>,
}

/// How a request came to have no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setback {
    /// The server turned it away unread, as its session had ended, and there is a new one now.
    NewSession,
    /// It may have run, and another attempt may do better.
    Temporary,
    Lasting,
}

impl<P: Ports> Session<P> {
    /// Every way to the server starts here, so a call is judged again after any wait.
    pub(super) fn advance(&mut self, request: Request) {
        let Purpose::Use(section) = request.purpose else {
            return self.send(request, None);
        };
        if request.name.is_none() {
            let reason = "its `params` name nothing, or repeat a key";
            self.record_refusal(&request, reason);
            return self.reject(&request, INVALID_PARAMS, reason);
        }
        if !self.pins.has(section, request.name()) {
            return self.refuse(&request, UNPINNED);
        }
        if self.is_fresh(section) {
            return self.judge(section, request);
        }
        self.read_list_for(section, &request);
        self.held.push((Wait::List(section), request));
    }

    /// Against the latest list.
    pub(super) fn judge(&mut self, section: Section, request: Request) {
        match self.listing(section).offers.get(request.name()).cloned() {
            Some(Ok(offer)) if section == Section::Tools => self.judge_tool(&offer, request),
            Some(Ok(_)) => self.send(request, None),
            Some(Err(objection)) => self.refuse(&request, objection),
            None => self.refuse(&request, "the server no longer lists it"),
        }
    }

    fn judge_tool(&mut self, offer: &Offer, mut request: Request) {
        let terms = self.pins.terms(request.name(), offer);
        let permission = terms.ruling.permission();
        let mut reason = terms.ruling.to_string();
        if permission == Permission::Deny {
            return self.refuse(&request, &reason);
        }
        if let Err(misfit) = self
            .pins
            .check(request.name(), offer, request.arguments.as_ref())
        {
            self.record_refusal(&request, misfit.reason);
            return self.tell_refusal(&request, &format!("{}: {}", misfit.reason, misfit.detail));
        }
        if self.settings.dry_run && !terms.is_read_only {
            return self.answer_dry_run(&request);
        }
        if permission == Permission::Prompt {
            if request.was_flagged {
                request.channel.get_or_insert(Channel::Client);
            }
            reason += match request.channel {
                Some(Channel::Elicitation) => ", and a person approved",
                Some(Channel::Client) => ", and the client was told to ask a person",
                None => return self.ask(request, &reason),
            };
        }
        if offer.has_drifted {
            reason += "; it differs from its pin, which `on_drift` lets pass";
        }
        // It may be refused by its turn, so the audit file waits too.
        if self.room_for(true) == 0 {
            return self.held.push((Wait::Turn, request));
        }
        if !request.is_recorded && !self.record(&request, Verdict::Allow, &reason) {
            return self.tell_refusal(&request, "the audit file cannot be written");
        }
        (request.is_recorded, request.may_repeat) = (true, terms.may_repeat);
        self.send(request, offer.definition.get("inputSchema"));
    }

    fn answer_dry_run(&mut self, request: &Request) {
        self.record(request, Verdict::DryRun, "it is not read-only");
        let lead = format!(
            "flowpin guard: this is a dry run, so nothing was done. It would have called {} with:",
            self.subject(request)
        );
        self.tell_model(request, &shown_arguments(lead, request));
    }

    pub(super) fn refuse(&mut self, request: &Request, reason: &str) {
        self.record_refusal(request, reason);
        self.tell_refusal(request, reason);
    }

    pub(super) fn record_refusal(&mut self, request: &Request, reason: &str) {
        if request.is_tool_call() {
            self.record(request, Verdict::Deny, reason);
        }
    }

    fn record(&mut self, request: &Request, verdict: Verdict, reason: &str) -> bool {
        self.ports.record(&Decision {
            tool: request.name(),
            verdict,
            reason,
            channel: request.channel,
        })
    }

    fn tell_refusal(&mut self, request: &Request, reason: &str) {
        if request.is_tool_call() {
            let subject = self.subject(request);
            self.tell_model(
                request,
                &format!("flowpin guard refused {subject}: {reason}"),
            );
        } else {
            self.reject(request, INVALID_PARAMS, reason);
        }
    }

    /// For a request that was passed on, and so may have run.
    pub(super) fn fail(&mut self, request: &Request, cause: &str) {
        if request.is_tool_call() {
            let subject = self.subject(request);
            let text = format!("flowpin guard got no result from {subject}, which may have run");
            self.tell_model(request, &format!("{text}: {cause}"));
        } else {
            self.reject(request, INTERNAL_ERROR, cause);
        }
    }

    pub(super) fn reject(&mut self, request: &Request, code: i32, cause: &str) {
        let error = message::error(Some(&request.id), code, &format!("flowpin guard: {cause}"));
        self.answer(request, &error);
    }

    /// A client shows the model a result, where it might keep an error to itself.
    fn tell_model(&mut self, request: &Request, text: &str) {
        let mut result = json!({"content": [{"type": "text", "text": text}], "isError": true});
        if request.client.is_stateless {
            result["resultType"] = "complete".into();
        }
        let reply = message::reply(Some(&request.id), "result", result);
        self.answer(request, &reply);
    }

    pub(super) fn subject(&self, request: &Request) -> String {
        let (tool, server) = (quote(request.name()), quote(self.pins.server()));
        format!("the tool {tool} of the server {server}")
    }

    /// The transport says that the request which it sent under this id will get no reply.
    pub fn hear_failure(&mut self, key: &str, cause: &str, setback: Setback, now: Instant) {
        self.now = now;
        if setback == Setback::NewSession {
            self.forget_lists();
        }
        if let Some(sent) = self.sent.remove(key) {
            self.retry_or_fail(sent.sender, cause, setback);
        }
    }

    pub(super) fn retry_or_fail(&mut self, sender: Sender, cause: &str, setback: Setback) {
        match sender {
            Sender::Client(request) => {
                let is_safe = setback == Setback::NewSession
                    || setback == Setback::Temporary && request.may_repeat;
                if let Some(request) = self.retry_if(is_safe, *request) {
                    self.fail(&request, cause);
                }
            }
            Sender::Guard(section) => self.abandon_reading(section, cause, setback),
        }
    }

    /// Gives the request back if it is not to be tried again.
    pub(super) fn retry_if(&mut self, is_safe: bool, mut request: Request) -> Option<Request> {
        let Some(&delay) = RETRY_DELAYS
            .get(request.retries as usize)
            .filter(|_| is_safe)
        else {
            return Some(request);
        };
        request.retries += 1;
        let at = self.now + delay;
        self.held.push((Wait::Retry { at }, request));
        None
    }
}
