//! RuntimeClass: a container runtime, what it costs, and the nodes that have it.

use std::collections::HashSet;

use coracle_schema::{Cursor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::rules::resources::Requirements;
use crate::rules::{declared, labels, names, node_selector, tolerations};
use crate::{FieldErrors, Release, Resource, Strategy};

const COLUMNS: &[Column] =
    &[columns::NAME, Column::string("Handler", "The runtime's name in the configuration of a node."), columns::AGE];

pub(super) fn resource() -> Resource {
    Resource {
        standard_finalizers: false,
        create_on_update: true,
        unconditional_update: false,
        ..Resource::cluster("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", RuntimeClass)
    }
}

struct RuntimeClass;

impl Strategy for RuntimeClass {
    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_class(object, declared::dns_label(errors), errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_class(object, names::dns_label, errors);
        declared::immutable(&object.get("handler"), &old.get("handler"), errors);
    }

    fn warnings(&self, object: &Cursor<'_>, _: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        let advice = object.get("scheduling.nodeSelector").keys().filter_map(node_selector::label_deprecation);
        advice.map(|advice| format!("scheduling.nodeSelector: {advice}")).collect()
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        vec![columns::name(object), object.get("handler").str().into(), columns::age(object, now)]
    }
}

fn validate_class(object: &Cursor<'_>, handler_rule: fn(&str) -> Vec<String>, errors: &mut FieldErrors) {
    if errors.require(&object.get("handler")) {
        errors.check(&object.get("handler"), handler_rule);
    }
    Requirements::CONTAINER.validate_as_limits(&object.get("overhead.podFixed").at("overhead"), errors);
    labels::validate(&object.get("scheduling.nodeSelector"), errors);

    let list = object.get("scheduling.tolerations");
    tolerations::validate(&list, errors);
    let mut seen = HashSet::new();
    for toleration in list.items() {
        if !seen.insert(["key", "operator", "value", "effect"].map(|field| toleration.get(field).str())) {
            errors.duplicate(&toleration);
        }
    }
}
