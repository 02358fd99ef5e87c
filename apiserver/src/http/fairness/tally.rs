//! The `apiserver_flowcontrol_*` metrics, and the table of priority levels for a person.

use std::fmt::{self, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use coracle_runtime::metrics::{Histogram, Metrics, Series};
use parking_lot::RwLock;
use prometheus_client::metrics::MetricType;

use super::level::{Refusal, Snapshot};
use super::plan::Plan;

const BUCKETS: &[f64] = &[0.0, 0.005, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 15.0, 30.0];

/// What the requests of one schema at one level have come to.
pub(super) struct Tally {
    pub(super) dispatched: AtomicU64,
    pub(super) rejected: [AtomicU64; Refusal::LABELS.len()],
    pub(super) executing: AtomicU64,
    pub(super) waiting: AtomicU64,
    /// Of those that got no seat, and of those that did.
    pub(super) waits: [Histogram; 2],
    /// Of ordinary requests, and of the starts of watches.
    pub(super) executions: [Histogram; 2],
}

impl Default for Tally {
    fn default() -> Self {
        let pair = || [Histogram::new(BUCKETS), Histogram::new(BUCKETS)];
        let (dispatched, rejected, executing, waiting) = Default::default();
        Tally { dispatched, rejected, executing, waiting, waits: pair(), executions: pair() }
    }
}

type Label<'a> = (&'a str, &'a str);
type OfClass = fn(&mut Series<'_>, [Label<'_>; 2], &Tally) -> fmt::Result;
type OfPlan = Box<dyn Fn(&mut Series<'_>, &Plan) -> fmt::Result + Send + Sync>;
type OfLevel = fn(&Snapshot) -> usize;

const EXECUTING: OfClass = |series, labels, tally| series.gauge(&labels, tally.executing.load(Relaxed));
const WAITING: OfClass = |series, labels, tally| series.gauge(&labels, tally.waiting.load(Relaxed));

const OF_CLASSES: [(&str, &str, MetricType, OfClass); 8] = [
    ("current_executing_requests", "Requests that have a seat", MetricType::Gauge, EXECUTING),
    ("current_executing_seats", "Seats that are taken", MetricType::Gauge, EXECUTING),
    ("current_inqueue_requests", "Requests that wait for a seat", MetricType::Gauge, WAITING),
    ("current_inqueue_seats", "Seats that are waited for", MetricType::Gauge, WAITING),
    ("dispatched_requests", "Requests that were given a seat", MetricType::Counter, |series, labels, tally| {
        series.counter(&labels, tally.dispatched.load(Relaxed))
    }),
    (
        "rejected_requests",
        "Requests that were refused with 429",
        MetricType::Counter,
        |series, [schema, level], tally| {
            let counts = Refusal::LABELS.into_iter().zip(tally.rejected.iter().map(|count| count.load(Relaxed)));
            let mut counts = counts.filter(|(_, count)| *count > 0);
            counts.try_for_each(|(reason, count)| series.counter(&[schema, level, ("reason", reason)], count))
        },
    ),
    ("request_wait_duration_seconds", "Time in a queue", MetricType::Histogram, |series, [schema, level], tally| {
        let mut waits = ["false", "true"].into_iter().zip(&tally.waits);
        waits.try_for_each(|(execute, waits)| series.used_histogram(&[("execute", execute), schema, level], waits))
    }),
    ("request_execution_seconds", "Time on a seat", MetricType::Histogram, |series, [schema, level], tally| {
        let mut times = ["regular", "watch"].into_iter().zip(&tally.executions);
        times.try_for_each(|(kind, times)| series.used_histogram(&[schema, level, ("type", kind)], times))
    }),
];

const OF_LEVELS: [(&str, &str, OfLevel); 5] = [
    ("nominal_limit_seats", "A level's own seats", |level| level.bounds.nominal),
    ("lower_limit_seats", "The seats that a level never lends", |level| level.bounds.lower),
    ("upper_limit_seats", "The most seats that a level has by borrowing", |level| level.bounds.upper),
    ("current_limit_seats", "A level's seats, after lending and borrowing", |level| level.limit),
    ("demand_seats_high_watermark", "The most seats that a level has lately wanted", |level| level.peak_demand),
];

pub(super) fn register(metrics: &Metrics, plan: &Arc<RwLock<Arc<Plan>>>) {
    let list = |name: &str, help, kind, each: OfPlan| {
        let plan = plan.clone();
        let source = move |series: &mut Series<'_>| {
            let plan = plan.read().clone();
            each(series, &plan)
        };
        metrics.list(&format!("apiserver_flowcontrol_{name}"), help, kind, Box::new(source));
    };
    for (name, help, kind, of_class) in OF_CLASSES {
        let each = move |series: &mut Series<'_>, plan: &Plan| {
            plan.classes.iter().try_for_each(|class| {
                let [schema, level] = class.names();
                of_class(series, [("flow_schema", schema), ("priority_level", level)], &class.tally)
            })
        };
        list(name, help, kind, Box::new(each));
    }
    for (name, help, of_level) in OF_LEVELS {
        let each = move |series: &mut Series<'_>, plan: &Plan| {
            let mut levels = plan.levels.iter().map(|(name, level)| (name.as_str(), of_level(&level.snapshot())));
            levels.try_for_each(|(name, seats)| series.gauge(&[("priority_level", name)], seats as u64))
        };
        list(name, help, MetricType::Gauge, Box::new(each));
    }
}

/// With kube-apiserver's columns, as far as they mean anything here.
pub(super) fn table(plan: &Plan) -> String {
    let mut text = String::from(
        "PriorityLevelName, ActiveQueues, IsIdle, WaitingRequests, ExecutingRequests, DispatchedRequests, \
         RejectedRequests, TimedoutRequests\n",
    );
    for (name, level) in &plan.levels {
        let Snapshot { queues, waiting, executing, .. } = level.snapshot();
        let tallies = plan.classes.iter().filter(|class| class.schema.level() == name).map(|class| &class.tally);
        let sum = |count: fn(&Tally) -> u64| tallies.clone().map(|tally| count(tally)).sum::<u64>();
        let (idle, dispatched) = (waiting + executing == 0, sum(|tally| tally.dispatched.load(Relaxed)));
        let rejected = sum(|tally| tally.rejected.iter().map(|count| count.load(Relaxed)).sum());
        let late = sum(|tally| tally.rejected[Refusal::TimeOut as usize].load(Relaxed));
        let _ = writeln!(text, "{name}, {queues}, {idle}, {waiting}, {executing}, {dispatched}, {rejected}, {late}");
    }
    text
}
