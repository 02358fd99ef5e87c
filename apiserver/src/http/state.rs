//! What all the handlers of one server share.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use coracle_registry::Registry;
use coracle_runtime::Runtime;
use coracle_runtime::health::Health;
use coracle_runtime::informer::Informer;
use coracle_runtime::metrics::{Histogram, Metrics};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::connect::Streams;
use super::discovery::Discovery;
use super::limits::Limits;
use super::openapi::OpenApi;
use super::watch::Recent;
use crate::access::Access;
use crate::access::audit::Auditor;
use crate::apis::aggregation::Aggregator;
use crate::apis::custom::Definition;
use crate::apis::node::Nodes;
use crate::operations::diagnostics::{Managers, StuckClients};
use crate::persistence::encryption::Keyring;

const LONGEST_BOOKMARK_INTERVAL: Duration = Duration::from_secs(60);
const SHORTEST_BOOKMARK_INTERVAL: Duration = Duration::from_millis(50);

/// The parts of the server's configuration that handlers read, under their names there.
pub(crate) struct Settings {
    pub(crate) request_timeout: Duration,
    pub(crate) min_request_timeout: Duration,
    pub(crate) compaction_interval: Duration,
    pub(crate) max_requests_inflight: usize,
    pub(crate) max_mutating_requests_inflight: usize,
    pub(crate) max_streams: usize,
    pub(crate) enable_priority_and_fairness: bool,
    pub(crate) profiling: bool,
    pub(crate) verbosity: super::Verbosity,
}

/// What requests are served by.
pub(crate) struct Parts {
    pub(crate) registry: Arc<Registry>,
    pub(crate) access: Arc<Access>,
    pub(crate) definitions: Informer<Definition>,
    pub(crate) aggregator: Aggregator,
    pub(crate) auditor: Option<Arc<Auditor>>,
    pub(crate) nodes: Nodes,
    pub(crate) managers: Managers,
    pub(crate) keyring: Option<Arc<Keyring>>,
    pub(crate) advertised: watch::Receiver<SocketAddr>,
}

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
    pub(super) recent: Recent,
    pub(super) managers: Managers,
    pub(super) keyring: Option<Arc<Keyring>>,
    pub(super) health: Health,
    pub(super) clients: StuckClients,
    pub(super) metrics: Arc<Metrics>,
    pub(super) request_timeout: Duration,
    pub(super) min_request_timeout: Duration,
    pub(super) profiling: bool,
    pub(super) verbosity: super::Verbosity,
    /// What was left of the client certificate of each request.
    pub(super) certificate_lives: Arc<Histogram>,
    /// Short enough that a watcher's last bookmark is never compacted away.
    pub(super) bookmark_interval: Duration,
    pub(super) started: jiff::Timestamp,
    pub(super) stopping: CancellationToken,
}

impl State {
    pub(crate) fn new(config: &Settings, runtime: &Runtime, parts: Parts) -> Self {
        let Parts { registry, access, definitions, aggregator, auditor, nodes, managers, keyring, advertised } = parts;
        let Runtime { health, metrics, stopping, .. } = runtime.clone();
        let bookmark_interval = match config.compaction_interval {
            Duration::ZERO => LONGEST_BOOKMARK_INTERVAL,
            interval => (interval / 2).clamp(SHORTEST_BOOKMARK_INTERVAL, LONGEST_BOOKMARK_INTERVAL),
        };
        State {
            auditor,
            limits: Limits::new(config, runtime, &registry),
            streams: Streams::new(config.max_streams),
            discovery: Discovery::new(registry.clone(), aggregator.clone(), advertised),
            openapi: OpenApi::new(registry.clone(), aggregator.clone()),
            recent: Recent::default(),
            request_timeout: config.request_timeout,
            min_request_timeout: config.min_request_timeout,
            profiling: config.profiling,
            verbosity: config.verbosity.clone(),
            certificate_lives: super::authenticate::certificate_lives(&metrics),
            bookmark_interval,
            registry,
            access,
            definitions,
            aggregator,
            managers,
            keyring,
            nodes,
            health,
            clients: StuckClients::new(&metrics),
            metrics,
            started: jiff::Timestamp::now(),
            stopping,
        }
    }
}
