//! What a remote server sends: a body, a request's own stream, or the stream that stays open.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::LocalBoxStream;
use reqwest::header::{ACCEPT, HeaderValue};
use reqwest::{Method, Response};
use sse_stream::{Sse as Event, SseByteStream};
use tokio::task::spawn_local;
use tokio::time::sleep;

use super::link::Link;
use crate::guard::Arrival;
use crate::guard::message::{Frame, Kind, LIMITS, MOST_BYTES};
use crate::mcp::fault::Fault;
use crate::mcp::rpc::Inbox;
use crate::mcp::streamable::RESUME_DELAY;
use crate::mcp::web::{self, EVENT_STREAM};

/// The least wait before the stream that stays open is opened again.
const RELISTEN_DELAY: Duration = Duration::from_secs(1);

/// An event stream of any length, in which each event is bounded.
struct Events {
    stream: LocalBoxStream<'static, Result<Event, sse_stream::Error>>,
    bytes_since_event: Rc<Cell<usize>>,
    resumption: Resumption,
}

/// Where and when to take up a stream that has ended.
#[derive(Clone, Default)]
struct Resumption {
    last_id: Option<HeaderValue>,
    delay: Option<Duration>,
}

impl Events {
    fn new(response: Response, resumption: Resumption) -> Self {
        let bytes_since_event = Rc::new(Cell::new(0));
        let counter = Rc::clone(&bytes_since_event);
        let bounded = response.bytes_stream().take_while(move |chunk| {
            counter.update(|bytes| bytes + chunk.as_ref().map_or(0, |chunk| chunk.len()));
            std::future::ready(counter.get() <= MOST_BYTES)
        });
        Self {
            stream: SseByteStream::new(bounded).boxed_local(),
            bytes_since_event,
            resumption,
        }
    }

    /// `None` once the stream has ended or broken.
    async fn next(&mut self) -> Option<Event> {
        let event = self.stream.next().await?.ok()?;
        self.bytes_since_event.set(0);
        let Resumption { last_id, delay } = &mut self.resumption;
        let id = event.id.as_deref().and_then(|id| id.parse().ok());
        *last_id = id.or(last_id.take());
        *delay = event.retry.map(Duration::from_millis).or(*delay);
        Some(event)
    }

    async fn next_frame(&mut self) -> Option<Frame> {
        Some(Frame::Whole(web::message_in(&self.next().await?).to_vec()))
    }
}

impl Link {
    /// Passes on whatever comes before the reply. It stops there, since the stream may stay open.
    pub async fn await_reply(
        &self,
        response: Response,
        key: &str,
        is_stateless: bool,
    ) -> Result<Frame, Fault> {
        let too_large = || Fault::fatal("the server's reply is over the limit of 16 MiB");
        if !web::is_event_stream(&response) {
            return match web::body(response, &mut Inbox::new(LIMITS))
                .await
                .map(Frame::Whole)
            {
                Ok(frame) if answers(&frame, key) => Ok(frame),
                Ok(_) => Err(Fault::fatal("the server's answer holds no reply")),
                Err(Fault::Fatal(_)) => Err(too_large()),
                Err(fault) => Err(fault),
            };
        }
        let mut events = Events::new(response, Resumption::default());
        loop {
            while let Some(frame) = events.next_frame().await {
                if answers(&frame, key) {
                    return Ok(frame);
                }
                self.pass_on(Arrival::Frame(frame)).await;
            }
            if events.bytes_since_event.get() > MOST_BYTES {
                return Err(too_large());
            }
            let ended = || Fault::Network("the server's stream ended with no reply".to_owned());
            if is_stateless || events.resumption.last_id.is_none() {
                return Err(ended());
            }
            sleep(events.resumption.delay.unwrap_or(RESUME_DELAY)).await;
            events = self.open(events.resumption).await.map_err(|_| ended())?.0;
        }
    }

    /// With the URL that gave the stream.
    async fn open(&self, resumption: Resumption) -> Result<(Events, url::Url), Fault> {
        let opened = self.authorised(async |mut headers| {
            headers.insert(ACCEPT, HeaderValue::from_static(EVENT_STREAM));
            if let Some(last_id) = resumption.last_id.clone() {
                headers.insert("last-event-id", last_id);
            }
            self.web
                .request(Method::GET, &self.web.url, headers, None)
                .await
        });
        let response = opened.await.map_err(|trouble| trouble.fault)?;
        if !web::is_event_stream(&response) {
            return Err(Fault::fatal("it gave no event stream"));
        }
        let url = response.url().clone();
        Ok((Events::new(response, resumption), url))
    }

    async fn pass_on_all(&self, events: &mut Events) {
        while let Some(frame) = events.next_frame().await {
            self.pass_on(Arrival::Frame(frame)).await;
        }
    }

    /// Keeps open the stream on which a session's server speaks unasked, if it offers one.
    pub fn listen(self: &Rc<Self>) {
        let (link, mut state) = (Rc::clone(self), self.state.borrow_mut());
        if state.endpoint.is_some() {
            return;
        }
        let task = spawn_local(async move {
            let mut resumption = Resumption::default();
            loop {
                match link.open(resumption.clone()).await {
                    Ok((mut events, _)) => {
                        link.pass_on_all(&mut events).await;
                        resumption = events.resumption;
                    }
                    Err(Fault::Network(_)) => {}
                    Err(_) => return,
                }
                sleep(resumption.delay.unwrap_or_default().max(RELISTEN_DELAY)).await;
            }
        });
        if let Some(earlier) = state.listener.replace(task.abort_handle()) {
            earlier.abort();
        }
    }

    /// The older HTTP+SSE: all replies come on one stream, whose first event says where to POST.
    pub async fn open_event_stream(self: &Rc<Self>) -> Result<(), Fault> {
        let (mut events, url) = self.open(Resumption::default()).await?;
        let reference = loop {
            let event = events.next().await;
            let event = event.ok_or_else(|| Fault::fatal("its stream has no `endpoint` event"))?;
            if event.event.as_deref() == Some("endpoint") {
                break event.data.unwrap_or_default();
            }
        };
        let endpoint = web::follow(&url, reference.trim(), "directs messages")?;
        self.state.borrow_mut().endpoint = Some(endpoint);
        let link = Rc::clone(self);
        spawn_local(async move {
            link.pass_on_all(&mut events).await;
            let cause = "the server closed its event stream".to_owned();
            link.pass_on(Arrival::End(cause)).await;
        });
        Ok(())
    }
}

fn answers(frame: &Frame, key: &str) -> bool {
    frame.messages().0.into_iter().any(|message| {
        let id = match message.map(|message| message.kind) {
            Ok(Kind::Reply(id)) => id,
            Err(broken) if broken.is_reply => broken.id,
            _ => None,
        };
        id.is_some_and(|id| id.key == key)
    })
}
