//! The garbage collector: deletes objects whose owners are gone, and finishes foreground and orphaning deletions.
//!
//! Informers only say where to look. Each decision is taken on the present state of the store.

mod collect;
mod graph;

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_kinds::Propagation;
use parking_lot::Mutex;

use self::graph::{Graph, Item, Node};
use super::queue::Queue;
use crate::aggregation::Aggregator;
use crate::host::Host;
use crate::informer::{Informer, Subscription};
use crate::registry::{Endpoint, Object, Registry};
use crate::status::ApiError;

const CONTROLLER: &str = "garbage-collector";

struct Collector {
    host: Host,
    aggregator: Aggregator,
    registry: Arc<Registry>,
    graph: Arc<Mutex<Graph>>,
    queue: Arc<Queue<Item>>,
    /// By the name of their collection.
    informers: Mutex<BTreeMap<Arc<str>, Informer<Node>>>,
}

pub(super) fn start(host: &Host, aggregator: &Aggregator) {
    let collector = Arc::new(Collector {
        host: host.clone(),
        aggregator: aggregator.clone(),
        registry: host.registry.clone(),
        graph: Arc::default(),
        queue: Queue::new(),
        informers: Mutex::default(),
    });
    let mut changes = host.registry.resource_changes();
    collector.watch_new_resources(host);

    let working = collector.clone();
    collector.queue.start(host, CONTROLLER, move |item| {
        let collector = working.clone();
        async move { collector.collect(&item).await }
    });
    let own_host = host.clone();
    host.spawn(async move {
        loop {
            changes.next().await;
            collector.watch_new_resources(&own_host);
            collector.forget_removed_resources().await;
        }
    });
}

fn takes_part(endpoint: &Endpoint) -> bool {
    let resource = endpoint.resource();
    resource.verbs.contains(&"delete") && resource.propagation != Propagation::Unsupported
}

impl Collector {
    fn watch_new_resources(&self, host: &Host) {
        for endpoint in self.registry.collections().filter(takes_part) {
            let collection: Arc<str> = endpoint.collection_name().into();
            self.informers.lock().entry(collection.clone()).or_insert_with(|| {
                let (graph, queue) = (self.graph.clone(), self.queue.clone());
                Subscription::unparsed(CONTROLLER, endpoint, |_, entry| {
                    Object::Stored(entry.clone()).metadata().map(Some)
                })
                .lifecycle_only()
                .on_change(move |key, old, new| {
                    if old != new {
                        let item = Item { collection: collection.clone(), key: key.into() };
                        let affected = graph.lock().apply(&item, old, new);
                        affected.into_iter().for_each(|item| queue.add(item));
                    }
                })
                .start(host)
            });
        }
    }

    async fn forget_removed_resources(&self) {
        let informers = self.informers.lock().clone();
        for (collection, informer) in informers.into_iter().filter(|(name, _)| self.registry.collection(name).is_none())
        {
            // The last deletions must be seen, since owners of this kind cannot be looked up from now on.
            let _ = informer.synced().await;
            self.informers.lock().remove(&collection);
            for (key, node) in informer.items().iter() {
                self.graph.lock().forget(&Item { collection: collection.clone(), key: key.as_str().into() }, node);
            }
        }
    }

    /// Waits until the graph knows every dependent that has been written, so that none is overlooked.
    async fn catch_up(&self) -> Result<(), ApiError> {
        for endpoint in self.registry.collections().filter(takes_part) {
            let informer = self.informers.lock().get(endpoint.collection_name()).cloned();
            let unwatched = || ApiError::internal(format_args!("{} is not watched yet", endpoint.collection_name()));
            informer.ok_or_else(unwatched)?.synced().await?;
        }
        Ok(())
    }
}
