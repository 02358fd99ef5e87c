//! IngressClass: names the controller that serves some Ingresses.

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::reference;
use crate::columns::{self, Column};
use crate::rules::{domain_path, generation, names};
use crate::{Context, FieldErrors, Release, Resource, Strategy};

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Controller", "The controller that serves the class."),
    Column::string("Parameters", "The object that configures the controller."),
    columns::AGE,
];

pub(super) fn resource() -> Resource {
    Resource::cluster(super::V1, "IngressClass", "ingressclasses", IngressClass)
}

struct IngressClass;

impl Strategy for IngressClass {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.with("spec.parameters", |parameters| parameters.default("scope", "Cluster"));
    }

    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        generation::start(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        generation::raise_on_change(object, old, &["spec"]);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let controller = object.get("spec.controller");
        errors.max_length(&controller, 250);
        domain_path::validate(&controller, errors);
        if let Some(parameters) = object.get("spec.parameters").present() {
            validate_parameters(&parameters, errors);
        }
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate(object, errors);
        errors.immutable(&object.get("spec.controller"), &old.get("spec.controller"));
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let parameters = object.get("spec.parameters").present().map(|parameters| {
            let group = parameters.get("apiGroup").opt_str().map(|group| format!(".{group}")).unwrap_or_default();
            format!("{}{group}/{}", parameters.get("kind").str(), parameters.get("name").str())
        });
        vec![
            columns::name(object),
            object.get("spec.controller").str().into(),
            columns::or_none(parameters.unwrap_or_default()).into(),
            columns::age(object, now),
        ]
    }
}

fn validate_parameters(parameters: &Cursor<'_>, errors: &mut FieldErrors) {
    reference::validate_typed(parameters, errors);
    let (scope, namespace) = (parameters.get("scope"), parameters.get("namespace"));
    errors.one_of(&scope, &["Cluster", "Namespace"]);
    match (scope.str(), namespace.exists()) {
        ("Namespace", true) => errors.check(&namespace, names::dns_label),
        ("Namespace", false) => errors.required(&namespace, "`parameters.scope` is set to 'Namespace'"),
        ("Cluster", true) => errors.forbidden(&namespace, "`parameters.scope` is set to 'Cluster'"),
        _ => {}
    }
}
