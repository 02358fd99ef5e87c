//! Batch mode: gathers events until a batch is full or old, and passes batches on no faster than the throttle allows.

use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::AuditBatching;
use super::backend::{Event, QUEUE_BYTES, Sink};
use super::config::Delivery;
use crate::access::token_bucket::TokenBucket;

/// A batch that is being gathered must leave room for the next events.
const MAX_BATCH_BYTES: usize = QUEUE_BYTES / 2;

/// Gives the buffer, and the task that empties it. Once the server is `stopping`, nothing waits.
pub(super) fn gather(
    sink: Arc<dyn Sink>,
    Delivery { batching, truncation, .. }: Delivery<'_>,
    stopping: CancellationToken,
) -> (mpsc::Sender<Event>, impl Future<Output = ()> + use<>) {
    let AuditBatching { buffer_size, max_size, max_wait, throttle_enable, throttle_qps, throttle_burst } = *batching;
    let max_bytes = if truncation.enabled { truncation.max_batch_size.min(MAX_BATCH_BYTES) } else { MAX_BATCH_BYTES };
    let mut throttle = throttle_enable.then(|| TokenBucket::new(throttle_qps.into(), throttle_burst));
    let (buffer, mut events) = mpsc::channel::<Event>((buffer_size as usize).min(QUEUE_BYTES));
    let task = async move {
        let mut left_over = None;
        while let Some(first) = if left_over.is_some() { left_over.take() } else { events.recv().await } {
            let (mut bytes, mut batch) = (first.text.len(), vec![first]);
            let mut due = pin!(stopping.run_until_cancelled(sleep(max_wait)));
            while batch.len() < max_size as usize && left_over.is_none() {
                let event = tokio::select! {
                    biased;
                    event = events.recv() => event,
                    _ = &mut due => None,
                };
                let Some(event) = event else { break };
                bytes += event.text.len();
                if bytes > max_bytes { left_over = Some(event) } else { batch.push(event) }
            }
            while let Some(Err(pause)) = throttle.as_mut().map(|throttle| throttle.take(Instant::now()))
                && stopping.run_until_cancelled(sleep(pause)).await.is_some()
            {}
            sink.deliver(batch, oneshot::channel().0);
        }
    };
    (buffer, task)
}
