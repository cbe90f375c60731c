//! How many requests may be open at once, and the replies to a batch, which go out together.
//! Only requests are held back here, so answers and cancellations always get through.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use super::request::Request;
use super::{Ports, Sent, Session, Wait};
use crate::guard::message::MOST_BYTES;

/// Over HTTP each takes a connection. Calls and other requests have this many each, so that slow
/// calls keep out no ping.
const MOST_AT_HTTP_SERVER: usize = 64;
const MOST_OPEN_BYTES: usize = 32 << 20;
/// What the smallest request counts as, which makes for 4,096 at most.
const LEAST_BYTES: usize = 8 << 10;
/// How long the client goes unread for want of room. After that its further requests are refused,
/// as the server may be waiting for an answer that lies behind them.
const WAIT_FOR_ROOM: Duration = Duration::from_secs(2);

/// A part of [`MOST_OPEN_BYTES`], which is given back when this is dropped.
pub struct Share {
    bytes: usize,
    open_bytes: Rc<Cell<usize>>,
}

impl Drop for Share {
    fn drop(&mut self) {
        self.open_bytes.update(|bytes| bytes - self.bytes);
    }
}

/// The replies so far, each with a comma after it. Every open request of the batch holds a copy.
pub type Batch = Rc<RefCell<String>>;

impl<P: Ports> Session<P> {
    pub(super) fn share(&self, bytes: usize) -> Share {
        let (bytes, open_bytes) = (bytes.max(LEAST_BYTES), Rc::clone(&self.open_bytes));
        open_bytes.update(|open| open + bytes);
        Share { bytes, open_bytes }
    }

    pub(super) fn is_full(&self) -> bool {
        self.open_bytes.get() >= MOST_OPEN_BYTES
    }

    pub fn may_hear_client(&self) -> bool {
        self.full_since
            .is_none_or(|since| since + WAIT_FOR_ROOM <= self.now)
    }

    /// How many more calls, or other requests, the server may be sent now.
    pub(super) fn room_for(&self, is_tool_call: bool) -> usize {
        if !self.pins.is_over_http {
            return usize::MAX;
        }
        let requests = self.sent.values().filter_map(Sent::request);
        let alike = requests.filter(|request| request.is_tool_call() == is_tool_call);
        MOST_AT_HTTP_SERVER.saturating_sub(alike.count())
    }

    /// To be called after each event, as any may have closed requests.
    pub fn settle(&mut self) {
        for is_tool_call in [true, false] {
            let room = self.room_for(is_tool_call);
            let waiting = self.held.extract_if(.., |(wait, request)| {
                matches!(wait, Wait::Turn) && request.is_tool_call() == is_tool_call
            });
            for (_, request) in Vec::from_iter(waiting.take(room)) {
                self.advance(request);
            }
        }
        let is_over = |batch: &mut Batch| Rc::strong_count(batch) == 1;
        for batch in Vec::from_iter(self.batches.extract_if(.., is_over)) {
            self.send_replies(&batch);
        }
        self.full_since = self.is_full().then(|| self.full_since.unwrap_or(self.now));
    }

    pub(super) fn answer(&mut self, request: &Request, reply: &str) {
        self.answer_in(request.batch.as_ref(), reply);
    }

    pub(super) fn answer_in(&mut self, batch: Option<&Batch>, reply: &str) {
        let Some(batch) = batch else {
            return self.ports.to_client(reply);
        };
        if batch.borrow().len() + reply.len() > MOST_BYTES {
            self.send_replies(batch);
        }
        batch.borrow_mut().extend([reply, ","]);
    }

    fn send_replies(&mut self, batch: &Batch) {
        if let Some(replies) = batch.take().strip_suffix(',') {
            self.ports.to_client(&format!("[{replies}]"));
        }
    }
}
