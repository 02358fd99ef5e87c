//! CSINode: the storage drivers that run on one node.

use std::collections::{HashMap, HashSet};

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::API_VERSION;
use crate::columns::{self, Column};
use crate::gate::Gate;
use crate::rules::{metadata, names, storage};
use crate::{Context, Feature, FieldErrors, Resource, Strategy};

const MAX_NODE_ID_BYTES: usize = 256;

const COLUMNS: &[Column] = &[columns::NAME, Column::integer("Drivers", "The number of drivers."), columns::AGE];

pub(super) fn resource() -> Resource {
    let resource = Resource::cluster(API_VERSION, "CSINode", "csinodes", Node);
    // Records from Kubernetes 1.34 lack the empty `status`.
    Resource { unconditional_update: false, returns_deleted: true, defaults_on_read: true, ..resource }.status(Status)
}

struct Node;

impl Strategy for Node {
    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        object.remove("status");
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("status", old);
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let mut seen = HashSet::new();
        for driver in object.get("spec.drivers").items() {
            let (name, id) = (driver.get("name"), driver.get("nodeID"));
            storage::validate_driver_name(&name, errors);
            if errors.require(&id) && id.len() > MAX_NODE_ID_BYTES {
                errors.invalid(&id, format_args!("must be {MAX_NODE_ID_BYTES} characters or less"));
            }
            errors.non_negative(&driver.get("allocatable.count"));
            if !seen.insert(name.str()) {
                errors.duplicate(&name);
            }
            validate_topology_keys(&driver, errors);
        }
    }

    /// Drivers come and go, but one that stays may change at most its limit on volumes.
    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate(object, errors);
        let known: HashMap<_, _> = old.get("spec.drivers").items().map(|old| (old.get("name").str(), old)).collect();
        let drivers = object.get("spec.drivers");
        let fixed: &[&str] = match errors.release().has(Feature::MutableCSINodeAllocatableCount) {
            true => &["nodeID", "topologyKeys"],
            false => &["nodeID", "topologyKeys", "allocatable"],
        };
        for driver in drivers.items() {
            let differs = |old: &Cursor<'_>| fixed.iter().any(|field| !driver.get(field).same(&old.get(field)));
            if known.get(driver.get("name").str()).is_some_and(differs) {
                errors.invalid(&driver.at(&drivers), "field is immutable");
            }
        }
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        vec![columns::name(object), object.get("spec.drivers").len().into(), columns::age(object, now)]
    }
}

struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        object.copy("spec", old);
        metadata::restore_for_status(object, old);
        Gate(Feature::CSIVolumeHealth, &["status.storageHealth"]).apply(object, Some(old), context.release);
    }

    fn reset_fields(&self) -> &[&str] {
        &["metadata", "spec"]
    }
}

/// Causes name the driver, not the key.
fn validate_topology_keys(driver: &Cursor<'_>, errors: &mut FieldErrors) {
    let mut seen = HashSet::new();
    for key in driver.get("topologyKeys").items().map(|key| key.at(driver)) {
        errors.require(&key);
        if !seen.insert(key.str()) {
            errors.duplicate(&key);
        }
        errors.check(&key, names::qualified_name);
    }
}
