//! Event in its original form, in which the events of both APIs are stored.

use coracle_schema::{Cursor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::rules::names;
use crate::{FieldErrors, Propagation, Resource, Strategy};

const SELECTABLE_FIELDS: &[&str] = &[
    "involvedObject.apiVersion",
    "involvedObject.fieldPath",
    "involvedObject.kind",
    "involvedObject.name",
    "involvedObject.namespace",
    "involvedObject.resourceVersion",
    "involvedObject.uid",
    "reason",
    "reportingComponent",
    "source",
    "type",
];

const COLUMNS: &[Column] = &[
    Column::string("Last Seen", "The time since the latest occurrence."),
    Column::string("Type", "Normal or Warning."),
    Column::string("Reason", "Why it happened, in one word."),
    Column::string("Object", "The object that the event is about."),
    Column::string("Subobject", "The part of that object.").wide(),
    Column::string("Source", "The component that reports the event, and its instance.").wide(),
    Column::string("Message", "What happened."),
    Column::string("First Seen", "The time since the first occurrence.").wide(),
    Column::string("Count", "The number of occurrences.").wide(),
    columns::NAME.wide(),
];

pub(super) fn resource() -> Resource {
    Resource {
        name_rule: names::path_segment_name,
        metadata_last: true,
        standard_finalizers: false,
        ..served_as("v1", Event)
    }
}

/// The habits that both APIs share.
pub(crate) fn served_as(api_version: &str, strategy: impl Strategy) -> Resource {
    Resource {
        names_on_update: false,
        create_on_update: true,
        propagation: Propagation::Unsupported,
        expires: true,
        ..Resource::namespaced(api_version, "Event", "events", strategy).short_names(&["ev"])
    }
}

pub(crate) struct Event;

impl Strategy for Event {
    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_report(object, "reportingComponent", errors);
    }

    fn selectable_fields(&self) -> &[&str] {
        SELECTABLE_FIELDS
    }

    fn field_value(&self, object: &Cursor<'_>, field: &str) -> String {
        if field == "source" { component(object).to_owned() } else { columns::text(&object.get(field)) }
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let text = |field: &str| object.get(field).str();
        let first = object.get("firstTimestamp").present().unwrap_or_else(|| object.get("eventTime"));
        let (last, count) = match object.get("series").present() {
            Some(series) => (series.get("lastObservedTime"), series.get("count").int()),
            None => {
                let last = object.get("lastTimestamp").present().unwrap_or_else(|| first.clone());
                (last, object.get("count").opt_int().unwrap_or(1))
            }
        };
        let instance = either(object, "source.host", "reportingInstance");
        let kind = text("involvedObject.kind").to_lowercase();
        vec![
            columns::since(&last, now).into(),
            text("type").into(),
            text("reason").into(),
            with_suffix(&kind, "/", text("involvedObject.name")).into(),
            text("involvedObject.fieldPath").into(),
            with_suffix(component(object), ", ", instance).into(),
            text("message").trim().into(),
            columns::since(&first, now).into(),
            count.into(),
            columns::name(object),
        ]
    }
}

fn either<'a>(object: &Cursor<'a>, field: &str, fallback: &str) -> &'a str {
    object.get(if object.get(field).is_empty() { fallback } else { field }).str()
}

fn component<'a>(object: &Cursor<'a>) -> &'a str {
    either(object, "source.component", "reportingComponent")
}

fn with_suffix(text: &str, separator: &str, suffix: &str) -> String {
    if suffix.is_empty() { text.to_owned() } else { format!("{text}{separator}{suffix}") }
}

/// The rules of both APIs. `reporter_field` is the name that the request's API has for `reportingComponent`.
///
/// Old clients set no `eventTime`, and next to nothing is asked of them.
pub(crate) fn validate_report(object: &Cursor<'_>, reporter_field: &str, errors: &mut FieldErrors) {
    let timed = object.get("eventTime").exists();
    let (home, subject) = (object.get("metadata.namespace").str(), object.get("involvedObject.namespace"));
    let fits = match subject.str() {
        "" => home == "default" || (timed && home == "kube-system"),
        namespace => timed || namespace == home,
    };
    if !fits {
        errors.invalid(&subject, "does not match event.namespace");
    }
    if !timed {
        return;
    }
    let reporter = object.get("reportingComponent").at(reporter_field);
    errors.require(&reporter);
    errors.check(&reporter, names::qualified_name);
    for (name, required, max) in
        [("reportingInstance", true, 128), ("action", true, 128), ("reason", true, 128), ("message", false, 1024)]
    {
        let field = object.get(name);
        if required {
            errors.require(&field);
        }
        if field.len() > max {
            errors.invalid_value(&field, "", format_args!("can have at most {max} characters"));
        }
    }
}
