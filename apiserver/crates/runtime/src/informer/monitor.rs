//! The health of every informer, as a named check, as metrics and through a callback.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, UNIX_EPOCH};

use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::callback_queue::CallbackQueue;
use super::{InformerError, InformerOptions};
use crate::health::{Health, Severity};
use crate::metrics::{Labels, Metrics};

#[derive(Default)]
struct Record {
    last_success: Option<Timestamp>,
    failing: Option<Run>,
}

/// The failures since the last success.
struct Run {
    began: Instant,
    failures: u32,
    last_error: String,
}

impl Record {
    fn verdict(&self, window: Duration) -> Result<(), String> {
        let Some(run) = self.failing.as_ref().filter(|run| run.began.elapsed() >= window) else { return Ok(()) };
        let last_success = self.last_success.map_or("never".to_owned(), coracle_schema::time::format);
        let (failures, seconds) = (run.failures, run.began.elapsed().as_secs());
        Err(format!("{} (failures: {failures} in {seconds}s, last success: {last_success})", run.last_error))
    }
}

pub(crate) struct Monitor {
    window: Duration,
    callback_queue: Option<CallbackQueue>,
    failures: Family<Labels, Gauge>,
    last_success: Family<Labels, Gauge>,
    errors: Family<Labels, Counter>,
    /// How many informers have each name. One that replaces another overlaps with it, and keeps its metrics.
    holders: Mutex<HashMap<String, usize>>,
}

/// One informer's line to the monitor. Dropping it withdraws the check and the metrics.
pub(super) struct Reporter {
    name: String,
    record: Arc<Mutex<Record>>,
    failures: Gauge,
    last_success: Gauge,
    errors: Counter,
    monitor: Arc<Monitor>,
    health: Health,
    check: u64,
}

fn labels(name: &str) -> Labels {
    vec![("informer", name.to_owned())]
}

impl Monitor {
    pub(crate) fn new(options: &InformerOptions, metrics: &Metrics) -> Self {
        Monitor {
            window: options.failure_window,
            callback_queue: options.on_error.clone().map(|callback| CallbackQueue::new(callback, metrics)),
            failures: metrics
                .register("coracle_informer_consecutive_failures", "Failures since an informer's last success"),
            last_success: metrics.register(
                "coracle_informer_last_success_timestamp_seconds",
                "When an informer last listed or got a change, in Unix time",
            ),
            errors: metrics.register("coracle_informer_errors", "An informer's failed lists and watches"),
            holders: Mutex::default(),
        }
    }

    pub(super) fn register(self: &Arc<Self>, name: String, severity: Severity, health: &Health) -> Reporter {
        let record = Arc::new(Mutex::new(Record::default()));
        let (checked, window, labels) = (record.clone(), self.window, labels(&name));
        *self.holders.lock().entry(name.clone()).or_default() += 1;
        Reporter {
            check: health.add(&format!("informer/{name}"), severity, move || checked.lock().verdict(window)),
            failures: self.failures.get_or_create(&labels).clone(),
            last_success: self.last_success.get_or_create(&labels).clone(),
            errors: self.errors.get_or_create(&labels).clone(),
            monitor: self.clone(),
            health: health.clone(),
            name,
            record,
        }
    }
}

impl Reporter {
    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn succeeded(&self) {
        let (mut record, now) = (self.record.lock(), Timestamp::now());
        record.last_success = Some(now);
        self.last_success.set(now.as_second());
        self.failures.set(0);
        if record.failing.take().is_some() {
            tracing::info!(informer = self.name, "an informer has recovered");
        }
    }

    pub(super) fn failed(&self, error: &str) {
        let mut record = self.record.lock();
        let last_success = record.last_success.map(|time| UNIX_EPOCH + time.as_duration().unsigned_abs());
        let run =
            record.failing.get_or_insert_with(|| Run { began: Instant::now(), failures: 0, last_error: String::new() });
        if run.failures == 0 || run.last_error != error {
            tracing::warn!(informer = self.name, error, "an informer is failing");
        }
        error.clone_into(&mut run.last_error);
        run.failures = run.failures.saturating_add(1);
        self.failures.set(run.failures.into());
        self.errors.inc();
        if let Some(callback_queue) = &self.monitor.callback_queue {
            let (informer, message) = (self.name.clone(), error.to_owned());
            callback_queue.send(InformerError { informer, message, failures: run.failures, last_success });
        }
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.health.remove(self.check);
        let mut holders = self.monitor.holders.lock();
        if let Some(count) = holders.get_mut(&self.name).filter(|count| **count > 1) {
            *count -= 1;
            return;
        }
        holders.remove(&self.name);
        let labels = labels(&self.name);
        self.monitor.failures.remove(&labels);
        self.monitor.last_success.remove(&labels);
        self.monitor.errors.remove(&labels);
    }
}
