//! What long-lived work runs on: tasks that stop with the server, health checks, metrics, informers and work queues.

mod backoff;
pub mod clock;
pub mod conditions;
pub mod health;
pub mod informer;
pub mod leadership;
pub mod metrics;
mod queue;
pub mod version;

use std::sync::Arc;

use coracle_storage::Store;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::backoff::Backoff;
use self::clock::{Clock, SystemClock};
use self::health::{Health, Severity};
use self::informer::{InformerOptions, Monitor};
use self::metrics::Metrics;
pub use self::queue::{Queue, SETTLE};

/// Owns the tasks of one server, and is where they report. Cheap to clone.
#[derive(Clone)]
pub struct Runtime {
    pub clock: Arc<dyn Clock>,
    pub health: Health,
    pub metrics: Arc<Metrics>,
    /// Cancelled once a stop has been asked for, which may be a while before `stopping`.
    pub draining: CancellationToken,
    pub stopping: CancellationToken,
    pub tasks: TaskTracker,
    informers: Arc<Monitor>,
}

impl Runtime {
    pub fn new(store: &Store, informers: &InformerOptions) -> Self {
        let stopping = CancellationToken::new();
        let draining = stopping.child_token();
        let (health, metrics) = (Health::new(store, &draining), Arc::new(Metrics::default()));
        let informers = Arc::new(Monitor::new(informers, &metrics));
        Runtime {
            clock: Arc::new(SystemClock),
            health,
            metrics,
            draining,
            stopping,
            tasks: TaskTracker::new(),
            informers,
        }
    }

    /// For tasks that can be stopped before the server is.
    pub fn child(&self) -> Self {
        Runtime { stopping: self.stopping.child_token(), ..self.clone() }
    }

    pub async fn end_tasks(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// Goes on with work of the start that is not over yet. Until it is, the check `name` fails with `problem`.
    pub fn finish(&self, name: &str, problem: &'static str, mut work: BoxFuture<'static, ()>) {
        if (&mut work).now_or_never().is_none() {
            let check = self.health.add(name, Severity::Degraded, move || Err(problem.to_owned()));
            let check = self.health.until_dropped(check);
            self.spawn(work.map(move |()| drop(check)));
        }
    }

    /// Runs a task until it ends or the server stops. The store closes only after that.
    pub fn spawn(&self, task: impl Future<Output: Send + 'static> + Send + 'static) {
        // Each wrapper would otherwise make room for two more copies of the task.
        self.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(Box::pin(task) as BoxFuture<'static, _>));
    }
}
