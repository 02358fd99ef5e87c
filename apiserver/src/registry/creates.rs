//! The creates in flight in each namespace, so that the sweep of a terminating one cannot miss an object.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::sync::{OwnedRwLockReadGuard, RwLock};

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

    /// Returns once every create that may have found the namespace active has ended.
    pub(crate) async fn settle(&self, namespace: &str) {
        drop(self.gate(namespace).write().await);
    }
}
