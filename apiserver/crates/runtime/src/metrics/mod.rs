//! `/metrics`, under kube-apiserver's names. Label values come only from fixed sets, never from a client's text.

mod admission;
mod histogram;
mod live;
mod manifests;
pub(crate) mod queues;
mod requests;
mod sampled;
mod scheduling;

use std::fmt;
use std::sync::OnceLock;
use std::time::Duration;

use coracle_storage::Store;
use parking_lot::RwLock;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Metric, Registry};

pub use self::admission::WebhookCall;
pub use self::histogram::Histogram;
pub use self::live::Series;
pub use self::requests::RequestLabels;
pub use self::scheduling::{Attempt, Scheduling};
use crate::health::Health;

pub type Labels = Vec<(&'static str, String)>;

fn owned(labels: Vec<(&'static str, &str)>) -> Labels {
    labels.into_iter().map(|(name, value)| (name, value.to_owned())).collect()
}

pub struct Metrics {
    registry: RwLock<Registry>,
    requests: requests::Requests,
    terminations: Family<Labels, Counter>,
    long_running: Family<Labels, Gauge>,
    /// For reads, and for writes.
    in_flight: [Gauge; 2],
    watch_events: Family<Labels, Counter>,
    sampled: sampled::Sampled,
    pub admission: admission::Admission,
    pub(crate) queues: queues::Queues,
    leaders: Family<Labels, Gauge>,
    manifests: OnceLock<manifests::ManifestMetrics>,
    scheduling: OnceLock<Scheduling>,
}

/// Counts one in a gauge for as long as it lives.
pub struct Held(Gauge);

impl Held {
    fn new(gauge: &Gauge) -> Self {
        gauge.inc();
        Held(gauge.clone())
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.0.dec();
    }
}

fn registered<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::default();
        let in_flight: Family<Labels, Gauge> =
            registered(&mut registry, "apiserver_current_inflight_requests", "Requests being served");
        let of_kind = |kind: &str| in_flight.get_or_create(&vec![("request_kind", kind.to_owned())]).clone();
        Metrics {
            requests: requests::Requests::new(&mut registry),
            terminations: registered(
                &mut registry,
                "apiserver_request_terminations",
                "Requests that were turned away or timed out, to protect the server",
            ),
            long_running: registered(&mut registry, "apiserver_longrunning_requests", "Open watches and streams"),
            in_flight: ["readOnly", "mutating"].map(of_kind),
            watch_events: registered(&mut registry, "apiserver_watch_events", "Events sent to watchers"),
            sampled: sampled::Sampled::new(&mut registry),
            admission: admission::Admission::new(&mut registry),
            queues: queues::Queues::new(&mut registry),
            leaders: registered(&mut registry, "leader_election_master_status", "1 while this server leads"),
            manifests: OnceLock::new(),
            scheduling: OnceLock::new(),
            registry: RwLock::new(registry),
        }
    }
}

impl Metrics {
    /// Adds a metric that another part of the server keeps. A counter's name gains `_total`.
    pub fn register<M: Metric + Clone + Default>(&self, name: &str, help: &str) -> M {
        registered(&mut self.registry.write(), name, help)
    }

    pub fn leader_status(&self, election: &str) -> Gauge {
        self.leaders.get_or_create_owned(&vec![("name", election.to_owned())])
    }

    pub fn manifests(&self) -> &manifests::ManifestMetrics {
        self.manifests.get_or_init(|| manifests::ManifestMetrics::new(self))
    }

    /// Registered when the first scheduler starts.
    pub fn scheduling(&self) -> &Scheduling {
        self.scheduling.get_or_init(|| Scheduling::new(&mut self.registry.write()))
    }

    /// Of the time that has `elapsed`, it has `waited` so long for a seat or for webhooks.
    pub fn request_ended(&self, request: &RequestLabels, code: u16, elapsed: Duration, waited: Duration) {
        self.requests.count(request, code, elapsed, waited);
    }

    pub fn request_terminated(&self, request: &RequestLabels, code: u16) {
        let mut labels = owned(request.of_route());
        labels.insert(0, ("code", code.to_string()));
        self.terminations.get_or_create(&labels).inc();
    }

    pub fn in_flight(&self, mutating: bool) -> Held {
        Held::new(&self.in_flight[usize::from(mutating)])
    }

    pub fn long_running(&self, request: &RequestLabels) -> Held {
        Held::new(&self.long_running.get_or_create(&owned(request.of_route())))
    }

    /// Counts an open watch, and gives the counter for its events.
    pub fn watch_opened(&self, request: &RequestLabels) -> (Held, Counter) {
        let mut labels = owned(request.of_route());
        let held = self.long_running(request);
        labels.retain(|(name, _)| ["group", "resource", "version"].contains(name));
        (held, self.watch_events.get_or_create(&labels).clone())
    }

    /// Prometheus' text format 0.0.4.
    pub fn render(&self, store: &Store, health: &Health, mut out: &mut dyn fmt::Write) -> fmt::Result {
        self.sampled.refresh(store, health);
        self.queues.refresh();
        prometheus_text::encode(&mut out, &self.registry.read())
    }

    /// The health checks alone, which are cheap enough to scrape every few seconds.
    pub fn render_indicators(&self, health: &Health, mut out: &mut dyn fmt::Write) -> fmt::Result {
        prometheus_text::encode(&mut out, self.sampled.indicators(health))
    }
}
