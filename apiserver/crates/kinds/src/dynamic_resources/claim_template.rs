//! ResourceClaimTemplate: the pattern of a claim that each pod gets for itself.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::{API_VERSION, requests};
use crate::columns::{self, Column};
use crate::rules::metadata;
use crate::{Context, FieldErrors, NamespaceGate, Release, Resource, Strategy};

const DEVICES: &str = "spec.spec.devices";

pub(super) fn resource() -> Resource {
    Resource::namespaced(API_VERSION, "ResourceClaimTemplate", "resourceclaimtemplates", Template)
}

struct Template;

impl Strategy for Template {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.with(DEVICES, requests::set_defaults);
    }

    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        object.with(DEVICES, |devices| requests::drop_gated_fields(devices, None, context.release));
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        object.with(DEVICES, |devices| requests::drop_gated_fields(devices, Some(&old.get(DEVICES)), context.release));
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_spec(object, false, errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        errors.immutable(&object.get("spec"), &old.get("spec"));
        validate_spec(object, object.get(DEVICES).same(&old.get(DEVICES)), errors);
    }

    fn namespace_gate(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>) -> Option<NamespaceGate> {
        requests::gate(&object.get(DEVICES)).filter(|_| old.is_none())
    }

    fn columns(&self) -> &[Column] {
        &[columns::NAME, columns::AGE]
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        vec![columns::name(object), columns::age(object, now)]
    }
}

fn validate_spec(template: &Cursor<'_>, has_stored_devices: bool, errors: &mut FieldErrors) {
    metadata::validate_of_claim_template(&template.get("spec.metadata"), errors);
    requests::validate(&template.get(DEVICES), has_stored_devices, errors);
}
