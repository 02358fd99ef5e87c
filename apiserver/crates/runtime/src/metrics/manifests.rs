//! How the readings of admission manifests went, under the reference's names.

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;

use super::{Labels, Metrics};

const PREFIX: &str = "apiserver_manifest_admission_config_controller";

/// Shared by the plugins, and registered by the first that has manifests.
#[derive(Clone)]
pub struct ManifestMetrics {
    reloads: Family<Labels, Counter>,
    times: Family<Labels, Gauge>,
    in_force: Family<Labels, Gauge>,
}

impl ManifestMetrics {
    pub(super) fn new(metrics: &Metrics) -> Self {
        let name = |name: &str| format!("{PREFIX}_{name}");
        ManifestMetrics {
            reloads: metrics.register(&name("automatic_reloads"), "Readings of admission manifests"),
            times: metrics.register(&name("automatic_reload_last_timestamp_seconds"), "When the last one was"),
            in_force: metrics.register(&name("last_config_info"), "The hash of the manifests that are in force"),
        }
    }

    /// The manifests with the hash `new` have taken the place of those with `old`.
    pub fn loaded(&self, plugin: &str, old: Option<&str>, new: &str) {
        let labels = |hash: &str| vec![("hash", hash.to_owned()), ("plugin", plugin.to_owned())];
        if let Some(old) = old {
            self.in_force.remove(&labels(old));
        }
        self.in_force.get_or_create(&labels(new)).set(1);
        self.count(plugin, "success");
    }

    pub fn failed(&self, plugin: &str) {
        self.count(plugin, "failure");
    }

    fn count(&self, plugin: &str, status: &str) {
        let labels = vec![("plugin", plugin.to_owned()), ("status", status.to_owned())];
        self.times.get_or_create(&labels).set(jiff::Timestamp::now().as_second());
        self.reloads.get_or_create(&labels).inc();
    }
}
