//! Sends a body no faster than its client reads, and lets go of it if the client stops.
//!
//! Both protocols take whatever a body gives them. They hold a piece until it has been written, which tells the pace.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::error::Error;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use actix_web::body::{BodySize, BoxBody, MessageBody};
use bytes::Bytes;
use futures_util::task::AtomicWaker;
use prometheus_client::metrics::counter::Counter;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};

/// No more is handed over while this much has yet to reach the socket. A body that is no longer needs no pacing.
pub(super) const WINDOW: usize = 64 << 10;
/// An endless body has many like it beside it, so it gets less.
const STREAM_WINDOW: usize = 16 << 10;

pub(super) struct Paced {
    size: BodySize,
    shared: Rc<Shared>,
    unsent: Arc<Unsent>,
    watchdog: Option<JoinHandle<()>>,
}

struct Shared {
    /// `None` once the client has stalled.
    source: RefCell<Option<Source>>,
    /// Since when the client has been the one to wait for.
    waiting_since: Cell<Option<Instant>>,
}

struct Source {
    body: BoxBody,
    rest: Bytes,
    _held: Box<dyn Any>,
}

#[derive(Default)]
struct Unsent {
    bytes: AtomicUsize,
    sender: AtomicWaker,
}

/// Counts as unsent for as long as the connection holds any part of it.
struct Piece(Bytes, Arc<Unsent>);

impl AsRef<[u8]> for Piece {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Piece {
    fn drop(&mut self) {
        if self.1.bytes.fetch_sub(self.0.len(), Ordering::AcqRel) >= STREAM_WINDOW {
            self.1.sender.wake();
        }
    }
}

impl Paced {
    /// `held` lives as long as the body does.
    pub(super) fn new(body: BoxBody, held: Box<dyn Any>) -> Self {
        let size = body.size();
        let source = RefCell::new(Some(Source { body, rest: Bytes::new(), _held: held }));
        let shared = Rc::new(Shared { source, waiting_since: Cell::new(Some(Instant::now())) });
        Paced { size, shared, unsent: Arc::default(), watchdog: None }
    }

    /// A client that takes nothing for this long loses the rest, and sees the body break off.
    pub(super) fn with_patience(mut self, patience: Duration, stalls: Counter) -> Self {
        let (shared, unsent) = (self.shared.clone(), self.unsent.clone());
        self.watchdog = Some(tokio::task::spawn_local(async move {
            let due = || shared.waiting_since.get().unwrap_or_else(Instant::now).checked_add(patience);
            while let Some(deadline) = due() {
                if deadline <= Instant::now() {
                    stalls.inc();
                    shared.source.take();
                    return unsent.sender.wake();
                }
                sleep_until(deadline).await;
            }
        }));
        self
    }
}

impl MessageBody for Paced {
    type Error = Box<dyn Error>;

    fn size(&self) -> BodySize {
        self.size
    }

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Bytes, Self::Error>>> {
        let mut source = self.shared.source.borrow_mut();
        let Some(Source { body, rest, .. }) = &mut *source else {
            return Poll::Ready(Some(Err("the client stopped reading".into())));
        };
        self.unsent.sender.register(context.waker());
        if self.unsent.bytes.load(Ordering::Acquire) >= STREAM_WINDOW {
            return Poll::Pending;
        }
        self.shared.waiting_since.set(None);
        while rest.is_empty() {
            match ready!(Pin::new(&mut *body).poll_next(context)) {
                Some(chunk) => *rest = chunk?,
                None => return Poll::Ready(None),
            }
        }
        // A slice would keep a large buffer alive after the body has been given up.
        let piece = match rest.len() > 2 * WINDOW {
            true => Bytes::copy_from_slice(&rest.split_to(WINDOW)),
            false => std::mem::take(rest),
        };
        self.shared.waiting_since.set(Some(Instant::now()));
        self.unsent.bytes.fetch_add(piece.len(), Ordering::AcqRel);
        Poll::Ready(Some(Ok(Bytes::from_owner(Piece(piece, self.unsent.clone())))))
    }
}

impl Drop for Paced {
    fn drop(&mut self) {
        self.watchdog.iter().for_each(JoinHandle::abort);
        self.shared.source.take();
    }
}
