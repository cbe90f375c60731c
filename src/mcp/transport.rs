//! The three transports behind one interface.

use reqwest::header::HeaderValue;

use super::endpoint::Address;
use super::fault::Fault;
use super::rpc::{Inbox, Outgoing};
use super::sse::Sse;
use super::stdio::Stdio;
use super::streamable::Streamable;
use super::web::Web;
use crate::syntax::Node;

pub enum Transport {
    Stdio(Box<Stdio>),
    Streamable(Box<Streamable>),
    Sse(Box<Sse>),
}

impl Transport {
    /// Starts a process at once; an HTTP transport connects with its first message.
    pub fn open(address: &Address, bearer: Option<&HeaderValue>) -> Result<Self, Fault> {
        Ok(match address {
            Address::Process(process) => Self::Stdio(Box::new(Stdio::start(process)?)),
            Address::Remote(remote) => Self::over_http(Web::new(remote, bearer)?, remote.sse),
        })
    }

    fn over_http(web: Web, sse: bool) -> Self {
        if sse {
            Self::Sse(Box::new(Sse::new(web)))
        } else {
            Self::Streamable(Box::new(Streamable::new(web)))
        }
    }

    pub fn introduce_as(&mut self, user_agent: &str) {
        match self {
            Self::Stdio(_) => {}
            Self::Streamable(streamable) => streamable.web.introduce_as(user_agent),
            Self::Sse(sse) => sse.web.introduce_as(user_agent),
        }
    }

    /// The other HTTP transport, at the same URL.
    pub fn alternative(&self) -> Option<Self> {
        match self {
            Self::Stdio(_) => None,
            Self::Streamable(streamable) => Some(Self::over_http(streamable.web.clone(), true)),
            Self::Sse(sse) => Some(Self::over_http(sse.web.clone(), false)),
        }
    }

    /// A request's result, or `None` for a notification. It may be cancelled and tried again.
    pub async fn send(
        &mut self,
        message: &Outgoing,
        inbox: &mut Inbox,
    ) -> Result<Option<Node>, Fault> {
        match self {
            Self::Stdio(stdio) => stdio.send(message, inbox).await,
            Self::Streamable(streamable) => streamable.send(message, inbox).await,
            Self::Sse(sse) => sse.send(message, inbox).await,
        }
    }

    /// Returns the last lines that a process logged.
    pub async fn close(self) -> Vec<String> {
        match self {
            Self::Stdio(stdio) => return stdio.stop().await,
            Self::Streamable(streamable) => streamable.end_session().await,
            Self::Sse(_) => {}
        }
        Vec::new()
    }
}
