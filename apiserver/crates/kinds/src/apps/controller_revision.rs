//! ControllerRevision: a past state of a StatefulSet or DaemonSet, to roll back to.

use coracle_schema::{Cursor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::{FieldErrors, Resource, Strategy};

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Controller", "The object that this is a revision of."),
    Column::string("Revision", "The number of the revision."),
    columns::AGE,
];

pub(super) fn resource() -> Resource {
    Resource::namespaced("apps/v1", "ControllerRevision", "controllerrevisions", Revision)
}

struct Revision;

impl Strategy for Revision {
    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        errors.non_negative(&object.get("revision"));
        let data = object.get("data");
        if !data.exists() {
            errors.required(&data, "data is mandatory");
        } else if !data.value().is_object() {
            errors.required(&data, "data must be a valid JSON object");
        }
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        errors.non_negative(&object.get("revision"));
        errors.immutable(&object.get("data"), &old.get("data"));
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let controller = object.get("metadata.ownerReferences").items().find(|owner| owner.get("controller").bool());
        let controller = controller.map(|owner| {
            let group = owner.get("apiVersion").str().split_once('/').map(|(group, _)| format!(".{group}"));
            let kind = format!("{}{}", owner.get("kind").str(), group.unwrap_or_default());
            format!("{}/{}", kind.to_lowercase(), owner.get("name").str())
        });
        vec![
            columns::name(object),
            columns::or_none(controller.unwrap_or_default()).into(),
            object.get("revision").int().into(),
            columns::age(object, now),
        ]
    }
}
