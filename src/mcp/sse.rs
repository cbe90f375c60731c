//! The older HTTP+SSE: replies come on one stream, whose first event says where to POST.

use reqwest::header::HeaderMap;
use url::Url;

use super::fault::Fault;
use super::rpc::{Carrier, Inbox, Outgoing};
use super::web::{self, Events, Web};
use crate::syntax::Node;

pub struct Sse {
    pub web: Web,
    /// The stream, and where to POST.
    connection: Option<(Events, Url)>,
}

impl Sse {
    pub fn new(web: Web) -> Self {
        Self {
            web,
            connection: None,
        }
    }

    pub async fn send(
        &mut self,
        message: &Outgoing,
        inbox: &mut Inbox,
    ) -> Result<Option<Node>, Fault> {
        let (events, endpoint) = match &mut self.connection {
            Some(connection) => connection,
            unopened => unopened.insert(connect(&self.web, inbox).await?),
        };
        let posted = self
            .web
            .post(endpoint, HeaderMap::new(), &message.body)
            .await?;
        web::accepted(posted, inbox).await?;
        if message.ids.is_none() {
            return Ok(None);
        }
        while let Some(event) = events.next(inbox).await? {
            let incoming = inbox.read(web::message_in(&event), Carrier::Event, message)?;
            for answer in &incoming.answers {
                self.web.post(endpoint, HeaderMap::new(), answer).await?;
            }
            if let Some(reply) = incoming.reply {
                return reply.map(Some);
            }
        }
        Err(Fault::Expired(format!(
            "its stream ended with no reply to `{}`",
            message.method
        )))
    }
}

async fn connect(web: &Web, inbox: &mut Inbox) -> Result<(Events, Url), Fault> {
    let (mut events, url) = web.listen(HeaderMap::new(), inbox).await?;
    while let Some(event) = events.next(inbox).await? {
        if event.event.as_deref() == Some("endpoint") {
            let reference = event.data.unwrap_or_default();
            let endpoint = web::follow(&url, reference.trim(), "directs messages")?;
            return Ok((events, endpoint));
        }
    }
    Err(Fault::Network(
        "its stream ended with no `endpoint` event".to_owned(),
    ))
}
