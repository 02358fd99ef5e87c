//! The scheduler's metrics, under kube-scheduler's names.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::{Labels, registered};

type Histograms = Family<Labels, Histogram, fn() -> Histogram>;

/// Pods that took more attempts are counted together with those that took this many.
const MOST_ATTEMPTS: u32 = 15;

/// How an attempt to place a pod ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attempt {
    Scheduled,
    Unschedulable,
    Error,
}

/// Clones share their counts.
#[derive(Clone)]
pub struct Scheduling {
    pending: [Gauge; 4],
    /// In the order of [`Attempt`].
    attempts: [(Counter, Histogram); 3],
    decisions: Histogram,
    pod_durations: Histograms,
    pod_attempts: Histogram,
    preemptions: Counter,
    victims: Histogram,
}

fn short_durations() -> Histogram {
    Histogram::new(exponential_buckets(0.001, 2.0, 15))
}

/// Counts without being shown.
impl Default for Scheduling {
    fn default() -> Self {
        Scheduling::new(&mut Registry::default())
    }
}

impl Scheduling {
    pub(super) fn new(registry: &mut Registry) -> Self {
        let registry = registry.sub_registry_with_prefix("scheduler");
        let pending: Family<Labels, Gauge> = registered(registry, "pending_pods", "Pods that wait for a node");
        let counts: Family<Labels, Counter> = registered(registry, "schedule_attempts", "Attempts to place a pod");
        let durations = Histograms::new_with_constructor(short_durations);
        let pod_durations = Histograms::new_with_constructor(|| Histogram::new(exponential_buckets(0.01, 2.0, 20)));
        registry.register("scheduling_attempt_duration_seconds", "Time to decide and to bind", durations.clone());
        registry.register(
            "pod_scheduling_sli_duration_seconds",
            "Time from queueing to binding",
            pod_durations.clone(),
        );
        let mut single = |name: &str, help: &str, histogram: Histogram| {
            registry.register(name, help, histogram.clone());
            histogram
        };
        let doublings = |count| Histogram::new(exponential_buckets(1.0, 2.0, count));
        Scheduling {
            pending: ["active", "backoff", "unschedulable", "gated"]
                .map(|queue| pending.get_or_create_owned(&vec![("queue", queue.to_owned())])),
            attempts: ["scheduled", "unschedulable", "error"].map(|result| {
                let labels = vec![("profile", "default-scheduler".to_owned()), ("result", result.to_owned())];
                (counts.get_or_create_owned(&labels), durations.get_or_create_owned(&labels))
            }),
            decisions: single("scheduling_algorithm_duration_seconds", "Time to decide", short_durations()),
            pod_durations,
            pod_attempts: single("pod_scheduling_attempts", "Attempts that a bound pod took", doublings(5)),
            victims: single("preemption_victims", "Pods that one preemption removes", doublings(7)),
            preemptions: registered(registry, "preemption_attempts", "Searches for pods to preempt"),
        }
    }

    /// The pods whose turn it is, that pause after an error, that fit nowhere, and that may not be tried yet.
    pub fn set_pending(&self, counts: [usize; 4]) {
        self.pending.iter().zip(counts).for_each(|(gauge, count)| _ = gauge.set(count as i64));
    }

    pub fn decided(&self, elapsed: Duration) {
        self.decisions.observe(elapsed.as_secs_f64());
    }

    pub fn attempt_ended(&self, result: Attempt, elapsed: Duration) {
        let (count, durations) = &self.attempts[result as usize];
        count.inc();
        durations.observe(elapsed.as_secs_f64());
    }

    pub fn pod_bound(&self, attempts: u32, since_arrival: Duration) {
        let label = if attempts < MOST_ATTEMPTS { attempts.to_string() } else { format!("{MOST_ATTEMPTS}+") };
        self.pod_durations.get_or_create(&vec![("attempts", label)]).observe(since_arrival.as_secs_f64());
        self.pod_attempts.observe(attempts.into());
    }

    pub fn sought_victims(&self, found: usize) {
        self.preemptions.inc();
        if found > 0 {
            self.victims.observe(found as f64);
        }
    }
}
