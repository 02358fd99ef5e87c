//! `/metrics`, under kube-apiserver's names. Label values come only from fixed sets, never from a client's text.

mod admission;
mod live;
mod manifests;
pub(crate) mod queues;
mod sampled;

use std::sync::OnceLock;
use std::time::Duration;

use coracle_schema::Text;
use coracle_storage::Store;
use foldhash::HashMap;
use parking_lot::RwLock;
use prometheus_client::encoding::prometheus_text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};

pub use self::admission::WebhookCall;
use crate::health::Health;

pub type Labels = Vec<(&'static str, String)>;

/// kube-apiserver's buckets, so that its dashboards work, and one below them, where most requests here fall.
const DURATION_BUCKETS: [f64; 24] = [
    0.001, 0.005, 0.025, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0, 15.0, 20.0,
    30.0, 45.0, 60.0,
];

/// What a request is counted under.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct RequestLabels {
    pub verb: &'static str,
    pub group: Text,
    pub version: Text,
    pub resource: Text,
    pub subresource: Text,
    pub scope: &'static str,
    pub dry_run: bool,
}

impl RequestLabels {
    fn of_route(&self) -> Labels {
        let labels = [
            ("component", "apiserver"),
            ("group", &self.group),
            ("resource", &self.resource),
            ("scope", self.scope),
            ("subresource", &self.subresource),
            ("verb", self.verb),
            ("version", &self.version),
        ];
        labels.map(|(name, value)| (name, value.to_owned())).into()
    }
}

pub struct Metrics {
    registry: RwLock<Registry>,
    requests: Family<Labels, Counter>,
    durations: Family<Labels, Histogram, fn() -> Histogram>,
    /// The members of those two families, found without spelling their labels out.
    routes: RwLock<HashMap<RequestLabels, Route>>,
    long_running: Family<Labels, Gauge>,
    /// For reads, and for writes.
    in_flight: [Gauge; 2],
    watch_events: Family<Labels, Counter>,
    sampled: sampled::Sampled,
    pub admission: admission::Admission,
    pub(crate) queues: queues::Queues,
    leaders: Family<Labels, Gauge>,
    manifests: OnceLock<manifests::ManifestMetrics>,
}

struct Route {
    durations: Histogram,
    by_code: Vec<(u16, Counter)>,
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

fn encode(registry: &Registry) -> Result<String, std::fmt::Error> {
    let mut text = String::new();
    prometheus_text::encode(&mut text, registry)?;
    Ok(text)
}

impl Default for Metrics {
    fn default() -> Self {
        let mut registry = Registry::default();
        let durations = Family::new_with_constructor((|| Histogram::new(DURATION_BUCKETS)) as fn() -> Histogram);
        registry.register("apiserver_request_duration_seconds", "Time taken by requests", durations.clone());
        let in_flight: Family<Labels, Gauge> =
            registered(&mut registry, "apiserver_current_inflight_requests", "Requests being served");
        let of_kind = |kind: &str| in_flight.get_or_create(&vec![("request_kind", kind.to_owned())]).clone();
        Metrics {
            durations,
            routes: RwLock::default(),
            requests: registered(&mut registry, "apiserver_request", "Requests that have ended"),
            long_running: registered(&mut registry, "apiserver_longrunning_requests", "Open watches and streams"),
            in_flight: ["readOnly", "mutating"].map(of_kind),
            watch_events: registered(&mut registry, "apiserver_watch_events", "Events sent to watchers"),
            sampled: sampled::Sampled::new(&mut registry),
            admission: admission::Admission::new(&mut registry),
            queues: queues::Queues::new(&mut registry),
            leaders: registered(&mut registry, "leader_election_master_status", "1 while this server leads"),
            manifests: OnceLock::new(),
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

    pub fn request_ended(&self, request: &RequestLabels, code: u16, elapsed: Duration) {
        if let Some(route) = self.routes.read().get(request)
            && let Some((_, requests)) = route.by_code.iter().find(|(known, _)| *known == code)
        {
            route.durations.observe(elapsed.as_secs_f64());
            requests.inc();
            return;
        }
        let mut labels = request.of_route();
        labels.insert(1, ("dry_run", if request.dry_run { "All" } else { "" }.to_owned()));
        let durations = self.durations.get_or_create(&labels).clone();
        labels.insert(0, ("code", code.to_string()));
        let requests = self.requests.get_or_create(&labels).clone();
        let mut routes = self.routes.write();
        routes
            .entry(request.clone())
            .or_insert(Route { durations, by_code: Vec::new() })
            .by_code
            .push((code, requests));
        drop(routes);
        self.request_ended(request, code, elapsed);
    }

    pub fn in_flight(&self, mutating: bool) -> Held {
        Held::new(&self.in_flight[usize::from(mutating)])
    }

    pub fn long_running(&self, request: &RequestLabels) -> Held {
        Held::new(&self.long_running.get_or_create(&request.of_route()))
    }

    /// Counts an open watch, and gives the counter for its events.
    pub fn watch_opened(&self, request: &RequestLabels) -> (Held, Counter) {
        let mut labels = request.of_route();
        let held = self.long_running(request);
        labels.retain(|(name, _)| ["group", "resource", "version"].contains(name));
        (held, self.watch_events.get_or_create(&labels).clone())
    }

    /// Prometheus' text format 0.0.4.
    pub fn render(&self, store: &Store, health: &Health) -> Result<String, std::fmt::Error> {
        self.sampled.refresh(store, health);
        self.queues.refresh();
        encode(&self.registry.read())
    }

    /// The health checks alone, which are cheap enough to scrape every few seconds.
    pub fn render_indicators(&self, health: &Health) -> Result<String, std::fmt::Error> {
        encode(self.sampled.indicators(health))
    }
}
