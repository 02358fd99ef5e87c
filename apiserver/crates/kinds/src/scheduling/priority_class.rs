//! PriorityClass: a name for a pod priority.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::rules::generation;
use crate::{Context, FieldErrors, Release, Resource, Strategy};

const MAX_USER_PRIORITY: i64 = 1_000_000_000;

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::integer("Value", "The priority of pods in this class."),
    Column::new("Global-Default", "boolean", "Whether pods that name no class get this one."),
    columns::AGE,
    Column::string("PreemptionPolicy", "Whether pods in this class may displace others."),
];

pub(super) fn resource() -> Resource {
    let resource = Resource::cluster("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", PriorityClass);
    Resource { names_on_update: false, ..resource }.short_names(&["pc"])
}

/// The fixed value of a class that every cluster has.
fn system_priority(name: &str) -> Option<i64> {
    match name {
        "system-cluster-critical" => Some(2_000_000_000),
        "system-node-critical" => Some(2_000_001_000),
        _ => None,
    }
}

struct PriorityClass;

impl Strategy for PriorityClass {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.default("preemptionPolicy", "PreemptLowerPriority");
    }

    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        generation::start(object);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let (name, value) = (object.get("metadata.name"), object.get("value"));
        if name.str().starts_with("system-") {
            if let Some(problem) = system_class_problem(name.str(), object) {
                let rule = "priority class names with 'system-' prefix are reserved for system use only";
                errors.forbidden(name, format_args!("{rule}. error: {problem}"));
            }
        } else if value.int() > MAX_USER_PRIORITY {
            errors.forbidden(
                value,
                format_args!("maximum allowed value of a user defined priority is {MAX_USER_PRIORITY}"),
            );
        }
        let policy = object.get("preemptionPolicy");
        if errors.require(&policy) {
            errors.one_of(&policy, &["PreemptLowerPriority", "Never"]);
        }
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        // Pods hold copies of both fields.
        if object.get("value").int() != old.get("value").int() {
            errors.forbidden("value", "may not be changed in an update.");
        }
        errors.immutable(&object.get("preemptionPolicy"), &old.get("preemptionPolicy"));
    }

    fn forbid_deletion(&self, object: &Cursor<'_>) -> Option<String> {
        system_priority(object.get("metadata.name").str())
            .map(|_| "this is a system priority class and cannot be deleted".to_owned())
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        vec![
            columns::name(object),
            object.get("value").int().into(),
            object.get("globalDefault").bool().into(),
            columns::age(object, now),
            object.get("preemptionPolicy").str().into(),
        ]
    }
}

fn system_class_problem(name: &str, object: &Cursor<'_>) -> Option<String> {
    match system_priority(name) {
        None => Some(format!("{name} is not a known system priority class")),
        Some(value) if value != object.get("value").int() => {
            Some(format!("value of {name} PriorityClass must be {value}"))
        }
        Some(_) if object.get("globalDefault").bool() => {
            Some(format!("globalDefault of {name} PriorityClass must be false"))
        }
        Some(_) => None,
    }
}
