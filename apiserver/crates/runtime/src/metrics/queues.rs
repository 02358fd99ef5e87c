//! The `workqueue_*` metrics, under kube-controller-manager's names.

use std::sync::Weak;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::{Labels, registered};

type Histograms = Family<Labels, Histogram, fn() -> Histogram>;
type Seconds = Family<Labels, Gauge<f64, AtomicU64>>;

/// A queue, as it is at a scrape.
pub(crate) trait Backlog: Send + Sync {
    /// How many keys wait, and for how long each of the others has been running.
    fn backlog(&self) -> (usize, Vec<Duration>);
}

pub(crate) struct Queues {
    adds: Family<Labels, Counter>,
    retries: Family<Labels, Counter>,
    waits: Histograms,
    runs: Histograms,
    depth: Family<Labels, Gauge>,
    unfinished: Seconds,
    longest: Seconds,
    started: Mutex<Vec<(Labels, Weak<dyn Backlog>)>>,
}

/// What one queue counts as it goes.
pub(crate) struct QueueMetrics {
    pub(crate) adds: Counter,
    pub(crate) retries: Counter,
    pub(crate) waits: Histogram,
    pub(crate) runs: Histogram,
}

impl Queues {
    pub(super) fn new(registry: &mut Registry) -> Self {
        let mut histograms = |name: &str, help: &str| {
            let family = Histograms::new_with_constructor(|| Histogram::new(exponential_buckets(1e-8, 10.0, 10)));
            registry.register(name, help, family.clone());
            family
        };
        Queues {
            waits: histograms("workqueue_queue_duration_seconds", "Time for which a key waited in a queue"),
            runs: histograms("workqueue_work_duration_seconds", "Time taken by the work on a key"),
            adds: registered(registry, "workqueue_adds", "Keys that were added to a queue"),
            retries: registered(registry, "workqueue_retries", "Failed runs that are tried again"),
            depth: registered(registry, "workqueue_depth", "Keys that wait in a queue"),
            unfinished: registered(registry, "workqueue_unfinished_work_seconds", "Time taken by the runs in progress"),
            longest: registered(registry, "workqueue_longest_running_processor_seconds", "Age of the oldest run"),
            started: Mutex::default(),
        }
    }

    pub(crate) fn register(&self, name: &str, queue: Weak<dyn Backlog>) -> QueueMetrics {
        let labels = vec![("name", name.to_owned())];
        let mut started = self.started.lock();
        started.retain(|(other, _)| *other != labels);
        started.push((labels.clone(), queue));
        QueueMetrics {
            adds: self.adds.get_or_create_owned(&labels),
            retries: self.retries.get_or_create_owned(&labels),
            waits: self.waits.get_or_create_owned(&labels),
            runs: self.runs.get_or_create_owned(&labels),
        }
    }

    pub(super) fn refresh(&self) {
        for (labels, queue) in &*self.started.lock() {
            let (depth, running) = queue.upgrade().map(|queue| queue.backlog()).unwrap_or_default();
            self.depth.get_or_create(labels).set(depth as i64);
            self.unfinished.get_or_create(labels).set(running.iter().sum::<Duration>().as_secs_f64());
            self.longest.get_or_create(labels).set(running.into_iter().max().unwrap_or_default().as_secs_f64());
        }
    }
}
