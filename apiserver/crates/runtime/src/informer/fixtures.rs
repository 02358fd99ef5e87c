//! For the tests of informers, and those of the server's diagnosis.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use coracle_storage::{Attributes, Describe, Store};

const PATIENCE: Duration = Duration::from_secs(60);

/// Leaves the ConfigMap `default/damaged` in the store at `directory`.
pub async fn damage(directory: &Path) {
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

pub async fn eventually(what: &str, condition: impl AsyncFn() -> bool) {
    let waiting = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    assert!(tokio::time::timeout(PATIENCE, waiting).await.is_ok(), "never: {what}");
}
