//! The creates in flight in each namespace, so that the sweep of a terminating one cannot miss an object.

use std::sync::{Arc, Weak};
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{OwnedRwLockReadGuard, RwLock};

use crate::Registry;

/// The time that a create on another server gets to land, once it has found its namespace or definition alive.
pub const CREATE_GRACE: Duration = Duration::from_secs(1);

/// Creates hold a gate open. One that someone waits for takes no more, so a new create never waits for a slow one.
#[derive(Default)]
pub(crate) struct Creates(Mutex<HashMap<String, Vec<Weak<RwLock<()>>>>>);

impl Creates {
    /// A create holds this from its look at the namespace until its commit.
    pub(super) fn enter(&self, namespace: &str) -> OwnedRwLockReadGuard<()> {
        let mut gates = self.0.lock();
        loop {
            let last = gates.get(namespace).and_then(|own| own.last()?.upgrade());
            let gate = last.filter(|gate| gate.try_read().is_ok()).unwrap_or_else(|| {
                gates.retain(|_, own| {
                    own.retain(|gate| gate.strong_count() > 0);
                    !own.is_empty()
                });
                let gate = Arc::default();
                gates.entry(namespace.to_owned()).or_default().push(Arc::downgrade(&gate));
                gate
            });
            if let Ok(held) = gate.try_read_owned() {
                return held;
            }
        }
    }
}

impl Registry {
    /// Returns once every create that may have found a namespace, or a definition, alive has ended.
    pub async fn settle_creates(&self, name: &str) {
        let gates = self.creates.0.lock().get(name).cloned().unwrap_or_default();
        for gate in gates.iter().filter_map(Weak::upgrade) {
            drop(gate.write().await);
        }
        if self.is_shared() {
            tokio::time::sleep(CREATE_GRACE).await;
        }
    }
}
