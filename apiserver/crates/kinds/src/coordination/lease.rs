//! Lease: a lock that its holder has to renew.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::gate::{self, Gate};
use crate::rules::names;
use crate::{Context, Feature, FieldErrors, Resource, Strategy};

const GATES: &[Gate] = &[
    Gate(Feature::CoordinatedLeaderElection, &["spec.strategy"]),
    Gate(Feature::CoordinatedLeaderElection, &["spec.preferredHolder"]),
];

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
    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        gate::apply_all(GATES, object, None, context.release);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        gate::apply_all(GATES, object, Some(old), context.release);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let duration = object.get("spec.leaseDurationSeconds");
        if duration.opt_int().is_some_and(|seconds| seconds <= 0) {
            errors.invalid(&duration, "must be greater than 0");
        }
        errors.non_negative(&object.get("spec.leaseTransitions"));
        validate_election(&object.get("spec"), errors);
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        vec![columns::name(object), object.get("spec.holderIdentity").str().into(), columns::age(object, now)]
    }
}

fn validate_election(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    // The reference's causes name the field twice.
    let (strategy, holder) = (spec.get("strategy").at("spec.strategy.strategy"), spec.get("preferredHolder"));
    match strategy.opt_str() {
        Some(name) if name.contains('/') => errors.check(&strategy, names::qualified_name),
        Some(_) => errors.one_of(&strategy, &["OldestEmulationVersion"]),
        None => {}
    }
    if !holder.is_empty() && strategy.is_empty() {
        errors.forbidden(holder, "may only be specified if `strategy` is defined");
    }
}
