//! The set of resources at one moment, and the means to follow it as definitions come and go.

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::{Registry, Served};

pub(super) struct Table {
    /// Custom versions that are not served are here too, since their objects must still be collected.
    pub(super) resources: Vec<Arc<Served>>,
    /// Those that are served, by `apiVersion` and plural.
    pub(super) index: HashMap<String, HashMap<String, Arc<Served>>>,
    pub(super) generation: u64,
}

impl Table {
    pub(super) fn new(resources: Vec<Arc<Served>>, generation: u64) -> Self {
        let mut index = HashMap::<String, HashMap<_, _>>::default();
        for served in resources.iter().filter(|served| served.is_offered()) {
            index
                .entry(served.resource.api_version.clone())
                .or_default()
                .insert(served.resource.plural.clone(), served.clone());
        }
        Table { resources, index, generation }
    }
}

/// Tells when the set of resources has changed.
pub struct ResourceChanges(pub(super) watch::Receiver<Arc<Table>>);

impl ResourceChanges {
    /// Waits for a change that this subscriber has not seen yet.
    pub async fn next(&mut self) {
        if self.0.changed().await.is_err() {
            std::future::pending().await
        }
    }
}

/// Something that is worked out from the set of resources when it is first needed, and again after that changes.
pub struct Derived<T>(Mutex<Option<([u64; 2], Arc<T>)>>);

impl<T> Default for Derived<T> {
    fn default() -> Self {
        Derived(Mutex::new(None))
    }
}

impl<T> Derived<T> {
    /// A change of `other_input` outdates the value too. `build` is given the outdated value, if there is one.
    pub fn get(&self, registry: &Registry, other_input: u64, build: impl FnOnce(Option<&T>) -> T) -> Arc<T> {
        let mut kept = self.0.lock();
        let generation = [registry.table.borrow().generation, other_input];
        match &*kept {
            Some((built_for, value)) if *built_for == generation => value.clone(),
            outdated => {
                let value = Arc::new(build(outdated.as_ref().map(|(_, value)| &**value)));
                *kept = Some((generation, value.clone()));
                value
            }
        }
    }
}
