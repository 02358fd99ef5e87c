//! Informers on a real store that holds a record which cannot be decoded.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use coracle_registry::{Behaviours, Call, DeleteOptions, Reason, Registry};
use coracle_storage::Store;
use parking_lot::Mutex;
use tempfile::TempDir;

use super::callback_queue::QUEUE_LENGTH;
use super::fixtures::{damage, eventually};
use super::{Informer, InformerErrorCallback, InformerOptions, Subscription};
use crate::Runtime;
use crate::health::Severity;

struct Damaged {
    runtime: Runtime,
    registry: Arc<Registry>,
    _directory: TempDir,
}

impl Damaged {
    async fn new(failure_window: Duration, on_error: Option<InformerErrorCallback>) -> Self {
        let directory = TempDir::new().unwrap();
        let path = directory.path().join("store");
        damage(&path).await;
        let store = Store::open(&path, Default::default()).await.unwrap();
        // In this release the repair needs no authorizer.
        let resources = coracle_kinds::built_in(coracle_kinds::Release::of(coracle_kinds::Minor::OLDEST));
        let registry = Registry::new(store, resources, &Behaviours::default(), Duration::ZERO);
        let runtime = Runtime::new(registry.store(), &InformerOptions { failure_window, on_error });
        Damaged { runtime, registry, _directory: directory }
    }

    fn subscription(&self, owner: &'static str) -> Subscription<()> {
        Subscription::new(owner, self.registry.endpoint("v1", "configmaps").unwrap(), |_| Some(()))
    }

    async fn repair(&self, informer: &Informer<()>) {
        let endpoint = self.registry.endpoint("v1", "configmaps").unwrap();
        let call = Call::system("default", "damaged");
        assert!(endpoint.delete_undecodable(&call, &DeleteOptions::default()).await.unwrap());
        eventually("the informer recovers", async || informer.synced().await.is_ok()).await;
    }

    fn metric(&self, series: &str) -> Option<u64> {
        let mut text = String::new();
        self.runtime.metrics.render(self.registry.store(), &self.runtime.health, &mut text).unwrap();
        text.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok())
    }

    /// RocksDB aborts a process that exits while a store is still closing.
    async fn close(self) {
        self.runtime.stopping.cancel();
        self.registry.store().close().await;
    }

    fn readyz(&self) -> (bool, String) {
        self.runtime.health.report("readyz", &[], crate::health::Detail::EveryCheck)
    }
}

#[tokio::test]
async fn a_failing_informer_shows_until_it_recovers_and_only_an_essential_one_fails_readyz() {
    let store = Damaged::new(Duration::ZERO, None).await;
    let metric = |name: &str| store.metric(&format!(r#"coracle_informer_{name}{{informer="optional/configmaps"}}"#));
    let optional = store.subscription("optional").start(&store.runtime);
    let error = optional.synced().await.unwrap_err();
    assert_eq!(error.reason, Reason::ServiceUnavailable);
    assert!(error.message.contains("default/damaged"), "{error}");
    let (ready, report) = store.readyz();
    assert!(ready && report.contains("[-]informer/optional/configmaps failed"), "{report}");
    assert!(metric("consecutive_failures") > Some(0));
    assert_eq!(metric("last_success_timestamp_seconds"), Some(0));

    let essential = store.subscription("essential").essential().start(&store.runtime);
    assert!(essential.synced().await.is_err());
    assert!(!store.readyz().0);
    assert!(store.runtime.health.report("livez", &[], crate::health::Detail::EveryCheck).0);

    store.repair(&optional).await;
    eventually("every check passes", async || !store.readyz().1.contains("[-]")).await;
    assert_eq!(metric("consecutive_failures"), Some(0));
    assert!(metric("errors_total") > Some(0) && metric("last_success_timestamp_seconds") > Some(0));

    drop(optional);
    eventually("the metrics are withdrawn", async || metric("errors_total").is_none()).await;
    assert!(!store.readyz().1.contains("optional"));
    store.close().await;
}

#[tokio::test]
async fn a_check_fails_only_after_the_window() {
    let patient = Damaged::new(Duration::from_secs(3600), None).await;
    let informer = patient.subscription("a").essential().start(&patient.runtime);
    assert!(informer.synced().await.is_err());
    assert!(patient.readyz().0);
    patient.close().await;

    let brief = Damaged::new(Duration::from_millis(100), None).await;
    let _informer = brief.subscription("a").essential().start(&brief.runtime);
    eventually("the check fails", async || !brief.readyz().0).await;
    brief.close().await;
}

#[tokio::test]
async fn a_callback_that_panics_is_called_again() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let noted = seen.clone();
    let callback = InformerErrorCallback::new(move |error| {
        noted.lock().push((error.informer.clone(), error.failures));
        panic!("a fault in the callback");
    });
    let store = Damaged::new(Duration::ZERO, Some(callback)).await;
    let informer = store.subscription("a").start(&store.runtime);
    eventually("two calls", async || seen.lock().len() >= 2).await;
    assert_eq!(seen.lock()[..2], [("a/configmaps".to_owned(), 1), ("a/configmaps".to_owned(), 2)]);
    store.repair(&informer).await;
    store.close().await;
}

#[tokio::test]
async fn a_callback_that_blocks_only_misses_failures() {
    let (_release, gate) = mpsc::channel::<()>();
    let gate = Mutex::new(gate);
    let callback = InformerErrorCallback::new(move |_| gate.lock().recv().unwrap_or_default());
    let store = Damaged::new(Duration::ZERO, Some(callback)).await;
    let noisy = store.runtime.informers.register("noisy".to_owned(), Severity::Degraded, &store.runtime.health);
    (0..QUEUE_LENGTH + 10).for_each(|_| noisy.failed("no"));
    // The callback may or may not have taken the first off the queue yet.
    assert!(matches!(store.metric("coracle_informer_callbacks_dropped_total"), Some(9 | 10)));

    let informer = store.subscription("a").start(&store.runtime);
    assert!(informer.synced().await.is_err());
    store.repair(&informer).await;
    store.close().await;
}
