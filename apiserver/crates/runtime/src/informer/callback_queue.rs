//! Carries informers' failures to the embedding program's callback, without ever waiting for it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{SyncSender, sync_channel};

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;

use super::{InformerError, InformerErrorCallback};
use crate::metrics::Metrics;

pub(super) const QUEUE_LENGTH: usize = 64;

pub(super) struct CallbackQueue {
    callback: InformerErrorCallback,
    /// Empty until the first failure, so a healthy server has no thread for this. Dropping it ends the thread.
    queue: Mutex<Option<SyncSender<InformerError>>>,
    dropped: Counter,
}

impl CallbackQueue {
    pub(super) fn new(callback: InformerErrorCallback, metrics: &Metrics) -> Self {
        let dropped =
            metrics.register("coracle_informer_callbacks_dropped", "Failures that the error callback was too slow for");
        CallbackQueue { callback, queue: Mutex::default(), dropped }
    }

    pub(super) fn send(&self, error: InformerError) {
        let mut queue = self.queue.lock();
        if queue.is_none() {
            *queue = self.start().inspect_err(|error| tracing::warn!(%error, "no thread for the error callback")).ok();
        }
        if queue.as_ref().is_none_or(|queue| queue.try_send(error).is_err()) && self.dropped.inc() == 0 {
            tracing::warn!("the informers' error callback is not keeping up, so it misses failures");
        }
    }

    /// Nothing joins the thread: a callback that never returns must not keep the server from stopping.
    fn start(&self) -> std::io::Result<SyncSender<InformerError>> {
        let (sender, errors) = sync_channel::<InformerError>(QUEUE_LENGTH);
        let callback = self.callback.0.clone();
        std::thread::Builder::new().name("informer-errors".to_owned()).spawn(move || {
            for error in errors {
                if catch_unwind(AssertUnwindSafe(|| callback(&error))).is_err() {
                    tracing::error!(informer = error.informer, "the informers' error callback panicked");
                }
            }
        })?;
        Ok(sender)
    }
}
