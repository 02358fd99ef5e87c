//! The audit webhook, which is posted each batch as an `EventList`.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use coracle_runtime::{Backoff, Runtime};
use coracle_schema::Value;
use tokio::runtime::Handle;
use tokio::sync::{Semaphore, oneshot};
use tokio_util::sync::CancellationToken;

use super::AsLine;
use super::backend::{Event, Outcomes, PATIENCE, Sink};
use crate::base::StartError;
use crate::net::outbound::{Connection, OutboundError, Retries};

const TIMEOUT: Duration = Duration::from_secs(30);
const ATTEMPTS: usize = 5;
const CONCURRENT_POSTS: usize = 64;
const LONGEST_PAUSE: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct Webhook {
    connection: Connection,
    backoff: Backoff,
    posts: Semaphore,
    outcomes: Outcomes,
    /// A connection's own runtime ends before the last events are out.
    runtime: Handle,
    stopping: CancellationToken,
    closed: CancellationToken,
}

impl Webhook {
    pub(super) fn new(
        path: &Path,
        first_pause: Duration,
        outcomes: Outcomes,
        runtime: &Runtime,
    ) -> Result<Self, StartError> {
        let path = path.to_owned();
        let connection = Connection::new(std::slice::from_ref(&path), None, TIMEOUT)
            .map_err(|problem| StartError::File { flag: "audit-webhook-config-file", path, problem })?;
        Ok(Webhook {
            connection,
            backoff: Backoff::growing_by(1.5, first_pause.min(LONGEST_PAUSE), LONGEST_PAUSE),
            posts: Semaphore::new(CONCURRENT_POSTS),
            outcomes,
            runtime: Handle::current(),
            stopping: runtime.stopping.clone(),
            closed: CancellationToken::new(),
        })
    }

    async fn post(&self, batch: &[Event]) -> Result<Bytes, OutboundError> {
        let _turn = self.posts.acquire().await;
        let items: Vec<&[u8]> = batch.iter().map(|event| event.text.trim_ascii_end()).collect();
        let head = br#"{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{},"items":["#;
        let list = [&head[..], &items.join(&b','), b"]}\n"].concat();
        Box::pin(self.connection.post(list.into(), Retries::WhenTold)).await
    }

    async fn persist(self: Arc<Self>, batch: Vec<Event>, taken: oneshot::Sender<()>) {
        let (started, mut backoff, mut taken) = (Instant::now(), self.backoff, Some(taken));
        for attempt in 1..=ATTEMPTS {
            let is_last = attempt == ATTEMPTS || self.stopping.is_cancelled();
            let Err(error) = self.post(&batch).await else {
                self.outcomes.succeed();
                let _ = taken.map(|taken| taken.send(()));
                return;
            };
            let why = format!("the audit webhook failed: {error}");
            if is_last {
                return self.outcomes.lose(batch.len(), why);
            }
            self.outcomes.fail(why);
            let pause = backoff.next_pause().mul_f64(1.0 + fastrand::f64() / 5.0);
            // The attempts go on, but a dead webhook must not make every request time out.
            taken.take_if(|_| started.elapsed() + pause > PATIENCE);
            self.stopping.run_until_cancelled(tokio::time::sleep(pause)).await;
        }
    }
}

impl Sink for Arc<Webhook> {
    /// The items of a list do not repeat its type.
    fn render(&self, event: &Value, as_line: AsLine) -> Vec<u8> {
        let mut item = event.clone();
        item.make_object().retain(|field, _| !["apiVersion", "kind"].contains(&&**field));
        as_line(&item)
    }

    fn deliver(&self, batch: Vec<Event>, taken: oneshot::Sender<()>) {
        self.runtime.spawn(self.closed.clone().run_until_cancelled_owned(self.clone().persist(batch, taken)));
    }

    fn patience(&self) -> Duration {
        if self.outcomes.is_failing() { PATIENCE } else { TIMEOUT }
    }

    fn close(&self) {
        self.closed.cancel();
    }
}
