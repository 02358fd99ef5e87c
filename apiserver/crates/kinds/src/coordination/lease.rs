//! Lease: a lock that its holder has to renew.

use coracle_schema::{Cursor, Editor};
use jiff::Timestamp;
use serde_json::Value;

use crate::columns::{self, Column};
use crate::{Context, FieldErrors, Resource, Strategy};

const COLUMNS: &[Column] = &[columns::NAME, Column::string("Holder", "Who holds the lease."), columns::AGE];

pub(super) fn resource() -> Resource {
    Resource {
        standard_finalizers: false,
        names_on_update: false,
        create_on_update: true,
        unconditional_update: false,
        ..Resource::namespaced("coordination.k8s.io/v1", "Lease", "leases", Lease)
    }
}

struct Lease;

impl Strategy for Lease {
    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        drop_coordinated_election(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, _: &Cursor<'_>, _: &Context<'_>) {
        drop_coordinated_election(object);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let duration = object.get("spec.leaseDurationSeconds");
        if duration.opt_int().is_some_and(|seconds| seconds <= 0) {
            errors.invalid(&duration, "must be greater than 0");
        }
        errors.non_negative(&object.get("spec.leaseTransitions"));
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        vec![columns::name(object), object.get("spec.holderIdentity").str().into(), columns::age(object, now)]
    }
}

/// The gate `CoordinatedLeaderElection` is off.
fn drop_coordinated_election(object: &mut Editor<'_>) {
    object.remove("spec.strategy");
    object.remove("spec.preferredHolder");
}
