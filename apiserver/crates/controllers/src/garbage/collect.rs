//! What the collector does about one object.

use std::time::Duration;

use coracle_kinds::Verb;
use coracle_registry::{ApiError, Endpoint, Reason};
use coracle_schema::Value;
use futures_util::{StreamExt, stream};

use super::Collector;
use super::graph::{FOREGROUND, Item, Node, ORPHAN, Owner};
use super::home::{Home, collector_user};
use crate::AggregatedApi;

const CONCURRENT_ORPHANS: usize = 32;
/// An owner in an aggregated API that cannot be watched is looked up this often.
const REMOTE_OWNER_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
enum OwnerState {
    Present,
    /// In foreground deletion, and so waiting for its dependents to go.
    Waiting,
    Gone,
}

impl OwnerState {
    /// `found` is what has the owner's name.
    fn of(found: Option<Node>, uid: &str) -> Self {
        match found.filter(|node| *node.uid == *uid) {
            None => OwnerState::Gone,
            Some(node) if node.awaits(FOREGROUND) => OwnerState::Waiting,
            Some(_) => OwnerState::Present,
        }
    }
}

impl Collector {
    pub(super) async fn collect(&self, item: &Item) -> Result<(), ApiError> {
        if self.is_safe_with_owners(item) { Ok(()) } else { Box::pin(self.decide(item)).await }
    }

    /// Whether the informers show the object and all its owners alive, as they do for nearly every new one. If they are
    /// behind, the change that they have yet to see brings the object back here.
    fn is_safe_with_owners(&self, item: &Item) -> bool {
        let alive = |collection: &str, key: &str| {
            self.informers.lock().get(collection)?.get(key).filter(|node| !node.is_deleted())
        };
        let is_alive = |owner: &Owner| {
            let endpoint = self.endpoint_of(owner)?;
            let key = endpoint.key(item.namespace_and_name().0, &owner.name);
            alive(endpoint.collection_name(), &key).filter(|node| node.uid == owner.uid)
        };
        alive(&item.collection, &item.key)
            .is_some_and(|node| node.owner_references.iter().all(|it| is_alive(it).is_some()))
    }

    fn endpoint_of(&self, owner: &Owner) -> Option<Endpoint> {
        self.registry.endpoint_in(&owner.api_version, Some(&owner.kind))
    }

    fn home_of(&self, item: &Item) -> Option<Home> {
        let remote = || self.remotes.lock().get(&item.collection).cloned().map(Home::Remote);
        self.registry.collection(&item.collection).map(Home::Local).or_else(remote)
    }

    async fn decide(&self, item: &Item) -> Result<(), ApiError> {
        let Some(home) = self.home_of(item) else { return Ok(()) };
        let Some((node, resource_version)) = home.read(&item.key).await? else { return Ok(()) };
        if node.awaits(ORPHAN) {
            return self.orphan_dependents(item, &node).await;
        }
        if node.awaits(FOREGROUND) {
            return self.finish_foreground(item, &node).await;
        }
        if node.is_deleted() || node.owner_references.is_empty() {
            return Ok(());
        }

        let (mut lost, mut awaited) = (Vec::new(), false);
        for owner in &*node.owner_references {
            let owner_state = self.owner_state(item, owner).await?;
            awaited |= owner_state == OwnerState::Waiting;
            lost.extend((owner_state != OwnerState::Present).then_some(&*owner.uid));
        }
        if lost.len() < node.owner_references.len() {
            return if lost.is_empty() { Ok(()) } else { self.disown(item, &node.uid, &lost).await };
        }

        if awaited {
            self.catch_up().await?;
        }
        let (has_dependents, may_be_in_cycle) = {
            let graph = self.graph.lock();
            let mut dependents = graph.dependents(&node.uid).peekable();
            (dependents.peek().is_some(), dependents.any(|(_, dependent)| dependent.awaits(FOREGROUND)))
        };
        if awaited && may_be_in_cycle && node.owner_references.iter().any(|owner| owner.block_owner_deletion) {
            // Objects that own each other would wait for each other for ever. The edit brings this one back here.
            let unblock = |owners: &mut coracle_schema::Items| {
                owners.iter_mut().for_each(|owner| owner["blockOwnerDeletion"] = false.into())
            };
            return self.edit_list(item, &node.uid, "ownerReferences", unblock).await;
        }
        let policy = match (awaited && has_dependents, node.has(ORPHAN), node.has(FOREGROUND)) {
            (true, ..) | (_, false, true) => "Foreground",
            (_, true, _) => "Orphan",
            _ => "Background",
        };
        home.delete(&item.key, &node.uid, resource_version, policy).await
    }

    /// An owner that cannot be looked up is an error, and so keeps its dependent alive.
    async fn owner_state(&self, dependent: &Item, owner: &Owner) -> Result<OwnerState, ApiError> {
        let Owner { api_version, kind, name, uid, .. } = owner;
        self.aggregator.synced().await?;
        if let Some(backend) = self.aggregator.backend(api_version) {
            return self.remote_owner_state(&*backend, dependent, owner).await;
        }
        let unknown =
            |why| ApiError::new(Reason::ServiceUnavailable, format_args!("its owner {api_version:?} {kind:?} {why}"));
        let Some(endpoint) = self.endpoint_of(owner) else {
            let gone = self.graph.lock().is_gone(uid);
            return if gone { Ok(OwnerState::Gone) } else { Err(unknown("is of a kind that is not served")) };
        };
        let key = match (endpoint.resource().namespaced, dependent.namespace_and_name().0) {
            _ if !endpoint.resource().verbs.contains(&Verb::Watch) => {
                return Err(unknown("is of a kind that is not stored"));
            }
            (true, "") => return Err(unknown("is namespaced, and cannot own a cluster-scoped object")),
            (true, namespace) => format!("{namespace}/{name}"),
            (false, _) => name.to_string(),
        };
        Ok(OwnerState::of(Home::Local(endpoint).read(&key).await?.map(|(node, _)| node), uid))
    }

    async fn remote_owner_state(
        &self,
        backend: &dyn AggregatedApi,
        dependent: &Item,
        owner: &Owner,
    ) -> Result<OwnerState, ApiError> {
        let look_again =
            || self.queue.add_when(&self.runtime, dependent.clone(), tokio::time::sleep(REMOTE_OWNER_INTERVAL));
        // The aggregator reports a failing backend. It is no failure of the collector's.
        let Some(resources) = backend.current_resources() else {
            look_again();
            return Ok(OwnerState::Present);
        };
        let resource = resources.iter().find(|resource| *resource.kind == *owner.kind).ok_or_else(|| {
            let why = format_args!("its owner's kind {:?} is not served in {}", owner.kind, owner.api_version);
            ApiError::new(Reason::ServiceUnavailable, why)
        })?;
        let metadata =
            backend.metadata(&collector_user(), resource, dependent.namespace_and_name().0, &owner.name).await?;
        let owner_state = OwnerState::of(
            metadata.as_ref().map(serde::Deserialize::deserialize).transpose().map_err(ApiError::internal)?,
            &owner.uid,
        );
        let key = if resource.namespaced {
            format!("{}/{}", dependent.namespace_and_name().0, owner.name)
        } else {
            owner.name.to_string()
        };
        let is_watched = self
            .remotes
            .lock()
            .get(&*format!("{}/{}", backend.group(), resource.plural))
            .is_some_and(|it| it.has(&key, &owner.uid));
        if owner_state == OwnerState::Present && !is_watched {
            look_again();
        }
        Ok(owner_state)
    }

    async fn finish_foreground(&self, item: &Item, node: &Node) -> Result<(), ApiError> {
        let is_blocked = || {
            self.graph
                .lock()
                .dependents(&node.uid)
                .any(|(other, dependent)| other != item && dependent.blocks(&node.uid))
        };
        // Each dependent that changes or goes brings its owner back here.
        if is_blocked() {
            return Ok(());
        }
        self.catch_up().await?;
        if is_blocked() { Ok(()) } else { self.remove_finalizer(item, node, FOREGROUND).await }
    }

    async fn orphan_dependents(&self, item: &Item, node: &Node) -> Result<(), ApiError> {
        self.catch_up().await?;
        let dependents: Vec<(Item, String)> =
            self.graph.lock().dependents(&node.uid).map(|(item, node)| (item.clone(), node.uid.to_string())).collect();
        let releases = dependents
            .into_iter()
            .map(|(dependent, uid)| async move { self.disown(&dependent, &uid, &[&node.uid]).await });
        let outcomes: Vec<_> = stream::iter(releases).buffer_unordered(CONCURRENT_ORPHANS).collect().await;
        outcomes.into_iter().collect::<Result<(), _>>()?;
        self.remove_finalizer(item, node, ORPHAN).await
    }

    async fn disown(&self, item: &Item, uid: &str, owners: &[&str]) -> Result<(), ApiError> {
        let keep = |reference: &Value| owners.iter().all(|owner| reference["uid"] != *owner);
        self.edit_list(item, uid, "ownerReferences", |references| references.retain(keep)).await
    }

    async fn remove_finalizer(&self, item: &Item, node: &Node, finalizer: &str) -> Result<(), ApiError> {
        self.edit_list(item, &node.uid, "finalizers", |finalizers| finalizers.retain(|other| other != finalizer)).await
    }

    async fn edit_list(
        &self,
        item: &Item,
        uid: &str,
        field: &str,
        change: impl Fn(&mut coracle_schema::Items) + Send + Sync,
    ) -> Result<(), ApiError> {
        let Some(home) = self.home_of(item) else { return Ok(()) };
        home.edit_list(&item.key, uid, field, change).await
    }
}
