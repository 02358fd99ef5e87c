//! The checks and metrics of a store that is on this machine.

use coracle_runtime::Runtime;
use coracle_runtime::health::Severity;
use coracle_storage::{LocalStore, Store};

pub(crate) fn watch(runtime: &Runtime, store: &Store) {
    let Some(store) = store.local() else { return };
    let gauge = |name, help, read: fn(&LocalStore) -> u64| {
        let store = store.clone();
        runtime.metrics.sample(name, help, Box::new(move || read(&store)));
    };
    gauge("coracle_store_disk_available_bytes", "Free space on the store's file system", |store| {
        store.disk_space().map_or(0, |space| space.available_bytes)
    });
    gauge("coracle_store_disk_capacity_bytes", "The size of the store's file system", |store| {
        store.disk_space().map_or(0, |space| space.capacity_bytes)
    });
    gauge("coracle_store_torn_logs", "Copies of torn write-ahead logs that recoveries have kept", |store| {
        store.torn_logs().len() as u64
    });
    gauge("coracle_store_epoch_revision", "The revision of the last recovery, repair or restore", |store| {
        store.epoch().get()
    });

    runtime.health.add("store-integrity", Severity::Degraded, move || match (store.damage(), &store.torn_logs()[..]) {
        (Some(damage), _) => Err(damage.to_string()),
        (None, []) => Ok(()),
        (None, logs) => Err(format!(
            "the store has recovered from a torn write-ahead log, as a power cut leaves it, and dropped its damaged \
             end; to clear this notice, delete the copies {logs:?}"
        )),
    });
}
