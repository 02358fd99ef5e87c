//! Brings the objects of aggregated APIs into the collector's graph.
//!
//! A resource's metadata is listed, and listed again when a watch from that list shows any change.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use coracle_discovery::ApiResource;
use coracle_registry::{ApiError, meta};
use coracle_runtime::Backoff;
use coracle_schema::Value;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use super::Collector;
use super::graph::{Item, Node};
use super::home::collector_user;
use crate::AggregatedApi;

/// The least time between two lists, and the most after lists that failed or showed nothing new.
const PAUSES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));
/// For how long a deletion waits to learn of the dependents on a server that is slow.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Remote {
    /// `group/plural`. No local collection has a slash in its name.
    pub(super) collection: Arc<str>,
    pub(super) backend: Arc<dyn AggregatedApi>,
    pub(super) resource: ApiResource,
    /// By key. It is held during a list, so that an older one is never applied after a newer.
    known: tokio::sync::Mutex<BTreeMap<Arc<str>, Arc<Node>>>,
    dropped: CancellationToken,
}

fn takes_part(resource: &ApiResource) -> bool {
    ["list", "watch", "delete"].iter().all(|verb| resource.verbs.iter().any(|own| own == verb))
}

fn key(metadata: &Value) -> Arc<str> {
    let object = Value::from_iter([("metadata", metadata.clone())]);
    [meta(&object, "namespace"), meta(&object, "name")].join("/").trim_start_matches('/').into()
}

impl Remote {
    /// Whether the end of this object is sure to be seen. It may wrongly say no.
    pub(super) fn has(&self, key: &str, uid: &str) -> bool {
        self.known.try_lock().is_ok_and(|known| known.get(key).is_some_and(|node| *node.uid == *uid))
    }
}

impl Collector {
    /// Follows each resource that is served, for as long as its APIService stays as it is.
    pub(super) async fn follow_remotes(self: Arc<Self>) {
        let mut changes = self.aggregator.changes();
        loop {
            let backends = self.aggregator.backends();
            let is_current = |remote: &Remote| {
                backends.iter().any(|backend| Arc::ptr_eq(backend, &remote.backend))
                    && remote
                        .backend
                        .current_resources()
                        .is_none_or(|all| all.iter().any(|it| it.plural == remote.resource.plural))
            };
            let outdated: Vec<_> = self.remotes.lock().extract_if(.., |_, remote| !is_current(remote)).collect();
            for (_, remote) in outdated {
                remote.dropped.cancel();
                for (key, node) in std::mem::take(&mut *remote.known.lock().await) {
                    let mut graph = self.graph.lock();
                    graph.forget(&Item { collection: remote.collection.clone(), key }, &node);
                    // They can no longer count on hearing of their owner's end.
                    graph.dependents(&node.uid).for_each(|(dependent, _)| self.queue.add(dependent.clone()));
                }
            }
            for backend in backends {
                let resources = backend.current_resources().unwrap_or_default();
                resources
                    .iter()
                    .filter(|resource| takes_part(resource))
                    .for_each(|resource| self.follow(&backend, resource));
            }
            if changes.changed().await.is_err() {
                return;
            }
        }
    }

    fn follow(self: &Arc<Self>, backend: &Arc<dyn AggregatedApi>, resource: &ApiResource) {
        let collection: Arc<str> = format!("{}/{}", backend.group(), resource.plural).into();
        self.remotes.lock().entry(collection.clone()).or_insert_with(|| {
            let (backend, resource, dropped) = (backend.clone(), resource.clone(), CancellationToken::new());
            let remote = Arc::new(Remote { collection, backend, resource, known: Default::default(), dropped });
            self.runtime
                .spawn(remote.dropped.clone().run_until_cancelled_owned(self.clone().keep_listing(remote.clone())));
            remote
        });
    }

    async fn keep_listing(self: Arc<Self>, remote: Arc<Remote>) {
        let mut backoff = Backoff::doubling(PAUSES.0, PAUSES.1);
        loop {
            let outcome = async {
                let (version, has_changed) = self.list(&remote).await?;
                if has_changed {
                    backoff.reset();
                }
                let (user, pause) = (collector_user(), tokio::time::sleep(PAUSES.0));
                let (is_news, ()) = tokio::join!(remote.backend.await_change(&user, &remote.resource, &version), pause);
                is_news
            };
            // The aggregator reports a backend that is down.
            if !outcome
                .await
                .inspect_err(|error| tracing::debug!(error = error.message, "cannot follow an aggregated resource"))
                .unwrap_or(false)
            {
                tokio::time::sleep(backoff.next_pause()).await;
            }
        }
    }

    /// Gives the list's version, and whether it had anything new.
    async fn list(&self, remote: &Remote) -> Result<(String, bool), ApiError> {
        let mut known = remote.known.lock().await;
        let (version, listed) = remote.backend.list_all(&collector_user(), &remote.resource).await?;
        let read =
            |metadata: &Value| Ok((key(metadata), Arc::new(Node::deserialize(metadata).map_err(ApiError::internal)?)));
        let present = listed.iter().map(read).collect::<Result<BTreeMap<_, _>, ApiError>>()?;
        let keys = known.keys().chain(present.keys().filter(|key| !known.contains_key(*key)));
        for key in keys.filter(|key| known.get(*key) != present.get(*key) && !remote.dropped.is_cancelled()) {
            let item = Item { collection: remote.collection.clone(), key: key.clone() };
            let affected = self.graph.lock().apply(&item, known.get(key), present.get(key));
            affected.into_iter().for_each(|item| self.queue.add(item));
        }
        let has_changed = *known != present;
        *known = present;
        Ok((version, has_changed))
    }

    /// A server that does not answer holds nothing up. What was last known of it stands.
    pub(super) async fn catch_up_with_remotes(&self) {
        let remotes: Vec<_> =
            self.remotes.lock().values().filter(|it| it.backend.current_resources().is_some()).cloned().collect();
        futures_util::future::join_all(remotes.iter().map(|remote| tokio::time::timeout(PATIENCE, self.list(remote))))
            .await;
    }
}
