//! ReplicationController: the forerunner of ReplicaSet, with a plain map for a selector.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::apps::replica_set;
use crate::columns::{self, Column};
use crate::workload::counters::Counters;
use crate::workload::{self, TEMPLATE, table};
use crate::{Context, FieldErrors, Propagation, Release, Resource, Strategy, Subresource, pod_spec};

const KIND: &str = "ReplicationController";

pub(super) fn resource() -> Resource {
    let resource = Resource::namespaced("v1", KIND, "replicationcontrollers", Controller);
    Resource { propagation: Propagation::Orphan, ..resource }
        .short_names(&["rc"])
        .categories(&["all"])
        .with(Subresource::scale(selector_text))
        .status(Counters { others: &["replicas", "observedGeneration"], ..replica_set::STATUS })
}

fn selector_text(object: &Cursor<'_>) -> String {
    table::label_pairs(&object.get("spec.selector"))
}

struct Controller;

impl Strategy for Controller {
    fn set_defaults(&self, object: &mut Editor<'_>, release: Release) {
        workload::inherit_labels(object);
        if object.get("spec.selector").is_empty() {
            object.set("spec.selector", object.get("spec.template.metadata.labels").value().clone());
        }
        object.default("spec.replicas", 1);
        object.with(TEMPLATE, |template| pod_spec::set_template_defaults(template, release));
    }

    fn prepare_create(&self, object: &mut Editor<'_>, context: &Context<'_>) {
        workload::prepare_create(object, TEMPLATE, context.release);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, context: &Context<'_>) {
        workload::prepare_update(object, old, TEMPLATE, context.release);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let spec = object.get("spec");
        let (selector, template) = (spec.get("selector"), spec.get("template"));
        errors.non_negative(&spec.get("minReadySeconds"));
        errors.require(&selector);
        errors.non_negative(&spec.get("replicas"));
        if !template.exists() {
            return errors.required(&template, "");
        }
        let labels = template.get("metadata.labels");
        if selector.entries().any(|(key, value)| labels.key(key).value() != value.value()) {
            workload::report_unselected(&spec, errors);
        }
        workload::validate_lasting_template(&template, KIND, errors);
    }

    fn warnings(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        // On an update, the reference's advice is about the template that is replaced.
        workload::warnings(old.unwrap_or(object), old.map(|_| object), TEMPLATE)
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn selectable_fields(&self) -> &[&str] {
        &["status.replicas"]
    }

    fn columns(&self) -> &[Column] {
        table::REPLICA_COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        table::replica_cells(object, now, columns::or_none(selector_text(object)).into())
    }
}
