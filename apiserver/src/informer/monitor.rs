//! The health of every informer, as a named check and as metrics.

use std::sync::Arc;

use jiff::Timestamp;
use parking_lot::Mutex;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use crate::health::{Health, Severity};
use crate::metrics::{Labels, Metrics};

#[derive(Debug, Clone, Default)]
struct Record {
    last_success: Option<Timestamp>,
    last_error: String,
    /// Since the last success.
    failures: u32,
}

pub(crate) struct Monitor {
    failures: Family<Labels, Gauge>,
}

/// One informer's line to the monitor. Dropping it withdraws the check and the metric.
pub(super) struct Reporter {
    name: String,
    record: Arc<Mutex<Record>>,
    failures: Gauge,
    monitor: Arc<Monitor>,
    health: Health,
    check: u64,
}

impl Monitor {
    pub(crate) fn new(metrics: &Metrics) -> Self {
        Monitor {
            failures: metrics
                .register("coracle_informer_consecutive_failures", "Failures since an informer's last success"),
        }
    }

    pub(super) fn register(self: &Arc<Self>, name: String, severity: Severity, health: &Health) -> Reporter {
        let record = Arc::new(Mutex::new(Record::default()));
        let checked = record.clone();
        let check = health.add(&format!("informer/{name}"), severity, move || match &*checked.lock() {
            Record { failures: 0, .. } => Ok(()),
            Record { failures, last_error, last_success } => {
                let since = last_success.map_or("the start".to_owned(), coracle_schema::time::format);
                Err(format!("{failures} failures since {since}: {last_error}"))
            }
        });
        let failures = self.failures.get_or_create(&vec![("informer", name.clone())]).clone();
        Reporter { name, record, failures, monitor: self.clone(), health: health.clone(), check }
    }
}

impl Reporter {
    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn succeeded(&self) {
        let mut record = self.record.lock();
        record.last_success = Some(Timestamp::now());
        if std::mem::take(&mut record.failures) > 0 {
            self.failures.set(0);
            tracing::info!(informer = self.name, "an informer has recovered");
        }
    }

    pub(super) fn failed(&self, error: &str) {
        let mut record = self.record.lock();
        if record.failures == 0 || record.last_error != error {
            tracing::warn!(informer = self.name, error, "an informer is failing");
        }
        error.clone_into(&mut record.last_error);
        record.failures = record.failures.saturating_add(1);
        self.failures.set(record.failures.into());
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        self.health.remove(self.check);
        self.monitor.failures.remove(&vec![("informer", self.name.clone())]);
    }
}
