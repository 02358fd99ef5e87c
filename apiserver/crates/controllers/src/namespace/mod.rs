//! Empties a terminating namespace, and then lets it go.
//!
//! Pods go first, and nothing else until they are gone: a pod must not outlive the policies that confine it.

mod aggregated;
mod remains;
mod report;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use coracle_kinds::Verb;
use coracle_registry::{ApiError, Call, DeleteOptions, Endpoint, Selectors, meta, unless_gone};
use coracle_runtime::informer::Subscription;
use coracle_runtime::{Queue, Runtime, SETTLE};
use coracle_schema::Value;
use coracle_storage::At;
use futures_util::FutureExt;
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::Notify;

use self::remains::Remains;
use self::report::Report;
use super::call_as;
use crate::{AggregatedApis, Context};

const CONTROLLER: &str = "namespace";
const ACCOUNT: &str = "namespace-controller";
const FINALIZER: &str = "kubernetes";
/// What is left in aggregated APIs is not watched, but looked at this often.
const REMOTE_CONTENT_INTERVAL: Duration = Duration::from_secs(2);

struct Sweeper {
    runtime: Runtime,
    aggregator: Arc<dyn AggregatedApis>,
    namespaces: Endpoint,
    queue: Arc<Queue<String>>,
    /// By the namespace.
    left: Mutex<HashMap<String, Left>>,
}

/// By the name of the collection.
type Left = HashMap<String, (Endpoint, Arc<Mutex<Remains>>)>;

/// The uid of a namespace that is waiting for this controller.
fn awaiting(namespace: Value) -> Option<String> {
    let held = namespace["spec"]["finalizers"].as_array()?.iter().any(|finalizer| finalizer == FINALIZER);
    (held && !meta(&namespace, "deletionTimestamp").is_empty()).then(|| meta(&namespace, "uid").to_owned())
}

pub(super) fn start(runtime: &Runtime, Context { registry, aggregator, .. }: &Context) {
    let Ok(namespaces) = registry.endpoint("v1", "namespaces") else { return };
    let queue = Queue::new();
    let told = queue.clone();
    // A change of status is no reason to sweep again, so this controller and a stock one cannot keep each other busy.
    let informer = Subscription::new(CONTROLLER, namespaces.clone(), awaiting)
        .on_change(move |name, old, new| {
            if old != new {
                told.add(name.to_owned());
            }
        })
        .start(runtime);
    let (mut changes, told) = (aggregator.changes(), queue.clone());
    runtime.spawn(async move {
        // A group that held namespaces up may have recovered, or gone.
        while changes.changed().await.is_ok() {
            informer.items().keys().for_each(|name| told.add(name.clone()));
        }
    });
    let sweeper = Arc::new(Sweeper {
        runtime: runtime.clone(),
        aggregator: aggregator.clone(),
        namespaces,
        queue: queue.clone(),
        left: Mutex::default(),
    });
    queue.start(runtime, CONTROLLER, move |name| {
        let sweeper = sweeper.clone();
        async move { sweeper.reconcile(&name).await }
    });
}

impl Sweeper {
    async fn reconcile(&self, name: &str) -> Result<(), ApiError> {
        let earlier = self.left.lock().remove(name).unwrap_or_default();
        let Some(uid) = self.namespaces.find("", name).await?.and_then(awaiting) else { return Ok(()) };
        let registry = self.namespaces.registry();
        registry.settle_creates(name).await;
        self.aggregator.synced().await?;

        let content = registry.collections().filter(|endpoint| {
            endpoint.resource().namespaced && endpoint.resource().verbs.contains(&Verb::DeleteCollection)
        });
        let (pods, others): (Vec<Endpoint>, Vec<Endpoint>) =
            content.partition(|endpoint| endpoint.collection_name() == "pods");
        let (mut report, mut unfinished) = (Report::default(), Left::new());
        let mut pods_gone = false;
        for stage in [pods, others] {
            let outcomes = stage.iter().map(|endpoint| {
                let known = earlier.get(endpoint.collection_name());
                sweep(endpoint, name, known.map(|(_, remains)| std::mem::take(&mut *remains.lock())))
            });
            let outcomes = join_all(outcomes).await;
            for (endpoint, outcome) in stage.into_iter().zip(outcomes) {
                match outcome {
                    Ok(remains) if remains.count() == 0 => {}
                    Ok(remains) => {
                        let resource = endpoint.resource();
                        report.remains(&resource.plural, resource.group(), remains.count(), &remains.finalizers);
                        unfinished.insert(endpoint.collection_name().to_owned(), (endpoint, Arc::new(remains.into())));
                    }
                    Err(error) => report.failed(endpoint.collection_name(), &error),
                }
            }
            if !report.is_clear() {
                break;
            }
            pods_gone = true;
        }
        let remote = aggregated::discover(&*self.aggregator, &mut report);
        let remote_left = pods_gone && aggregated::sweep(remote, name, &mut report).await;

        self.edit(name, &uid, "status", |namespace| report.write_conditions(namespace)).await?;
        if report.is_clear() {
            let release = |namespace: &mut Value| {
                namespace["spec"]["finalizers"]
                    .as_array_mut()
                    .into_iter()
                    .for_each(|all| all.retain(|other| other != FINALIZER));
            };
            return self.edit(name, &uid, "finalize", release).await;
        }
        if remote_left {
            self.queue.add_when(&self.runtime, name.to_owned(), tokio::time::sleep(REMOTE_CONTENT_INTERVAL));
        } else {
            self.wait_for_change(name, unfinished);
        }
        report.into_failure()
    }

    async fn edit(
        &self,
        name: &str,
        uid: &str,
        subresource: &str,
        change: impl Fn(&mut Value) + Send + Sync,
    ) -> Result<(), ApiError> {
        let call = Call { subresource: subresource.to_owned(), ..call_as(ACCOUNT, "", name) };
        let edit = |namespace: &mut Value| {
            if meta(namespace, "uid") == uid {
                change(namespace);
            }
            Ok(())
        };
        unless_gone(self.namespaces.edit(&call, edit).await)
    }

    /// Queues the namespace again when what is left in it changes. Until then it costs nothing.
    fn wait_for_change(&self, name: &str, unfinished: Left) {
        if unfinished.is_empty() {
            return;
        }
        self.left.lock().insert(name.to_owned(), unfinished.clone());
        let namespace = name.to_owned();
        self.queue.add_when(&self.runtime, name.to_owned(), async move {
            let changed = Notify::new();
            let following =
                unfinished.values().map(|(endpoint, it)| Remains::follow(it, endpoint, &namespace, &changed));
            let following = join_all(following).then(|_| std::future::pending());
            tokio::select! {
                () = following => {}
                () = changed.notified().then(|()| tokio::time::sleep(SETTLE)) => {}
            }
        });
    }
}

/// Deletes one resource's objects, unless those that are `known` have been deleted already, and says which stay.
async fn sweep(endpoint: &Endpoint, namespace: &str, known: Option<Remains>) -> Result<Remains, ApiError> {
    if let Some(known) = known.filter(Remains::are_all_waiting) {
        return Ok(known);
    }
    let options = DeleteOptions { propagation_policy: Some("Background".to_owned()), ..DeleteOptions::default() };
    let everything = endpoint.pages(namespace, Selectors::default(), At::Present, None);
    endpoint.delete_collection(&call_as(ACCOUNT, namespace, ""), &options, everything).await?;
    Remains::read(endpoint, namespace).await
}
