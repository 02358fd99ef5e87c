//! What all the handlers of one server share.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::connect::Streams;
use super::discovery::Discovery;
use super::limits::Limits;
use super::openapi::OpenApi;
use crate::StartError;
use crate::access::Access;
use crate::aggregation::Aggregator;
use crate::audit::Auditor;
use crate::custom::Definition;
use crate::diagnostics::StuckClients;
use crate::encryption::Keyring;
use crate::health::Health;
use crate::host::Host;
use crate::informer::Informer;
use crate::metrics::Metrics;
use crate::node::Nodes;
use crate::registry::Registry;

const LONGEST_BOOKMARK_INTERVAL: Duration = Duration::from_secs(60);
const SHORTEST_BOOKMARK_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) struct State {
    pub(super) registry: Arc<Registry>,
    pub(super) access: Arc<Access>,
    /// Requests wait for it before they take a path for missing, or use a custom resource.
    pub(super) definitions: Informer<Definition>,
    pub(super) aggregator: Aggregator,
    pub(super) auditor: Option<Arc<Auditor>>,
    pub(super) limits: Limits,
    pub(super) nodes: Nodes,
    pub(super) streams: Streams,
    pub(super) discovery: Discovery,
    pub(super) openapi: OpenApi,
    pub(super) keyring: Option<Arc<Keyring>>,
    pub(super) health: Health,
    pub(super) clients: StuckClients,
    pub(super) metrics: Arc<Metrics>,
    pub(super) request_timeout: Duration,
    /// Short enough that a watcher's last bookmark is never compacted away.
    pub(super) bookmark_interval: Duration,
    pub(super) stopping: CancellationToken,
}

impl State {
    pub(crate) fn new(
        host: &Host,
        advertised: watch::Receiver<SocketAddr>,
        access: Arc<Access>,
        definitions: Informer<Definition>,
        aggregator: Aggregator,
        nodes: Nodes,
    ) -> Result<Self, StartError> {
        let Host { config, registry, health, metrics, stopping, .. } = host.clone();
        let bookmark_interval = match config.compaction_interval {
            Duration::ZERO => LONGEST_BOOKMARK_INTERVAL,
            interval => (interval / 2).clamp(SHORTEST_BOOKMARK_INTERVAL, LONGEST_BOOKMARK_INTERVAL),
        };
        Ok(State {
            auditor: Auditor::start(host)?,
            limits: Limits::new(&config, &metrics),
            streams: Streams::new(config.kubelet.max_streams),
            discovery: Discovery::new(registry.clone(), aggregator.clone(), advertised),
            openapi: OpenApi::new(registry.clone(), aggregator.clone()),
            request_timeout: config.request_timeout,
            bookmark_interval,
            registry,
            access,
            definitions,
            aggregator,
            keyring: host.keyring.clone(),
            nodes,
            health,
            clients: StuckClients::new(&metrics),
            metrics,
            stopping,
        })
    }
}
