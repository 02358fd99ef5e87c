//! What the log and the webhook share: truncation, the bound on what waits, the modes, and the account of losses.

use std::sync::Arc;
use std::time::{Duration, Instant};

use coracle_runtime::Runtime;
use coracle_runtime::health::Severity;
use coracle_runtime::metrics::Labels;
use coracle_schema::Value;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::config::Delivery;
use super::{AsLine, AuditMode, batches};

/// What the events of one backend may take together, until they are written or given up.
pub(super) const QUEUE_BYTES: usize = 32 << 20;
/// How long a request waits for a backend that ought to be quick, and a shutdown for the last events.
pub(super) const PATIENCE: Duration = Duration::from_secs(2);
const WHILE_STOPPING: Duration = Duration::from_millis(5);

/// Where events go.
pub(super) trait Sink: Send + Sync + 'static {
    fn render(&self, event: &Value, as_line: AsLine) -> Vec<u8>;

    /// Begins at once. `taken` is told of a success, and is dropped when nobody should wait any longer.
    fn deliver(&self, batch: Vec<Event>, taken: oneshot::Sender<()>);

    fn patience(&self) -> Duration {
        PATIENCE
    }

    /// Gives up whatever is under way.
    fn close(&self) {}
}

pub(super) struct Event {
    pub(super) text: Vec<u8>,
    _room: OwnedSemaphorePermit,
}

#[derive(Clone)]
pub(super) struct Outcomes {
    backend: &'static str,
    lost: Counter,
    /// What has gone wrong since the last success.
    failure: Arc<Mutex<Option<String>>>,
}

impl Outcomes {
    pub(super) fn new(backend: &'static str, lost: &Family<Labels, Counter>, runtime: &Runtime) -> Self {
        let lost = lost.get_or_create_owned(&vec![("plugin", backend.to_owned())]);
        let outcomes = Outcomes { backend, lost, failure: Arc::default() };
        let (name, failure) = (format!("audit-{backend}"), outcomes.failure.clone());
        runtime.health.add(&name, Severity::Degraded, move || failure.lock().clone().map_or(Ok(()), Err));
        outcomes
    }

    pub(super) fn is_failing(&self) -> bool {
        self.failure.lock().is_some()
    }

    pub(super) fn succeed(&self) {
        *self.failure.lock() = None;
    }

    pub(super) fn fail(&self, why: String) {
        if self.failure.lock().replace(why.clone()).is_none() {
            tracing::error!(backend = self.backend, why, "audit events are not getting through");
        }
    }

    pub(super) fn lose(&self, events: usize, why: String) {
        self.lost.inc_by(events as u64);
        self.fail(why);
    }
}

pub(super) struct Backend {
    sink: Arc<dyn Sink>,
    mode: AuditMode,
    max_event_bytes: usize,
    /// In batch mode.
    buffer: Option<mpsc::Sender<Event>>,
    room: Arc<Semaphore>,
    outcomes: Outcomes,
}

impl Backend {
    pub(super) fn start(sink: impl Sink, delivery: Delivery<'_>, outcomes: Outcomes, runtime: &Runtime) -> Self {
        let (sink, room): (Arc<dyn Sink>, _) = (Arc::new(sink), Arc::new(Semaphore::new(QUEUE_BYTES)));
        let Delivery { mode, truncation, .. } = delivery;
        let ended = CancellationToken::new();
        let buffer = (mode == AuditMode::Batch).then(|| {
            let (buffer, gathering) = batches::gather(sink.clone(), delivery, runtime.stopping.clone());
            runtime.tasks.spawn(ended.clone().run_until_cancelled_owned(gathering));
            buffer
        });
        let (closed, draining) = (sink.clone(), drain(outcomes.backend, room.clone(), runtime.clone()));
        runtime.tasks.spawn(async move {
            draining.await;
            ended.cancel();
            closed.close();
        });
        let max_event_bytes = if truncation.enabled { truncation.max_event_size } else { usize::MAX };
        Backend { sink, mode, max_event_bytes, buffer, room, outcomes }
    }

    /// The future says whether the request may go on.
    pub(super) fn record(&self, event: &Value, as_line: AsLine) -> impl Future<Output = bool> + use<> {
        let (taken, is_taken) = oneshot::channel();
        let (mode, patience) = (self.mode, self.sink.patience());
        match self.fit(event, as_line) {
            Some(text) => self.queue(text, taken),
            None => {
                self.outcomes.lose(1, "an event is too large even without its bodies".to_owned());
                let _ = taken.send(());
            }
        }
        async move {
            mode == AuditMode::Batch
                || matches!(tokio::time::timeout(patience, is_taken).await, Ok(Ok(())))
                || mode == AuditMode::Blocking
        }
    }

    fn fit(&self, event: &Value, as_line: AsLine) -> Option<Vec<u8>> {
        let fitting =
            |event: &Value| Some(self.sink.render(event, as_line)).filter(|it| it.len() <= self.max_event_bytes);
        fitting(event).or_else(|| {
            let mut event = event.clone();
            event.make_object().retain(|field, _| !["requestObject", "responseObject"].contains(&&**field));
            event["annotations"]["audit.k8s.io/truncated"] = "true".into();
            fitting(&event)
        })
    }

    fn queue(&self, text: Vec<u8>, taken: oneshot::Sender<()>) {
        let room = self.room.clone().try_acquire_many_owned(text.len().try_into().unwrap_or(u32::MAX));
        let is_queued = room.is_ok_and(|room| {
            let event = Event { text, _room: room };
            let Some(buffer) = &self.buffer else {
                self.sink.deliver(vec![event], taken);
                return true;
            };
            buffer.try_send(event).is_ok()
        });
        if !is_queued {
            self.outcomes.lose(1, format!("events come faster than the audit {} takes them", self.outcomes.backend));
        }
    }
}

/// Ends when the server has served its last request and the last events are out, or have had their time.
async fn drain(backend: &'static str, room: Arc<Semaphore>, runtime: Runtime) {
    runtime.stopping.cancelled().await;
    while !runtime.tasks.is_closed() {
        tokio::time::sleep(WHILE_STOPPING).await;
    }
    let served = Instant::now();
    while room.available_permits() < QUEUE_BYTES {
        if served.elapsed() > PATIENCE {
            return tracing::error!(backend, "the last audit events are lost, since the server is stopping");
        }
        tokio::time::sleep(WHILE_STOPPING).await;
    }
}
