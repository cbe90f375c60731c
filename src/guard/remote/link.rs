//! What all of a remote server's requests share: its session, its token and its transport.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use reqwest::{Method, Response};
use tokio::sync::{Mutex, mpsc};
use tokio::task::AbortHandle;
use tokio::time::timeout;
use url::Url;

use super::post::{Post, REVISION_HEADER};
use crate::engine::live::options::Patience;
use crate::guard::message::{self, Frame, Id, LIMITS, Message, Object};
use crate::guard::session::Setback;
use crate::guard::{Arrival, describe};
use crate::mcp::fault::{Failure, Fault, Refusal};
use crate::mcp::oauth::{Authoriser, Authority, Challenge};
use crate::mcp::rpc::Inbox;
use crate::mcp::streamable::{FAREWELL, SESSION_ID, ends_session};
use crate::mcp::web::{self, Web};
use crate::mcp::{Job, endpoint};
use crate::report::console::{self, log};

const INITIALIZE: &str = "initialize";
const INITIALIZED: &str = "notifications/initialized";
/// How long a server may take to accept a message that is no request.
const ACCEPTANCE: Duration = Duration::from_secs(10);

pub struct Link {
    job: &'static Job,
    address: &'static endpoint::Remote,
    pub web: Web,
    arrivals: mpsc::Sender<Arrival>,
    /// Held during a handshake, so that no request overtakes it.
    handshake: Mutex<()>,
    /// Held during a sign-in. It has what the last one asked for.
    authority: Mutex<Option<Authority>>,
    pub state: RefCell<State>,
}

#[derive(Default)]
pub struct State {
    bearer: Option<HeaderValue>,
    /// The session's id and revision.
    headers: HeaderMap,
    /// The client's handshake, to repeat if the server ends the session.
    opening: Vec<Post>,
    /// Where messages go under the older HTTP+SSE.
    pub endpoint: Option<Url>,
    /// The task that reads what the server sends unasked.
    pub listener: Option<AbortHandle>,
}

/// Why a message got no ordinary answer.
pub struct Trouble {
    pub fault: Fault,
    /// The JSON-RPC error in the body of a refusal.
    error: Option<String>,
}

impl From<Fault> for Trouble {
    fn from(fault: Fault) -> Self {
        Self { fault, error: None }
    }
}

impl Link {
    pub fn new(
        job: &'static Job,
        address: &'static endpoint::Remote,
        arrivals: mpsc::Sender<Arrival>,
    ) -> Result<Self, Fault> {
        Ok(Self {
            job,
            address,
            web: Web::new(address, None)?,
            arrivals,
            handshake: Mutex::default(),
            authority: Mutex::default(),
            state: RefCell::default(),
        })
    }

    pub async fn pass_on(&self, arrival: Arrival) {
        let _ = self.arrivals.send(arrival).await;
    }

    /// Sends a message, and passes on its reply or why there is none.
    pub async fn carry(self: Rc<Self>, post: Post) {
        let outcome = if post.is(INITIALIZE) || post.is(INITIALIZED) {
            let _handshake = self.handshake.lock().await;
            self.remember(&post);
            self.shake_hands(&post).await
        } else {
            // The server may wait for a reply of the client's before it ends the handshake.
            if post.method.is_some() {
                drop(self.handshake.lock().await);
            }
            self.exchange_in_session(&post).await
        };
        match (outcome, post.key) {
            (Ok(None), _) => {}
            (Ok(Some(reply)), _) => self.pass_on(Arrival::Frame(reply)).await,
            (Err(trouble), Some(key)) => self.pass_on(trouble.arrival(key)).await,
            (Err(trouble), None) => {
                let cause = describe(&trouble.fault.into());
                log(
                    "warning",
                    &format!("a message did not reach the server: {cause}"),
                );
            }
        }
    }

    fn remember(&self, post: &Post) {
        let opening = &mut self.state.borrow_mut().opening;
        opening.truncate(post.is(INITIALIZED).into());
        opening.push(post.clone());
    }

    async fn exchange_in_session(self: &Rc<Self>, post: &Post) -> Result<Option<Frame>, Trouble> {
        let current = || self.state.borrow().headers.get(SESSION_ID).cloned();
        let session = current();
        match self.exchange(post).await {
            Err(Trouble {
                fault: Fault::Refused(refusal),
                ..
            }) if session.is_some() && ends_session(&refusal) => {}
            outcome => return outcome,
        }
        let _handshake = self.handshake.lock().await;
        // Another request may have opened a new one meanwhile.
        if current() == session {
            let opening = self.state.borrow().opening.clone();
            for post in &opening {
                self.shake_hands(post).await?;
            }
        }
        Err(Fault::Expired("the server ended the session".to_owned()).into())
    }

    /// One of the handshake's two messages.
    async fn shake_hands(self: &Rc<Self>, post: &Post) -> Result<Option<Frame>, Trouble> {
        if post.is(INITIALIZED) {
            let accepted = self.exchange(post).await;
            self.listen();
            return accepted;
        }
        if self.address.sse && self.open_event_stream().await.is_ok() {
            return self.exchange(post).await;
        }
        let reply = match self.exchange(post).await {
            Err(trouble) if trouble.suggests_other_transport() => {
                self.open_event_stream().await.map_err(|_| trouble)?;
                return self.exchange(post).await;
            }
            reply => reply?,
        };
        if let Some(revision) = reply.as_ref().and_then(agreed_revision) {
            let headers = &mut self.state.borrow_mut().headers;
            headers.insert(REVISION_HEADER, revision);
        }
        Ok(reply)
    }

    /// `None` if no reply is due, or it comes on the stream of the older transport.
    async fn exchange(&self, post: &Post) -> Result<Option<Frame>, Trouble> {
        let endpoint = self.state.borrow().endpoint.clone();
        let url = endpoint.as_ref().unwrap_or(&self.web.url);
        let posted = self.authorised(async |mut headers| {
            if post.is(INITIALIZE) {
                headers.remove(SESSION_ID);
                headers.remove(REVISION_HEADER);
            }
            headers.extend(post.headers.clone());
            self.web.post(url, headers, &post.text).await
        });
        let Some(key) = &post.key else {
            let late = || Fault::Network("it did not accept it in time".to_owned());
            timeout(ACCEPTANCE, posted).await.map_err(|_| late())??;
            return Ok(None);
        };
        let response = posted.await?;
        if post.is(INITIALIZE) {
            let session = response.headers().get(SESSION_ID).cloned();
            let session = session.map(|id| (http::HeaderName::from_static(SESSION_ID), id));
            self.state.borrow_mut().headers = session.into_iter().collect();
        }
        if endpoint.is_some() {
            return Ok(None);
        }
        Ok(Some(
            self.await_reply(response, key, post.is_stateless()).await?,
        ))
    }

    /// Makes a request with the session's headers, and again after each sign-in that it calls
    /// for. A request that was denied has not run.
    pub async fn authorised(
        &self,
        request: impl AsyncFn(HeaderMap) -> Result<Response, Fault>,
    ) -> Result<Response, Trouble> {
        // A new one for each request, as tokens expire. It limits the sign-ins of this one.
        let mut authoriser = Authoriser::new(self.job, Patience::default().bounds(LIMITS));
        loop {
            let bearer = self.state.borrow().bearer.clone();
            let response = request(self.headers()).await?;
            if response.status().is_success() {
                return Ok(response);
            }
            let refusal = match refusal_in(response).await {
                (refusal, _) if refusal.is_denial() => refusal,
                (refusal, error) => {
                    let fault = Fault::Refused(refusal);
                    return Err(Trouble { fault, error });
                }
            };
            let mut authority = self.authority.lock().await;
            if self.state.borrow().bearer != bearer {
                continue;
            }
            // More scope is asked for on top of what was granted before.
            if refusal.status == Some(403) && authoriser.authority.is_none() {
                authoriser.authority.clone_from(&authority);
            }
            let signed_in = authoriser.answer(self.address, refusal).await;
            console::hide(&std::mem::take(&mut authoriser.tokens));
            signed_in.map_err(|fault| self.with_way_in(fault))?;
            authority.clone_from(&authoriser.authority);
            self.state.borrow_mut().bearer = authoriser.bearer.clone();
        }
    }

    /// The usual help is for `lock`.
    fn with_way_in(&self, fault: Fault) -> Fault {
        if self.job.sign_in.has_person || self.address.oauth.client.is_some() {
            return fault;
        }
        let help = "give `flowpin guard` a token with --header, or add --login to sign in";
        Failure::from(fault).help(help).into()
    }

    fn headers(&self) -> HeaderMap {
        let state = self.state.borrow();
        let mut headers = state.headers.clone();
        headers.extend(state.bearer.clone().map(|bearer| (AUTHORIZATION, bearer)));
        headers
    }

    /// A courtesy, so its outcome does not matter.
    pub async fn end_session(&self) {
        let headers = self.headers();
        if headers.contains_key(SESSION_ID) {
            let farewell = self
                .web
                .request(Method::DELETE, &self.web.url, headers, None);
            let _ = timeout(FAREWELL, farewell).await;
        }
    }
}

/// With the text of the JSON-RPC error in its body.
async fn refusal_in(response: Response) -> (Refusal, Option<String>) {
    let (status, challenge) = (response.status(), Challenge::among(response.headers()));
    let body = web::error_body(response, &mut Inbox::new(LIMITS)).await;
    let body = String::from_utf8(body.unwrap_or_default()).unwrap_or_default();
    let error = Object::parse(&body).and_then(|body| body.get("error"));
    let refusal = error.and_then(|error| Some(Refusal::of(&message::tree(error).ok()?)));
    let refusal = refusal.unwrap_or_default().under(status, challenge);
    let error = error.filter(|_| refusal.code.is_some());
    (refusal, error.map(str::to_owned))
}

fn agreed_revision(reply: &Frame) -> Option<HeaderValue> {
    let reply: Message = reply.messages().0.pop()?.ok()?;
    let revision = reply.fields.object("result").string("protocolVersion")?;
    HeaderValue::from_str(&revision).ok()
}

impl Trouble {
    fn suggests_other_transport(&self) -> bool {
        matches!(&self.fault, Fault::Refused(refusal) if refusal.suggests_other_transport())
    }

    /// The server's own error passes unchanged, whatever HTTP status it came under.
    fn arrival(self, key: String) -> Arrival {
        let setback = match &self.fault {
            Fault::Expired(_) => Setback::NewSession,
            fault if fault.is_worth_retrying() => Setback::Temporary,
            _ => Setback::Lasting,
        };
        if let Some(error) = self.error.filter(|_| setback == Setback::Lasting) {
            let text = serde_json::Value::from(key.as_str()).to_string();
            let reply = message::reply(Some(&Id { text, key }), "error", error);
            return Arrival::Frame(Frame::Whole(reply.into()));
        }
        let cause = console::masked(&describe(&self.fault.into()));
        Arrival::Failure(key, cause, setback)
    }
}
