//! A server over HTTP. Each message is a task of its own, so calls run side by side.

mod link;
mod post;
mod streams;

use std::collections::HashMap;
use std::rc::Rc;

use tokio::sync::mpsc;
use tokio::task::{AbortHandle, spawn_local};

use self::link::Link;
use self::post::Post;
use super::Arrival;
use super::message::Message;
use crate::mcp::{Failure, Job, endpoint};
use crate::syntax::Node;

pub struct Remote {
    link: Rc<Link>,
    arrivals: mpsc::Receiver<Arrival>,
    /// By key, each request's task, and whether the request is stateless.
    requests: HashMap<String, (AbortHandle, bool)>,
}

impl Remote {
    pub fn new(job: &'static Job, address: &'static endpoint::Remote) -> Result<Self, Failure> {
        let (sender, arrivals) = mpsc::channel(1);
        Ok(Self {
            link: Rc::new(Link::new(job, address, sender)?),
            arrivals,
            requests: HashMap::new(),
        })
    }

    pub fn send(&mut self, text: &str, schema: Option<&Node>) {
        let Ok(message) = Message::parse(text) else {
            return;
        };
        let post = Post::new(&message, schema);
        let cancelled = post.cancels.as_ref();
        if let Some((task, is_stateless)) = cancelled.and_then(|key| self.requests.remove(key)) {
            task.abort();
            // Closing its stream is all that cancels a stateless request.
            if is_stateless {
                return;
            }
        }
        self.requests.retain(|_, (task, _)| !task.is_finished());
        let (key, is_stateless) = (post.key.clone(), post.is_stateless());
        let task = spawn_local(Rc::clone(&self.link).carry(post)).abort_handle();
        self.requests
            .extend(key.map(|key| (key, (task, is_stateless))));
    }

    pub async fn next(&mut self) -> Arrival {
        let arrival = self.arrivals.recv().await;
        arrival.unwrap_or_else(|| Arrival::End("the connection is closed".to_owned()))
    }

    pub async fn stop(self) {
        self.link.end_session().await;
    }
}
