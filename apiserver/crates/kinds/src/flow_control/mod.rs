//! `flowcontrol.apiserver.k8s.io`: how requests are classified and how much room each class gets.

pub mod defaults;
mod flow_schema;
mod priority_level;

use std::collections::HashSet;

use coracle_schema::{Cursor, Editor, Value};

use crate::{Context, FieldErrors, Resource, Strategy};

const API_VERSION: &str = "flowcontrol.apiserver.k8s.io/v1";

pub(crate) fn resources() -> Vec<Resource> {
    vec![flow_schema::resource().status(Status), priority_level::resource().status(Status)]
}

/// Both kinds have the same status.
struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        let managers = object.remove("metadata.managedFields");
        self.reset_fields().iter().for_each(|field| object.copy(field, old));
        object.set("metadata.managedFields", managers);
    }

    fn reset_fields(&self) -> &[&str] {
        &["metadata", "spec"]
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let mut seen = HashSet::new();
        for kind in object.get("status.conditions").items().map(|condition| condition.get("type")) {
            if !seen.insert(kind.str()) {
                errors.duplicate(&kind);
            }
            errors.require(&kind);
        }
    }
}

/// The objects named `exempt` and `catch-all` keep administrators from being locked out, so they cannot be changed.
fn require_fixed_spec(object: &Cursor<'_>, fixed: &Value, errors: &mut FieldErrors) {
    let spec = object.get("spec");
    if !spec.same(&Cursor::new(fixed, spec.ty())) {
        let name = object.get("metadata.name").str();
        errors.invalid(&spec, format_args!("spec of '{name}' must equal the fixed value"));
    }
}
