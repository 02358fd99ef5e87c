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
use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::backoff::Backoff;
use self::clock::{Clock, SystemClock};
use self::health::Health;
use self::informer::{InformerOptions, Monitor};
use self::metrics::Metrics;
pub use self::queue::{Queue, SETTLE};

/// Owns the tasks of one server, and is where they report. Cheap to clone.
#[derive(Clone)]
pub struct Runtime {
    pub clock: Arc<dyn Clock>,
    pub health: Health,
    pub metrics: Arc<Metrics>,
    pub stopping: CancellationToken,
    pub tasks: TaskTracker,
    informers: Arc<Monitor>,
}

impl Runtime {
    pub fn new(store: &Store, informers: &InformerOptions) -> Self {
        let stopping = CancellationToken::new();
        let (health, metrics) = (Health::new(store, &stopping), Arc::new(Metrics::default()));
        let informers = Arc::new(Monitor::new(informers, &metrics));
        Runtime { clock: Arc::new(SystemClock), health, metrics, stopping, tasks: TaskTracker::new(), informers }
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

    /// Runs a task until it ends or the server stops. The store closes only after that.
    pub fn spawn(&self, task: impl Future<Output: Send + 'static> + Send + 'static) {
        // Each wrapper would otherwise make room for two more copies of the task.
        self.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(Box::pin(task) as BoxFuture<'static, _>));
    }
}
