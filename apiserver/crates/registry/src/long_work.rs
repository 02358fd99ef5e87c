//! Lets work that is about to compute for long say so, and be moved off a thread that serves connections.
//!
//! Only the work itself knows what it will touch: the stored object, the policies, the schema. The future says so
//! where it finds out, and whoever polls it with [`poll_within`] goes on elsewhere. For any other caller nothing happens.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll};

use crate::Endpoint;

/// An object of more bytes can take milliseconds to parse and check.
pub const LARGE_BYTES: usize = 32 << 10;

tokio::task_local! {
    /// The most bytes that have been announced.
    static ANNOUNCED: Cell<Option<usize>>;
}

/// `bytes` is the size of the text that the work is about to parse, if that is what makes it long.
pub async fn announce(bytes: usize) {
    let is_news = |announced: &Cell<Option<usize>>| announced.replace(announced.get().max(Some(bytes))) < Some(bytes);
    let mut must_move = ANNOUNCED.try_with(is_news).unwrap_or(false);
    std::future::poll_fn(|context| match std::mem::take(&mut must_move) {
        true => {
            context.waker().wake_by_ref();
            Poll::Pending
        }
        false => Poll::Ready(()),
    })
    .await
}

/// Polls `work` in a place that suits what has been `announced` so far. If that grows, the next poll needs another.
pub fn poll_within<F: Future + ?Sized>(
    announced: &mut Option<usize>,
    work: Pin<&mut F>,
    context: &mut Context<'_>,
) -> Poll<F::Output> {
    ANNOUNCED.sync_scope(Cell::new(*announced), || {
        let outcome = work.poll(context);
        *announced = ANNOUNCED.with(Cell::get);
        outcome
    })
}

impl Endpoint {
    /// Comes before an object of this resource is parsed.
    pub async fn announce_parsing(&self, bytes: usize) {
        if bytes > LARGE_BYTES || self.resource().custom.as_ref().is_some_and(|custom| !custom.is_ready()) {
            announce(bytes).await;
        }
    }
}
