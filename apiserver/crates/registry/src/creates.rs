//! The creates in flight in each namespace, so that the sweep of a terminating one cannot miss an object.

use std::sync::{Arc, Weak};
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{OwnedRwLockReadGuard, RwLock};

use crate::Registry;

/// The time that a create on another server gets to land, once it has found its namespace or definition alive.
pub const CREATE_GRACE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Creates(Mutex<HashMap<String, Weak<RwLock<()>>>>);

impl Creates {
    fn gate(&self, namespace: &str) -> Arc<RwLock<()>> {
        let mut gates = self.0.lock();
        gates.get(namespace).and_then(Weak::upgrade).unwrap_or_else(|| {
            gates.retain(|_, gate| gate.strong_count() > 0);
            let gate = Arc::default();
            gates.insert(namespace.to_owned(), Arc::downgrade(&gate));
            gate
        })
    }

    /// A create holds this from its look at the namespace until its commit.
    pub(super) async fn enter(&self, namespace: &str) -> OwnedRwLockReadGuard<()> {
        self.gate(namespace).read_owned().await
    }
}

impl Registry {
    /// Returns once every create that may have found a namespace, or a definition, alive has ended.
    pub async fn settle_creates(&self, name: &str) {
        drop(self.creates.gate(name).write().await);
        if self.is_shared() {
            tokio::time::sleep(CREATE_GRACE).await;
        }
    }
}
