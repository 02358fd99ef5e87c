//! StorageVersionMigration: asks the controller manager to store the objects of one resource in its present version.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::rules::{conditions, metadata, names};
use crate::{Context, Feature, FieldErrors, Resource, Strategy};

const COLUMNS: &[Column] = &[
    columns::NAME.format(""),
    Column::string("Resource", "The resource whose objects are written again."),
    Column::string("Status", "How far the migration has come."),
];

pub(super) fn resource() -> Resource {
    let resource = Resource::cluster(
        "storagemigration.k8s.io/v1",
        "StorageVersionMigration",
        "storageversionmigrations",
        Migration,
    );
    Resource { unconditional_update: false, ..resource }.status(Status).behind(Feature::StorageVersionMigrator)
}

struct Migration;

impl Strategy for Migration {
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
        let (group, resource) = (object.get("spec.resource.group"), object.get("spec.resource.resource"));
        if errors.require_with(&resource, "resource is required to be set") {
            errors.check(&resource, names::dns_1035_label);
        }
        if !group.is_empty() {
            errors.check(&group, names::dns_subdomain);
        }
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate(object, errors);
        errors.immutable(&object.get("spec"), &old.get("spec"));
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, _: Timestamp) -> Vec<Value> {
        let resource = match ["spec.resource.resource", "spec.resource.group"].map(|field| object.get(field).str()) {
            [resource, ""] => resource.to_owned(),
            [resource, group] => format!("{resource}.{group}"),
        };
        let holds = |kind: &&str| conditions::is_true(&object.get("status.conditions"), kind);
        let status = ["Succeeded", "Failed", "Running"].into_iter().find(holds).unwrap_or("Unknown");
        vec![columns::name(object), resource.into(), status.into()]
    }
}

struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("spec", old);
        metadata::restore_for_status(object, old);
    }

    fn reset_fields(&self) -> &[&str] {
        &["metadata", "spec"]
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        let [revision, earlier] = [object, old].map(|migration| migration.get("status.resourceVersion"));
        if revision.str().starts_with('0') || !revision.str().bytes().all(|byte| byte.is_ascii_digit()) {
            errors.invalid(&revision, format_args!("resource version is not well formed: {}", revision.str()));
        }
        if !earlier.is_empty() {
            errors.immutable(&revision, &earlier);
        }

        let [now, before] = [object, old].map(|migration| migration.get("status.conditions"));
        conditions::validate(&now, errors);
        if conditions::is_true(&now, "Succeeded") && conditions::is_true(&now, "Failed") {
            errors.invalid(&now, "Both success and failed conditions cannot be true at the same time");
        }
        for (kind, noun) in [("Succeeded", "Success"), ("Failed", "Failed")] {
            if conditions::is_true(&before, kind) && !conditions::is_true(&now, kind) {
                errors.invalid(&now, format_args!("{noun} condition cannot be set to false once it is true"));
            }
        }
    }
}
