//! The garbage collector: deletes objects whose owners are gone, and finishes foreground and orphaning deletions.
//!
//! Informers only say where to look. Each decision to act is taken on the present state of the store.

mod collect;
mod graph;
mod home;
mod remote;

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_kinds::{Propagation, Verb};
use coracle_registry::{ApiError, Endpoint, Object, Registry};
use coracle_runtime::informer::{Informer, Subscription};
use coracle_runtime::{Queue, Runtime};
use parking_lot::Mutex;

use self::graph::{Graph, Item, Node, OwnerLists};
use crate::{AggregatedApis, Context};

const CONTROLLER: &str = "garbage-collector";

struct Collector {
    runtime: Runtime,
    aggregator: Arc<dyn AggregatedApis>,
    registry: Arc<Registry>,
    graph: Arc<Mutex<Graph>>,
    queue: Arc<Queue<Item>>,
    /// By the name of their collection.
    informers: Mutex<BTreeMap<Arc<str>, Informer<Node>>>,
    remotes: Mutex<BTreeMap<Arc<str>, Arc<remote::Remote>>>,
}

pub(super) fn start(runtime: &Runtime, context: &Context) {
    let collector = Arc::new(Collector {
        runtime: runtime.clone(),
        aggregator: context.aggregator.clone(),
        registry: context.registry.clone(),
        graph: Arc::default(),
        // A kind whose webhook is silent holds up only its own objects.
        queue: Queue::in_lanes(|item| &item.collection),
        informers: Mutex::default(),
        remotes: Mutex::default(),
    });
    let mut changes = context.registry.resource_changes();
    context.registry.collections().for_each(|endpoint| collector.watch(endpoint));

    let working = collector.clone();
    collector.queue.start(runtime, CONTROLLER, move |item| {
        let collector = working.clone();
        async move { collector.collect(&item).await }
    });

    runtime.spawn(collector.clone().follow_remotes());
    runtime.spawn(async move {
        loop {
            let names = match changes.next().await {
                Some(change) => vec![change.collection.clone()],
                None => collector.all_collections(),
            };
            for name in names {
                match collector.registry.collection(&name) {
                    Some(endpoint) => collector.watch(endpoint),
                    None => collector.forget(&name).await,
                }
            }
        }
    });
}

fn takes_part(endpoint: &Endpoint) -> bool {
    let resource = endpoint.resource();
    resource.verbs.contains(&Verb::Delete) && resource.propagation != Propagation::Unsupported
}

impl Collector {
    /// Those that are served, and those that are still watched.
    fn all_collections(&self) -> Vec<String> {
        let served = self.registry.collections().map(|endpoint| endpoint.collection_name().to_owned());
        served.chain(self.informers.lock().keys().map(ToString::to_string)).collect()
    }

    fn watch(&self, endpoint: Endpoint) {
        if !takes_part(&endpoint) {
            return;
        }
        let collection: Arc<str> = endpoint.collection_name().into();
        self.informers.lock().entry(collection.clone()).or_insert_with(|| {
            let (graph, queue) = (self.graph.clone(), self.queue.clone());
            let owners = Mutex::new(OwnerLists::default());
            Subscription::unparsed(CONTROLLER, endpoint, move |_, entry| {
                let node = Object::Stored(entry.clone()).metadata()?;
                Ok(Some(owners.lock().share(node)))
            })
            .lifecycle_only()
            .on_change(move |key, old, new| {
                if old != new {
                    let item = Item { collection: collection.clone(), key: key.into() };
                    let affected = graph.lock().apply(&item, old, new);
                    affected.into_iter().for_each(|item| queue.add(item));
                }
            })
            .start(&self.runtime)
        });
    }

    async fn forget(&self, collection: &str) {
        let Some(informer) = self.informers.lock().get(collection).cloned() else { return };
        // The last deletions must be seen, since owners of this kind cannot be looked up from now on.
        let _ = informer.synced().await;
        self.informers.lock().remove(collection);
        for (key, node) in informer.items().iter() {
            self.graph.lock().forget(&Item { collection: collection.into(), key: key.as_str().into() }, node);
        }
    }

    /// Waits until the graph knows every dependent that has been written, so that none is overlooked.
    async fn catch_up(&self) -> Result<(), ApiError> {
        for endpoint in self.registry.collections().filter(takes_part) {
            let informer = self.informers.lock().get(endpoint.collection_name()).cloned();
            let unwatched = || ApiError::internal(format_args!("{} is not watched yet", endpoint.collection_name()));
            informer.ok_or_else(unwatched)?.synced().await?;
        }
        self.catch_up_with_remotes().await;
        Ok(())
    }
}
