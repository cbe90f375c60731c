//! Why a request failed, in the kinds that decide what to try next.

use std::time::Duration;

use super::Revision;
use super::oauth::Challenge;
use crate::syntax::Node;
use crate::text::words::{Word, quote};

/// Why a server could not be listed. Any of it may be the server's text.
#[derive(Clone, Debug, Default)]
pub struct Failure {
    pub cause: String,
    pub details: Vec<String>,
    pub help: Option<String>,
}

impl Failure {
    pub fn new(cause: impl Into<String>) -> Self {
        Self {
            cause: cause.into(),
            ..Self::default()
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.cause)
    }
}

impl std::error::Error for Failure {}

#[derive(Debug)]
pub enum Fault {
    Timeout {
        method: &'static str,
        waited: Duration,
    },
    Network(String),
    Refused(Refusal),
    /// The session or its stream is gone, and a new one may work.
    Expired(String),
    Exited(String),
    Fatal(Failure),
}

/// A JSON-RPC error, an HTTP status that is not a success, or both.
#[derive(Debug, Default)]
pub struct Refusal {
    pub status: Option<u16>,
    pub code: Option<i64>,
    /// The revisions that the server says it speaks.
    pub supported: Vec<String>,
    /// Completes "it answered with …".
    pub text: String,
    pub challenge: Option<Box<Challenge>>,
}

impl Refusal {
    pub const METHOD_NOT_FOUND: i64 = -32601;
    pub const HEADER_MISMATCH: i64 = -32020;
    pub const MISSING_CAPABILITY: i64 = -32021;
    pub const UNSUPPORTED_REVISION: i64 = -32022;

    pub fn of(error: &Node) -> Self {
        let code = error
            .get("code")
            .and_then(Node::as_f64)
            .map(|code| code as i64);
        let message = error.get("message").unwrap_or(error).brief();
        let text = match code {
            Some(code) => format!("error {code}, {message}"),
            None => format!("the error {message}"),
        };
        Self {
            code,
            supported: strings(error.get("data").and_then(|data| data.get("supported"))),
            ..Self::other(text)
        }
    }

    /// An answer that is neither a result nor an error.
    pub fn other(text: String) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }

    /// The same, as it came under an HTTP status that is not a success.
    pub fn under(self, status: http::StatusCode, challenge: Option<Challenge>) -> Self {
        let joint = if self.text.is_empty() { "" } else { " and " };
        Self {
            text: format!("HTTP {status}{joint}{}", self.text),
            status: Some(status.as_u16()),
            challenge: challenge.map(Box::new),
            ..self
        }
    }

    /// Whether only a server of the stateless revisions would say this.
    pub fn is_stateless(&self) -> bool {
        matches!(
            self.code,
            Some(Self::UNSUPPORTED_REVISION..=Self::HEADER_MISMATCH)
        )
    }

    pub fn is_temporary(&self) -> bool {
        self.status.is_some_and(is_temporary_status)
    }

    /// Whether it is a JSON-RPC error that the same message would meet again.
    pub fn is_lasting_error(&self) -> bool {
        self.code.is_some() && matches!(self.status, None | Some(400 | 404))
    }

    /// Whether the transport worked, and the server behind it objected.
    pub fn is_about_the_message(&self) -> bool {
        self.code.is_some() && self.status.is_none()
    }

    /// Whether a token, or one with more scope, would overcome it.
    pub fn is_denial(&self) -> bool {
        let wants_scope = self
            .challenge
            .as_ref()
            .is_some_and(|asked| asked.wants_more_scope);
        self.status == Some(401) || self.status == Some(403) && wants_scope
    }

    pub fn supports(&self, revision: Revision) -> bool {
        self.supported.iter().any(|word| word == revision.word())
    }

    /// Whether the URL may speak the other HTTP transport.
    pub fn suggests_other_transport(&self) -> bool {
        matches!(self.status, Some(400 | 404 | 405)) && !self.is_stateless()
    }

    fn help(&self) -> Option<&'static str> {
        Some(match (self.status, self.code) {
            (Some(401), _) => {
                "the token is missing or not valid: give one in `headers`, or with --header"
            }
            (Some(403), _) => "the credentials do not allow listing: use a token with more scope",
            (Some(404 | 405), _) => "check the URL: its path often ends in `/mcp` or `/sse`",
            (_, Some(Self::MISSING_CAPABILITY)) => {
                "if it needs elicitation, set `elicitation: true` for the server"
            }
            _ => return None,
        })
    }
}

pub fn is_temporary_status(status: u16) -> bool {
    matches!(status, 408 | 429 | 500 | 502..)
}

pub fn strings(list: Option<&Node>) -> Vec<String> {
    list.map(Node::items)
        .unwrap_or_default()
        .iter()
        .filter_map(Node::as_str)
        .map(str::to_owned)
        .collect()
}

impl Fault {
    pub fn fatal(cause: impl Into<String>) -> Self {
        Self::Fatal(Failure::new(cause))
    }

    pub fn over_limit(cause: String, flag: &str) -> Self {
        Self::Fatal(
            Failure::new(cause).help(format!("if that is expected of this server, raise {flag}")),
        )
    }

    pub fn unknown_revisions(offered: &[String]) -> Self {
        let offered = quote(&offered.join(", "));
        let known = Revision::words().join(", ");
        Self::Fatal(
            Failure::new(format!(
                "it speaks protocol revision {offered}, which this release does not"
            ))
            .help(format!("this release speaks {known}")),
        )
    }

    pub fn is_worth_retrying(&self) -> bool {
        match self {
            Self::Timeout { .. } | Self::Network(_) => true,
            Self::Refused(refusal) => refusal.is_temporary(),
            Self::Expired(_) | Self::Exited(_) | Self::Fatal(_) => false,
        }
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Self::Fatal(failure)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Timeout { method, waited } => Self::new(format!(
                "`{method}` timed out, with no answer in {} s",
                waited.as_secs_f64()
            ))
            .help("if the server is only slow, raise --timeout"),
            Fault::Refused(refusal) => Self {
                help: refusal.help().map(str::to_owned),
                ..Self::new(format!("it answered with {}", refusal.text))
            },
            Fault::Network(cause) | Fault::Expired(cause) | Fault::Exited(cause) => {
                Self::new(cause)
            }
            Fault::Fatal(failure) => failure,
        }
    }
}
