//! The audit log: which requests it takes, and the thread that writes it. `http/audit` makes the events.

mod file;
mod policy;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use coracle_registry::AccessRequest;
use coracle_runtime::Runtime;
use coracle_runtime::health::Severity;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use file::LogFile;
use policy::Policy;
pub(crate) use policy::{Detail, Level, Stage};

use crate::base::StartError;

/// What the events that wait for the disk may take together.
const QUEUE_BYTES: usize = 32 << 20;
/// How long a request waits for its event to be written.
const PATIENCE: Duration = Duration::from_secs(2);

/// The `--audit-*` flags. Nothing is recorded unless both a policy and a path are given.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct AuditConfig {
    pub policy_file: Option<PathBuf>,
    /// `-` is standard output.
    pub log_path: Option<PathBuf>,
    /// In MiB. A file of this size is rotated. Zero means 100.
    pub log_max_size: u64,
    /// How many rotated files are kept. Zero keeps all.
    pub log_max_backup: usize,
    /// For how many days rotated files are kept. Zero keeps them for ever.
    pub log_max_age: u32,
    /// Whether rotated files are compressed with gzip.
    pub log_compress: bool,
    pub log_mode: AuditMode,
}

/// How closely requests depend on the audit log.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AuditMode {
    /// No request waits for the log.
    Batch,
    /// A request waits until its events are written, and goes on if they cannot be.
    #[default]
    Blocking,
    /// A request whose `RequestReceived` event cannot be written is refused.
    BlockingStrict,
}

pub(crate) struct Auditor {
    policy: Policy,
    pub(crate) mode: AuditMode,
    /// Bounded by `room`.
    queue: mpsc::UnboundedSender<Line>,
    room: Arc<Semaphore>,
    outcomes: Outcomes,
}

struct Line {
    text: Vec<u8>,
    written: oneshot::Sender<()>,
    _room: OwnedSemaphorePermit,
}

#[derive(Clone)]
struct Outcomes {
    events: Counter,
    lost: Counter,
    /// Why the latest event was lost, if it was.
    failure: Arc<Mutex<Option<String>>>,
}

impl Outcomes {
    fn lose(&self, why: String) {
        self.lost.inc();
        if self.failure.lock().replace(why.clone()).is_none() {
            tracing::error!(why, "audit events are being lost");
        }
    }
}

impl Auditor {
    pub(crate) fn start(config: &AuditConfig, runtime: &Runtime) -> Result<Option<Arc<Self>>, StartError> {
        let policy = config.policy_file.as_deref().map(Policy::load).transpose()?;
        let (policy, path) = match (policy, &config.log_path) {
            (Some(policy), Some(path)) => (policy, path),
            (None, None) => return Ok(None),
            _ => {
                tracing::warn!("--audit-policy-file and --audit-log-path are ignored unless both are given");
                return Ok(None);
            }
        };
        let unusable = |error: std::io::Error| StartError::File {
            flag: "audit-log-path",
            path: path.clone(),
            problem: error.to_string(),
        };
        let mut file = LogFile::open(path, config).map_err(unusable)?;
        let outcomes = Outcomes {
            events: runtime.metrics.register("apiserver_audit_event", "Audit events that were made"),
            lost: runtime.metrics.register("apiserver_audit_error", "Audit events that could not be written"),
            failure: Arc::default(),
        };
        let failure = outcomes.failure.clone();
        runtime.health.add("audit-log", Severity::Degraded, move || failure.lock().clone().map_or(Ok(()), Err));

        let (queue, mut lines) = mpsc::unbounded_channel::<Line>();
        let (reports, (finished, is_finished)) = (outcomes.clone(), oneshot::channel::<()>());
        let write = move || {
            while let Some(line) = lines.blocking_recv() {
                match file.append(&line.text) {
                    Ok(()) => {
                        *reports.failure.lock() = None;
                        let _ = line.written.send(());
                    }
                    Err(error) => reports.lose(format!("cannot write the audit log: {error}")),
                }
            }
            drop((file, finished));
        };
        std::thread::Builder::new().name("coracle-audit".to_owned()).spawn(write).map_err(unusable)?;
        // A shutdown waits for the last events, but not for a reader of standard output that has stopped.
        let stopping = runtime.stopping.clone();
        runtime.tasks.spawn(async move {
            stopping.cancelled().await;
            let _ = tokio::time::timeout(PATIENCE, is_finished).await;
        });
        let room = Arc::new(Semaphore::new(QUEUE_BYTES));
        Ok(Some(Arc::new(Auditor { policy, mode: config.log_mode, queue, room, outcomes })))
    }

    /// `None` if the request is not recorded.
    pub(crate) fn detail(&self, request: &AccessRequest<'_>) -> Option<Detail> {
        self.policy.detail(request)
    }

    /// Queues a line at once. The future, which may be dropped, says whether it was written.
    pub(crate) fn record(&self, text: Vec<u8>) -> impl Future<Output = bool> + use<> {
        self.outcomes.events.inc();
        let (written, is_written) = oneshot::channel();
        let room = self.room.clone().try_acquire_many_owned(text.len().try_into().unwrap_or(u32::MAX));
        if !room.is_ok_and(|room| self.queue.send(Line { text, written, _room: room }).is_ok()) {
            self.outcomes.lose("the audit log is written more slowly than events come".to_owned());
        }
        let waits = self.mode != AuditMode::Batch;
        async move { !waits || matches!(tokio::time::timeout(PATIENCE, is_written).await, Ok(Ok(()))) }
    }
}
