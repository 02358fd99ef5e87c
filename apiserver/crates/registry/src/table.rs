//! The set of resources, and the means to follow it as definitions come and go.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::broadcast::{self, error::RecvError};

use super::{Registry, Served};

/// A subscriber that is further behind looks at all resources.
const KEPT_CHANGES: usize = 64;

/// Served resources by their plural.
type ByPlural = HashMap<String, Arc<Served>>;

#[derive(Default)]
pub(super) struct Table {
    built_in: Vec<Arc<Served>>,
    /// By their definition. Versions that are not served are here too, since their objects must still be collected.
    custom: BTreeMap<String, Vec<Arc<Served>>>,
    /// By `apiVersion`.
    offered: HashMap<String, ByPlural>,
    /// The storage version of each collection.
    collections: HashMap<String, Arc<Served>>,
    generation: u64,
}

impl Table {
    pub(super) fn new(built_in: Vec<Arc<Served>>) -> Self {
        let mut table = Table::default();
        built_in.iter().for_each(|served| table.index(served));
        Table { built_in, ..table }
    }

    fn index(&mut self, served: &Arc<Served>) {
        let resource = &served.resource;
        if served.is_offered() {
            self.offered
                .entry(resource.api_version.clone())
                .or_default()
                .insert(resource.plural.clone(), served.clone());
        }
        if served.is_storage_version() {
            self.collections.entry(served.collection_name.clone()).or_insert_with(|| served.clone());
        }
    }

    pub(super) fn built_in(&self) -> &[Arc<Served>] {
        &self.built_in
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Arc<Served>> {
        self.built_in.iter().chain(self.custom.values().flatten())
    }

    pub(super) fn offered(&self, api_version: &str) -> Option<&ByPlural> {
        self.offered.get(api_version)
    }

    pub(super) fn collection(&self, name: &str) -> Option<&Arc<Served>> {
        self.collections.get(name)
    }

    /// Puts these versions in place of a definition's earlier ones. `name` is that of no built-in collection.
    pub(super) fn replace(&mut self, name: &str, versions: Vec<Arc<Served>>) -> ResourceChange {
        let earlier = self.custom.remove(name).unwrap_or_default();
        self.collections.remove(name);
        for Served { resource, .. } in earlier.iter().map(Arc::as_ref) {
            if let Some(by_plural) = self.offered.get_mut(&resource.api_version) {
                by_plural.remove(&resource.plural);
                if by_plural.is_empty() {
                    self.offered.remove(&resource.api_version);
                }
            }
        }
        versions.iter().for_each(|served| self.index(served));
        let api_versions = earlier.iter().chain(&versions).map(|served| served.resource.api_version.clone()).collect();
        if !versions.is_empty() {
            self.custom.insert(name.to_owned(), versions);
        }
        self.generation += 1;
        ResourceChange { collection: name.to_owned(), api_versions }
    }
}

/// A custom resource has come, changed or gone.
pub struct ResourceChange {
    pub collection: String,
    /// Those that it had, and those that it has.
    pub api_versions: Vec<String>,
}

/// Tells when the set of resources has changed.
pub struct ResourceChanges(pub(super) broadcast::Receiver<Arc<ResourceChange>>);

impl ResourceChanges {
    pub(super) fn channel() -> broadcast::Sender<Arc<ResourceChange>> {
        broadcast::Sender::new(KEPT_CHANGES)
    }

    /// Waits for a change that this subscriber has not seen yet. `None` if it has missed some.
    pub async fn next(&mut self) -> Option<Arc<ResourceChange>> {
        match self.0.recv().await {
            Ok(change) => Some(change),
            Err(RecvError::Lagged(_)) => None,
            Err(RecvError::Closed) => std::future::pending().await,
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
        let generation = [registry.table.read().generation, other_input];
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
