//! Carries the ownership of the replica count between an object and its `scale` subresource.

use serde_json::Value;

use super::entries::{self, Entry, Owner};
use super::field_set::FieldSet;

const SCALE_VERSION: &str = "autoscaling/v1";
const SCALE_REPLICAS: &str = "spec.replicas";

/// The `managedFields` to write a `Scale` against: one entry for each owner of the parent's `replicas_path`, such as
/// `spec.replicas`. It is null if there is none. Clients are not shown these.
pub fn scale_entries(parent: &Value, replicas_path: &str) -> Value {
    let replicas = FieldSet::of_path(replicas_path);
    let owners = entries::of(parent).into_iter().filter(|(_, entry)| entry.fields.contains_all(&replicas));
    entries::encode(owners.map(|(owner, entry)| {
        (owner, Entry { api_version: SCALE_VERSION.to_owned(), fields: FieldSet::of_path(SCALE_REPLICAS), ..entry })
    }))
}

/// Gives the parent's replica count the owners that it has in the `managedFields` of a written `Scale`.
///
/// As in kube-apiserver, appliers that are still listed keep their entries, and every other owner gets a new one
/// that holds the count alone and has no time.
pub fn absorb_scale_entries(parent: &mut Value, parent_api_version: &str, replicas_path: &str, scale_entries: &Value) {
    let replicas = FieldSet::of_path(replicas_path);
    let mut owners = entries::decode(scale_entries.clone()).unwrap_or_default();

    let mut entries = entries::of(parent);
    for (owner, entry) in &mut entries {
        if entry.fields.contains_all(&replicas) && owners.remove(owner).is_none() {
            entry.fields.subtract(&replicas);
        }
    }
    owners.retain(|_, entry| entry.fields.contains_all(&FieldSet::of_path(SCALE_REPLICAS)));
    let added = owners.into_keys().map(|owner: Owner| {
        (owner, Entry { api_version: parent_api_version.to_owned(), time: None, fields: replicas.clone() })
    });
    entries::put_list(parent, entries::encode(added.chain(entries)));
}
