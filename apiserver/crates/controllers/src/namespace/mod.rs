//! Empties a terminating namespace, and then lets it go.
//!
//! Pods go first, and nothing else until they are gone: a pod must not outlive the policies that confine it.

mod aggregated;
mod report;

use std::sync::Arc;
use std::time::Duration;

use coracle_kinds::Verb;
use coracle_registry::{ApiError, Call, DeleteOptions, Endpoint, Selectors, meta, unless_gone};
use coracle_runtime::informer::Subscription;
use coracle_runtime::{Queue, Runtime};
use coracle_schema::Value;
use coracle_storage::{At, Revision, Selection, Start};
use futures_util::future::join_all;
use serde::Deserialize;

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
}

#[derive(Deserialize)]
struct Finalizers {
    #[serde(default)]
    finalizers: Vec<String>,
}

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
    });
    queue.start(runtime, CONTROLLER, move |name| {
        let sweeper = sweeper.clone();
        async move { sweeper.reconcile(&name).await }
    });
}

impl Sweeper {
    async fn reconcile(&self, name: &str) -> Result<(), ApiError> {
        let Some(uid) = self.namespaces.find("", name).await?.and_then(awaiting) else { return Ok(()) };
        let registry = self.namespaces.registry();
        registry.settle_creates(name).await;
        self.aggregator.synced().await?;

        let content = registry.collections().filter(|endpoint| {
            endpoint.resource().namespaced && endpoint.resource().verbs.contains(&Verb::DeleteCollection)
        });
        let (pods, others): (Vec<Endpoint>, Vec<Endpoint>) =
            content.partition(|endpoint| endpoint.collection_name() == "pods");
        let (mut report, mut unfinished) = (Report::default(), Vec::new());
        let mut pods_gone = false;
        for stage in [pods, others] {
            let outcomes = join_all(stage.iter().map(|endpoint| sweep(endpoint, name))).await;
            for (endpoint, outcome) in stage.into_iter().zip(outcomes) {
                match outcome {
                    Ok(None) => {}
                    Ok(Some((revision, finalizers))) => {
                        report.remains(&endpoint.resource().plural, endpoint.resource().group(), finalizers);
                        unfinished.push((endpoint, revision));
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
            self.wait_for_change(name, unfinished).await?;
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
    async fn wait_for_change(&self, name: &str, unfinished: Vec<(Endpoint, Revision)>) -> Result<(), ApiError> {
        let mut watches = Vec::new();
        for (endpoint, revision) in unfinished {
            watches.push(endpoint.stored().watch(Selection::prefix(format!("{name}/")), Start::After(revision)).await?);
        }
        self.queue.add_on_change(&self.runtime, name.to_owned(), watches);
        Ok(())
    }
}

/// Deletes one resource's objects. If some stay, gives the revision at which they did, and the finalizers of each.
async fn sweep(endpoint: &Endpoint, namespace: &str) -> Result<Option<(Revision, Vec<Vec<String>>)>, ApiError> {
    let everything = Selectors::default();
    let options = DeleteOptions { propagation_policy: Some("Background".to_owned()), ..DeleteOptions::default() };
    endpoint.delete_collection(&call_as(ACCOUNT, namespace, ""), &options, &everything, At::Present, None).await?;
    let left = endpoint.list(namespace, &everything, At::Present, None).await?;
    let finalizers = left.items.iter().map(|object| Ok(object.metadata::<Finalizers>()?.finalizers));
    let finalizers = finalizers.collect::<Result<Vec<_>, ApiError>>()?;
    Ok(left.revision.filter(|_| !finalizers.is_empty()).map(|revision| (revision, finalizers)))
}
