//! A server over HTTP. Each message is a task of its own, so calls run side by side. The session
//! limits how many requests are out, and this file the other messages.

mod link;
mod post;
mod streams;

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;

use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet, spawn_local};
use tokio::time::timeout;

use self::link::Link;
use self::post::Post;
use super::message::Message;
use super::session::Input;
use super::{Arrival, LINGER};
use crate::mcp::{Failure, Job, endpoint};

const MOST_NOTICES: usize = 16;

pub struct Remote {
    link: Rc<Link>,
    arrivals: mpsc::Receiver<Arrival>,
    /// By key, each request's task, and whether the request is stateless.
    requests: HashMap<String, (AbortHandle, bool)>,
    /// The tasks of notifications and replies. Each ends within seconds, whatever the server does.
    notices: JoinSet<()>,
    unsent_notices: VecDeque<Post>,
}

impl Remote {
    pub fn new(job: &'static Job, address: &'static endpoint::Remote) -> Result<Self, Failure> {
        let (sender, arrivals) = mpsc::channel(1);
        Ok(Self {
            link: Rc::new(Link::new(job, address, sender)?),
            arrivals,
            requests: HashMap::new(),
            notices: JoinSet::new(),
            unsent_notices: VecDeque::new(),
        })
    }

    pub fn send(&mut self, text: &str, input: Option<Input>) {
        let Ok(message) = Message::parse(text) else {
            return;
        };
        let post = Post::new(&message, input);
        let cancelled = post.cancels.as_ref();
        if let Some((task, is_stateless)) = cancelled.and_then(|key| self.requests.remove(key)) {
            task.abort();
            // Closing its stream is all that cancels a stateless request.
            if is_stateless {
                return;
            }
        }
        let Some(key) = post.key.clone() else {
            self.unsent_notices.push_back(post);
            return self.send_notices();
        };
        self.requests.retain(|_, (task, _)| !task.is_finished());
        let is_stateless = post.is_stateless();
        let task = spawn_local(Rc::clone(&self.link).carry(post)).abort_handle();
        self.requests.insert(key, (task, is_stateless));
    }

    fn send_notices(&mut self) {
        while self.notices.try_join_next().is_some() {}
        while self.notices.len() < MOST_NOTICES
            && let Some(post) = self.unsent_notices.pop_front()
        {
            self.notices.spawn_local(Rc::clone(&self.link).carry(post));
        }
    }

    pub fn is_full(&self) -> bool {
        !self.unsent_notices.is_empty()
    }

    pub async fn next(&mut self) -> Arrival {
        tokio::select! {
            arrival = self.arrivals.recv() => {
                arrival.unwrap_or_else(|| Arrival::End("the connection is closed".to_owned()))
            }
            _ = self.notices.join_next(), if self.is_full() => {
                self.send_notices();
                Arrival::Room
            }
        }
    }

    /// A client's last message is often a cancellation, so that is waited for.
    pub async fn stop(self) {
        let _ = timeout(LINGER, self.notices.join_all()).await;
        self.link.end_session().await;
    }
}
