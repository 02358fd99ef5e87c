//! ResourceClaim: a wish for devices.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::claim_status::Status;
use super::{API_VERSION, requests, taints};
use crate::columns::{self, Column};
use crate::rules::declared;
use crate::{Context, FieldErrors, NamespaceGate, Release, Resource, Strategy};

const COLUMNS: &[Column] =
    &[columns::NAME, Column::string("State", "Whether the claim has devices, and users."), columns::AGE];

pub(super) fn resource() -> Resource {
    Resource::namespaced(API_VERSION, "ResourceClaim", "resourceclaims", Claim).status(Status)
}

struct Claim;

impl Strategy for Claim {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.with("spec.devices", requests::set_defaults);
        object.each("status.allocation.devices.results", taints::set_toleration_defaults);
    }

    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        object.remove("status");
        object.with("spec.devices", |devices| requests::drop_gated_fields(devices, None, context.release));
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        object.copy("status", old);
        let stored = old.get("spec.devices");
        object.with("spec.devices", |devices| requests::drop_gated_fields(devices, Some(&stored), context.release));
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        requests::validate(&object.get("spec.devices"), false, errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        declared::immutable(&object.get("spec"), &old.get("spec"), errors);
    }

    fn namespace_gate(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>) -> Option<NamespaceGate> {
        requests::gate(&object.get("spec.devices")).filter(|_| old.is_none())
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let marks = [
            ("metadata.deletionTimestamp", "deleted"),
            ("status.allocation", "allocated"),
            ("status.reservedFor", "reserved"),
        ];
        let states: Vec<_> = marks.iter().filter(|mark| !object.get(mark.0).is_empty()).map(|mark| mark.1).collect();
        let state = if states.is_empty() { "pending".to_owned() } else { states.join(",") };
        vec![columns::name(object), state.into(), columns::age(object, now)]
    }
}
