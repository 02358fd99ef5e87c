//! Namespace: a scope for names, which stays until its finalizers have emptied it.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::rules::{metadata, names};
use crate::{Context, FieldErrors, Release, Resource, Strategy, Subresource, Verb};

/// The finalizer that stands for deleting the namespace's content.
const CONTENT_FINALIZER: &str = "kubernetes";

const COLUMNS: &[Column] =
    &[columns::NAME, Column::string("Status", "Active, or Terminating once deleted."), columns::AGE];

pub(super) fn resource() -> Resource {
    let resource = Resource {
        verbs: vec![Verb::Create, Verb::Delete, Verb::Get, Verb::List, Verb::Patch, Verb::Update, Verb::Watch],
        name_rule: names::label_name,
        returns_deleted: true,
        ..Resource::cluster("v1", "Namespace", "namespaces", Namespace)
    };
    resource.short_names(&["ns"]).with(Subresource::part("finalize", Finalize).verbs(&[Verb::Update])).status(Status)
}

struct Namespace;

impl Strategy for Namespace {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        // Selectors can only match labels, and policies need to pick a namespace by name.
        let name = object.get("metadata.name").str().to_owned();
        if !name.is_empty() {
            object.insert("metadata.labels", "kubernetes.io/metadata.name", name);
        }
        object.default("status.phase", "Active");
    }

    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        object.remove("status");
        object.set("status.phase", "Active");
        if !object.get("spec.finalizers").strings().any(|name| name == CONTENT_FINALIZER) {
            object.push("spec.finalizers", CONTENT_FINALIZER);
        }
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("spec", old);
        object.copy("status", old);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let finalizers = object.get("spec.finalizers");
        finalizers.items().for_each(|finalizer| validate_finalizer(&finalizer.at(&finalizers), errors));
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn holds_deletion(&self, object: &Cursor<'_>) -> bool {
        !object.get("spec.finalizers").is_empty()
    }

    fn mark_deleting(&self, object: &mut Editor<'_>) {
        object.set("status.phase", "Terminating");
    }

    fn selectable_fields(&self) -> &[&str] {
        &["status.phase"]
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        vec![columns::name(object), object.get("status.phase").str().into(), columns::age(object, now)]
    }
}

struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("spec", old);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let deleted = object.get("metadata.deletionTimestamp").exists();
        let (expected, state) = if deleted { ("Terminating", "not empty") } else { ("Active", "empty") };
        let phase = object.get("status.phase").at("status.Phase");
        if phase.str() != expected {
            errors.invalid(&phase, format_args!("may only be '{expected}' if `deletionTimestamp` is {state}"));
        }
    }

    fn reset_fields(&self) -> &[&str] {
        &["spec"]
    }
}

struct Finalize;

impl Strategy for Finalize {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("status", old);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        object.get("spec.finalizers").items().for_each(|finalizer| validate_finalizer(&finalizer, errors));
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }
}

fn validate_finalizer(finalizer: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.check(finalizer, names::qualified_name);
    metadata::validate_finalizer_domain(finalizer, errors);
}
