//! Event in `events.k8s.io`: other field names for the core Event, and stricter rules. Causes use the core names.

use coracle_schema::{Cursor, Value};
use jiff::Timestamp;

use crate::columns::Column;
use crate::core::event::{Event as CoreEvent, served_as, validate_report};
use crate::{Conversion, FieldErrors, Resource, Strategy};

/// The served and the stored name of each field that has two.
const RENAMED: [(&str, &str); 7] = [
    ("regarding", "involvedObject"),
    ("note", "message"),
    ("reportingController", "reportingComponent"),
    ("deprecatedSource", "source"),
    ("deprecatedFirstTimestamp", "firstTimestamp"),
    ("deprecatedLastTimestamp", "lastTimestamp"),
    ("deprecatedCount", "count"),
];

const REPORTER: &str = "reportingController";

pub(super) fn resource() -> Resource {
    served_as("events.k8s.io/v1", Event).stored_as("v1", Renaming)
}

struct Renaming;

fn rename(mut object: Value, names: [(&str, &str); 7]) -> Value {
    if let Value::Object(fields) = &mut object {
        for (from, to) in names {
            if let Some(value) = fields.remove(from) {
                fields.insert(to.to_owned(), value);
            }
        }
    }
    object
}

impl Conversion for Renaming {
    fn to_stored(&self, served: Value) -> Value {
        rename(served, RENAMED)
    }

    fn to_served(&self, stored: Value) -> Value {
        rename(stored, RENAMED.map(|(served, stored)| (stored, served)))
    }

    fn stored_field<'a>(&self, field: &'a str) -> Option<&'a str> {
        match field {
            "metadata.name" | "metadata.namespace" | "reason" | "type" => Some(field),
            REPORTER => Some("reportingComponent"),
            _ => {
                let part = field.strip_prefix("regarding.")?;
                let mut stored = CoreEvent.selectable_fields().iter().copied();
                stored.find(|name| name.strip_prefix("involvedObject.") == Some(part))
            }
        }
    }
}

struct Event;

impl Strategy for Event {
    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_report(object, REPORTER, errors);
        validate_series(&object.get("series"), errors);
        errors.require(&object.get("eventTime"));
        let kind = object.get("type").str();
        if !matches!(kind, "Normal" | "Warning") {
            errors.invalid_value("type", "", format_args!("has invalid value: {kind}"));
        }
        for field in ["firstTimestamp", "lastTimestamp", "count", "source"] {
            if !object.get(field).is_empty() {
                errors.invalid_value(field, "", "needs to be unset");
            }
        }
    }

    /// Only the series may change. What a client of the core API stored stays acceptable.
    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_report(object, REPORTER, errors);
        if !object.get("series").same(&old.get("series")) {
            validate_series(&object.get("series"), errors);
        }
        for field in [
            "involvedObject",
            "reason",
            "message",
            "source",
            "firstTimestamp",
            "lastTimestamp",
            "count",
            "type",
            "eventTime",
            "action",
            "related",
            "reportingInstance",
        ] {
            errors.immutable(&object.get(field), &old.get(field));
        }
        errors.immutable(&object.get("reportingComponent").at(REPORTER), &old.get("reportingComponent"));
    }

    fn selectable_fields(&self) -> &[&str] {
        CoreEvent.selectable_fields()
    }

    fn field_value(&self, object: &Cursor<'_>, field: &str) -> String {
        CoreEvent.field_value(object, field)
    }

    fn columns(&self) -> &[Column] {
        CoreEvent.columns()
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        CoreEvent.cells(object, now)
    }
}

fn validate_series(series: &Cursor<'_>, errors: &mut FieldErrors) {
    if series.exists() {
        if series.get("count").int() < 2 {
            errors.invalid_value(series.get("count"), "", "should be at least 2");
        }
        errors.require(&series.get("lastObservedTime"));
    }
}
