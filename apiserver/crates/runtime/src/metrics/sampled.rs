//! Gauges that are read from their source when someone scrapes, so that they cost nothing in between.

use std::sync::atomic::AtomicU64;

use coracle_storage::Store;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use rustix::time::{ClockId, clock_gettime};

use super::{Labels, registered};
use crate::health::Health;
use crate::version;

type Gauges = Family<Labels, Gauge>;

pub(super) struct Sampled {
    storage_objects: Gauges,
    resource_objects: Gauges,
    storage_size: Gauges,
    health: Gauges,
    revision: Gauge,
    floor: Gauge,
    cache_bytes: Gauge,
    resident_memory: Gauge,
    virtual_memory: Gauge,
    open_files: Gauge,
    cpu_seconds: Counter<f64, AtomicU64>,
    /// The few that `/metrics/slis` has too.
    indicators: Registry,
}

fn set(gauges: &Gauges, labels: &[(&'static str, &str)], value: u64) {
    let labels: Labels = labels.iter().map(|&(name, value)| (name, value.to_owned())).collect();
    gauges.get_or_create(&labels).set(value.cast_signed());
}

impl Sampled {
    pub(super) fn new(registry: &mut Registry) -> Self {
        let platform = version::platform();
        let build = [
            ("git_version", version::GIT_VERSION),
            ("major", version::MAJOR),
            ("minor", version::MINOR),
            ("platform", &platform),
        ];
        set(&registered(registry, "kubernetes_build_info", "The release, in its labels"), &build, 1);
        let (started, health, mut indicators) = (Gauge::<i64>::default(), Gauges::default(), Registry::default());
        started.set(jiff::Timestamp::now().as_second());
        for registry in [&mut *registry, &mut indicators] {
            registry.register("process_start_time_seconds", "When the server started, in Unix time", started.clone());
            registry.register("kubernetes_healthcheck", "1 if the check passes", health.clone());
        }
        Sampled {
            health,
            indicators,
            storage_objects: registered(registry, "apiserver_storage_objects", "Stored objects"),
            resource_objects: registered(registry, "apiserver_resource_objects", "Stored objects"),
            storage_size: registered(registry, "apiserver_storage_size_bytes", "The store's size on disk"),
            revision: registered(registry, "coracle_storage_revision", "The present revision"),
            floor: registered(registry, "coracle_storage_floor_revision", "The oldest revision that can be listed"),
            cache_bytes: registered(registry, "coracle_watch_cache_bytes", "Memory held by the watch cache"),
            resident_memory: registered(registry, "process_resident_memory_bytes", "Resident memory"),
            virtual_memory: registered(registry, "process_virtual_memory_bytes", "Mapped memory"),
            open_files: registered(registry, "process_open_fds", "Open files and sockets"),
            cpu_seconds: registered(registry, "process_cpu_seconds", "Processor time used"),
        }
    }

    pub(super) fn indicators(&self, health: &Health) -> &Registry {
        self.probe(health);
        &self.indicators
    }

    fn probe(&self, health: &Health) {
        self.health.clear();
        for endpoint in ["healthz", "livez", "readyz"] {
            for check in health.checks(endpoint) {
                set(&self.health, &[("name", &check.name), ("type", endpoint)], (check.probe)().is_ok().into());
            }
        }
    }

    pub(super) fn refresh(&self, store: &Store, health: &Health) {
        let stats = store.stats();
        for collection in &stats.collections {
            let (resource, group) = collection.name.split_once('.').unwrap_or((&collection.name, ""));
            set(&self.storage_objects, &[("resource", &collection.name)], collection.objects);
            set(&self.resource_objects, &[("group", group), ("resource", resource)], collection.objects);
        }
        set(&self.storage_size, &[("storage_cluster_id", "rocksdb")], stats.disk_bytes);
        self.revision.set(stats.revision.get().cast_signed());
        self.floor.set(stats.floor.get().cast_signed());
        self.cache_bytes.set(stats.cache_bytes as i64);
        self.probe(health);

        let cpu = clock_gettime(ClockId::ProcessCPUTime);
        let seconds = cpu.tv_sec as f64 + cpu.tv_nsec as f64 / 1e9;
        self.cpu_seconds.inner().store(seconds.to_bits(), std::sync::atomic::Ordering::Relaxed);
        let memory = std::fs::read_to_string("/proc/self/statm").unwrap_or_default();
        for (gauge, pages) in [&self.virtual_memory, &self.resident_memory].into_iter().zip(memory.split(' ')) {
            gauge.set(pages.parse::<i64>().unwrap_or(0) * rustix::param::page_size() as i64);
        }
        if let Ok(files) = std::fs::read_dir("/proc/self/fd") {
            self.open_files.set(files.count() as i64);
        }
    }
}
