//! What every long-lived part of a server is started with.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::Config;
use crate::encryption::Keyring;
use crate::health::Health;
use crate::informer::Monitor;
use crate::metrics::Metrics;
use crate::outbound::OwnListener;
use crate::registry::Registry;

/// Cheap to clone. Nothing that the registry owns may hold one, or a stopped server would never be freed.
#[derive(Clone)]
pub(crate) struct Host {
    pub(crate) config: Arc<Config>,
    pub(crate) registry: Arc<Registry>,
    pub(crate) keyring: Option<Arc<Keyring>>,
    pub(crate) own_listener: Option<OwnListener>,
    pub(crate) health: Health,
    pub(crate) metrics: Arc<Metrics>,
    pub(crate) informers: Arc<Monitor>,
    pub(crate) stopping: CancellationToken,
    pub(crate) tasks: TaskTracker,
    /// Whether the store was empty when the server started.
    pub(crate) first_start: bool,
}

impl Host {
    pub(crate) fn new(config: Arc<Config>, registry: Arc<Registry>, first_start: bool) -> Self {
        let stopping = CancellationToken::new();
        let (health, metrics) = (Health::new(registry.store(), &stopping), Arc::new(Metrics::new()));
        let informers = Arc::new(Monitor::new(&config.informers, &metrics));
        Host {
            config,
            registry,
            keyring: None,
            own_listener: None,
            health,
            metrics,
            informers,
            stopping,
            tasks: TaskTracker::new(),
            first_start,
        }
    }

    pub(crate) async fn end_tasks(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// Runs a task until it ends or the server stops. The store closes only after that.
    pub(crate) fn spawn(&self, task: impl Future<Output: Send + 'static> + Send + 'static) {
        // Each wrapper would otherwise make room for two more copies of the task.
        self.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(Box::pin(task) as BoxFuture<'static, _>));
    }
}
