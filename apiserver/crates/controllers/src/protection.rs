//! Keeps a finalizer on claims, volumes and their attribute classes, and lifts it once a deleted one is unused.
//!
//! Only the objects that need a change are remembered. Their users are looked up in the store, and the one that holds
//! an object up is watched, so pods cost nothing while no claim is being deleted.

use std::sync::Arc;

use coracle_registry::{ApiError, Endpoint, Object, Registry, Selectors, meta, split_key, unless_gone};
use coracle_runtime::informer::Subscription;
use coracle_runtime::{Queue, Runtime};
use coracle_schema::{Cursor, Value};
use coracle_storage::{At, Selection, Start, Watch};
use serde::Deserialize;

use super::{Controller, call_as};

pub struct Protection {
    pub(super) controller: Controller,
    name: &'static str,
    /// That of the stock controller.
    account: &'static str,
    pub collection: &'static str,
    pub finalizer: &'static str,
    /// The collections in which the users of an object are, and whether one of their objects uses it.
    users: &'static [(&'static str, Uses)],
}

type Uses = fn(user: &Cursor<'_>, object: &Cursor<'_>) -> bool;

pub const PROTECTIONS: &[Protection] = &[
    Protection {
        controller: Controller::ClaimProtection,
        name: "pvc-protection",
        account: "pvc-protection-controller",
        collection: "persistentvolumeclaims",
        finalizer: "kubernetes.io/pvc-protection",
        users: &[("pods", pod_uses_claim)],
    },
    Protection {
        controller: Controller::VolumeProtection,
        name: "pv-protection",
        account: "pv-protection-controller",
        collection: "persistentvolumes",
        finalizer: "kubernetes.io/pv-protection",
        users: &[],
    },
    Protection {
        controller: Controller::VolumeAttributesClassProtection,
        name: "volumeattributesclass-protection",
        account: "volumeattributesclass-protection-controller",
        collection: "volumeattributesclasses.storage.k8s.io",
        finalizer: "kubernetes.io/vac-protection",
        users: &[("persistentvolumes", has_class), ("persistentvolumeclaims", has_class)],
    },
];

/// A pod that has no node cannot start with a claim that is being deleted. One that has ended still counts.
fn pod_uses_claim(pod: &Cursor<'_>, claim: &Cursor<'_>) -> bool {
    let name = claim.get("metadata.name").str();
    let names_it = |volume: Cursor<'_>| volume.get("persistentVolumeClaim.claimName").str() == name;
    !pod.get("spec.nodeName").is_empty()
        && (pod.get("spec.volumes").items().any(names_it) || is_ephemeral_volume_of(claim, pod))
}

/// The claim of an ephemeral volume is named `POD-VOLUME` and belongs to its pod. It is free once the pod has shut down.
fn is_ephemeral_volume_of(claim: &Cursor<'_>, pod: &Cursor<'_>) -> bool {
    let metadata = pod.get("metadata");
    let has_shut_down = metadata.get("deletionGracePeriodSeconds").opt_int() == Some(0);
    let volume_name = claim.get("metadata.name").str().strip_prefix(&format!("{}-", metadata.get("name").str()));
    let is_its_volume =
        |volume: Cursor<'_>| volume.get("ephemeral").exists() && Some(volume.get("name").str()) == volume_name;
    let is_its_pod =
        |owner: Cursor<'_>| owner.get("controller").bool() && owner.get("uid").str() == metadata.get("uid").str();
    !has_shut_down
        && pod.get("spec.volumes").items().any(is_its_volume)
        && claim.get("metadata.ownerReferences").items().any(is_its_pod)
}

fn has_class(user: &Cursor<'_>, class: &Cursor<'_>) -> bool {
    const FIELDS: [&str; 3] = [
        "spec.volumeAttributesClassName",
        "status.currentVolumeAttributesClassName",
        "status.modifyVolumeStatus.targetVolumeAttributesClassName",
    ];
    FIELDS.iter().any(|field| user.get(field).str() == class.get("metadata.name").str())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Deletion {
    deletion_timestamp: Option<String>,
    #[serde(default)]
    finalizers: Vec<String>,
}

impl Protection {
    /// The finalizer belongs on a live object, and off a deleted one.
    fn may_need_change(&self, metadata: &Deletion) -> bool {
        metadata.finalizers.iter().any(|name| name == self.finalizer) == metadata.deletion_timestamp.is_some()
    }

    pub(super) fn start(&'static self, runtime: &Runtime, registry: &Arc<Registry>) {
        let Some(endpoint) = registry.collection(self.collection) else { return };
        let queue = Queue::<String>::new();
        let digest = |_: &Endpoint, entry: &Arc<coracle_storage::Entry>| {
            Ok(self.may_need_change(&Object::Stored(entry.clone()).metadata()?).then_some(()))
        };
        let told = queue.clone();
        let informer = Subscription::unparsed(self.name, endpoint.clone(), digest)
            .on_change(move |key, _, _| told.add(key.to_owned()))
            .start(runtime);
        let shared = Arc::new((runtime.clone(), endpoint, queue.clone(), informer));
        queue.start(runtime, self.name, move |key| {
            let shared = shared.clone();
            async move {
                let (runtime, endpoint, queue, _) = &*shared;
                let holder = self.reconcile(endpoint, &key).await?;
                queue.add_on_change(runtime, key, holder.into_iter().collect());
                Ok(())
            }
        });
    }

    /// Gives a watch of the user that holds the object up, if one does.
    async fn reconcile(&self, endpoint: &Endpoint, key: &str) -> Result<Option<Watch>, ApiError> {
        let (namespace, name) = split_key(key);
        let Some(seen) = endpoint.find(namespace, name).await? else { return Ok(None) };
        let metadata = Deletion::deserialize(&seen["metadata"]).map_err(ApiError::internal)?;
        let is_deleted = metadata.deletion_timestamp.is_some();
        // A volume tells of its use by its own phase.
        let is_bound = self.users.is_empty() && seen["status"]["phase"] == "Bound";
        if !self.may_need_change(&metadata) || (is_deleted && is_bound) {
            return Ok(None);
        }
        if is_deleted && let Some(holder) = self.watch_a_user(endpoint, &seen).await? {
            return Ok(Some(holder));
        }
        let mut finalizers = metadata.finalizers;
        match is_deleted {
            true => finalizers.retain(|name| name != self.finalizer),
            false => finalizers.push(self.finalizer.to_owned()),
        }
        let change = |object: &mut Value| {
            // Any later write queues the object again.
            if meta(object, "resourceVersion") == meta(&seen, "resourceVersion") {
                object["metadata"]["finalizers"] = finalizers.clone().into();
            }
            Ok(())
        };
        unless_gone(endpoint.edit(&call_as(self.account, namespace, name), change).await).map(|()| None)
    }

    async fn watch_a_user(&self, endpoint: &Endpoint, object: &Value) -> Result<Option<Watch>, ApiError> {
        for (collection, uses) in self.users {
            let Some(users) = endpoint.registry().collection(collection) else { continue };
            let mut pages = users.pages(meta(object, "namespace"), Selectors::default(), At::Present, None);
            while !pages.is_done() {
                let page = pages.next().await?;
                for item in &page.items {
                    let (Object::Stored(entry), Some(revision)) = (item, page.revision) else { continue };
                    if uses(&Cursor::untyped(&users.value(item)?), &Cursor::untyped(object)) {
                        let watch = users.stored().watch(Selection::key(entry.key()), Start::After(revision));
                        return Ok(Some(watch.await?));
                    }
                }
            }
        }
        Ok(None)
    }
}
