//! Carries the ownership of the replica count between an object and its `scale` subresource.

use super::entries::{self, Entry, Owner};
use super::field_set::FieldSet;
use crate::Value;

const SCALE_VERSION: &str = "autoscaling/v1";
const SCALE_REPLICAS: &str = "spec.replicas";

/// Where an `apiVersion` of the parent has its replica count, such as `spec.replicas`. `None` if it cannot be scaled.
pub type ReplicasPaths<'a> = &'a dyn Fn(&str) -> Option<&'a str>;

/// The replica count, if the entry holds it.
fn owned_replicas(entry: &Entry, paths: ReplicasPaths<'_>) -> Option<FieldSet> {
    paths(&entry.api_version).map(FieldSet::of_path).filter(|replicas| entry.fields.contains_all(replicas))
}

/// The `managedFields` to write a `Scale` against: one entry for each owner of the parent's replica count. It is null
/// if there is none. Clients are not shown these.
pub fn scale_entries(parent: &Value, paths: ReplicasPaths<'_>) -> Value {
    let owners = entries::of(parent).into_iter().filter(|(_, entry)| owned_replicas(entry, paths).is_some());
    entries::encode(owners.map(|(owner, entry)| {
        (owner, Entry { api_version: SCALE_VERSION.to_owned(), fields: FieldSet::of_path(SCALE_REPLICAS), ..entry })
    }))
}

/// Gives the parent's replica count the owners that it has in the `managedFields` of a written `Scale`.
///
/// As in kube-apiserver, appliers that are still listed keep their entries, and every other owner gets a new one
/// that holds the count alone and has no time.
pub fn absorb_scale_entries(
    parent: &mut Value,
    parent_api_version: &str,
    paths: ReplicasPaths<'_>,
    scale_entries: &Value,
) {
    let Some(replicas) = paths(parent_api_version).map(FieldSet::of_path) else { return };
    let mut owners = entries::decode(scale_entries).unwrap_or_default();

    let mut entries = entries::of(parent);
    for (owner, entry) in &mut entries {
        if let Some(owned) = owned_replicas(entry, paths).filter(|_| owners.remove(owner).is_none()) {
            entry.fields.subtract(&owned);
        }
    }
    owners.retain(|_, entry| entry.fields.contains_all(&FieldSet::of_path(SCALE_REPLICAS)));
    let added = owners.into_keys().map(|owner: Owner| {
        (owner, Entry { api_version: parent_api_version.to_owned(), time: None, fields: replicas.clone() })
    });
    entries::put_list(parent, entries::encode(added.chain(entries)));
}
