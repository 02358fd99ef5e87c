//! Informers on a real store that holds a record which cannot be decoded.

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use coracle_storage::{Attributes, Describe, Store};
use parking_lot::Mutex;
use tempfile::TempDir;

use super::courier::QUEUE_LENGTH;
use super::{Informer, InformerErrorCallback, InformerOptions, Subscription};
use crate::Config;
use crate::behaviours::Behaviours;
use crate::health::Severity;
use crate::host::Host;
use crate::registry::{Call, DeleteOptions, Registry};
use crate::status::Reason;

const PATIENCE: Duration = Duration::from_secs(60);

/// Leaves the ConfigMap `default/damaged` in the store at `directory`.
pub(crate) async fn damage(directory: &Path) {
    struct Anything;
    impl Describe for Anything {
        fn describe(&self, _: &str, _: &[u8]) -> Result<Attributes, Box<dyn std::error::Error + Send + Sync>> {
            Ok(Attributes::new(Vec::<(String, String)>::new(), Vec::<(String, String)>::new()))
        }
    }
    let store = Store::open(directory, Default::default()).await.unwrap();
    store.collection("configmaps", Arc::new(Anything)).create("default/damaged", "junk".into(), None).await.unwrap();
    store.close().await;
}

pub(crate) async fn eventually(what: &str, condition: impl AsyncFn() -> bool) {
    let waiting = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    assert!(tokio::time::timeout(PATIENCE, waiting).await.is_ok(), "never: {what}");
}

struct Damaged {
    host: Host,
    _directory: TempDir,
}

impl Damaged {
    async fn new(failure_window: Duration, on_error: Option<InformerErrorCallback>) -> Self {
        let directory = TempDir::new().unwrap();
        let path = directory.path().join("store");
        damage(&path).await;
        let store = Store::open(&path, Default::default()).await.unwrap();
        let registry = Registry::new(store, coracle_kinds::built_in(), &Behaviours::built_in(), Duration::ZERO);
        let mut config = Config::new(directory.path());
        config.informers = InformerOptions { failure_window, on_error };
        Damaged { host: Host::new(Arc::new(config), registry, false), _directory: directory }
    }

    fn subscription(&self, owner: &'static str) -> Subscription<()> {
        Subscription::new(owner, self.host.registry.endpoint("v1", "configmaps").unwrap(), |_| Some(()))
    }

    async fn repair(&self, informer: &Informer<()>) {
        let endpoint = self.host.registry.endpoint("v1", "configmaps").unwrap();
        let call = Call::system("default", "damaged");
        assert!(endpoint.delete_undecodable(&call, &DeleteOptions::default()).await.unwrap());
        eventually("the informer recovers", async || informer.synced().await.is_ok()).await;
    }

    fn metric(&self, series: &str) -> Option<u64> {
        let text = self.host.metrics.render(self.host.registry.store(), &self.host.health).unwrap();
        text.lines().find_map(|line| line.strip_prefix(series)?.trim().parse().ok())
    }

    /// RocksDB aborts a process that exits while a store is still closing.
    async fn close(self) {
        self.host.stopping.cancel();
        self.host.registry.store().close().await;
    }

    fn readyz(&self) -> (bool, String) {
        self.host.health.report("readyz", &[], crate::health::Detail::EveryCheck)
    }
}

#[tokio::test]
async fn a_deaf_informer_shows_until_it_recovers_and_only_an_essential_one_fails_readyz() {
    let store = Damaged::new(Duration::ZERO, None).await;
    let metric = |name: &str| store.metric(&format!(r#"coracle_informer_{name}{{informer="optional/configmaps"}}"#));
    let optional = store.subscription("optional").start(&store.host);
    let error = optional.synced().await.unwrap_err();
    assert_eq!(error.reason, Reason::ServiceUnavailable);
    assert!(error.message.contains("default/damaged"), "{error}");
    let (ready, report) = store.readyz();
    assert!(ready && report.contains("[-]informer/optional/configmaps failed"), "{report}");
    assert!(metric("consecutive_failures") > Some(0));
    assert_eq!(metric("last_success_timestamp_seconds"), Some(0));

    let essential = store.subscription("essential").essential().start(&store.host);
    assert!(essential.synced().await.is_err());
    assert!(!store.readyz().0);
    assert!(store.host.health.report("livez", &[], crate::health::Detail::EveryCheck).0);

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
    let informer = patient.subscription("a").essential().start(&patient.host);
    assert!(informer.synced().await.is_err());
    assert!(patient.readyz().0);
    patient.close().await;

    let brief = Damaged::new(Duration::from_millis(100), None).await;
    let _informer = brief.subscription("a").essential().start(&brief.host);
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
    let informer = store.subscription("a").start(&store.host);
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
    let noisy = store.host.informers.register("noisy".to_owned(), Severity::Degraded, &store.host.health);
    (0..QUEUE_LENGTH + 10).for_each(|_| noisy.failed("no"));
    // The callback may or may not have taken the first off the queue yet.
    assert!(matches!(store.metric("coracle_informer_callbacks_dropped_total"), Some(9 | 10)));

    let informer = store.subscription("a").start(&store.host);
    assert!(informer.synced().await.is_err());
    store.repair(&informer).await;
    store.close().await;
}
