//! ValidatingAdmissionPolicyBinding and MutatingAdmissionPolicyBinding: they put a policy into force, with its parameters.

use std::collections::HashSet;

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::{API_VERSION, matching, mutation, reserved_names};
use crate::columns::{self, Column};
use crate::rules::{generation, labels, names};
use crate::{Context, FieldErrors, Release, Resource, Strategy};

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("PolicyName", "The policy that is bound."),
    Column::string("ParamRef", "The objects that hold the policy's parameters."),
    columns::AGE,
];

pub(super) fn validating() -> Resource {
    let strategy = Binding { mutating: false };
    Resource::cluster(API_VERSION, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", strategy)
}

pub(super) fn mutating() -> Resource {
    let strategy = Binding { mutating: true };
    Resource::cluster(API_VERSION, "MutatingAdmissionPolicyBinding", "mutatingadmissionpolicybindings", strategy)
}

struct Binding {
    mutating: bool,
}

impl Strategy for Binding {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.with("spec.matchResources", |matcher| matching::set_defaults(matcher, matching::RESOURCE_RULES));
    }

    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        generation::start(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        generation::raise_on_change(object, old, &["spec"]);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate_update(object, object, errors);
        reserved_names::validate(object, errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, _: &Cursor<'_>, errors: &mut FieldErrors) {
        let policy = object.get("spec.policyName");
        if errors.require(&policy) {
            errors.check(&policy, names::dns_subdomain);
        }
        if let Some(params) = object.get("spec.paramRef").present() {
            validate_params(&params, errors);
        }
        if let Some(matcher) = object.get("spec.matchResources").present() {
            matching::validate(&matcher, errors);
        }
        if self.mutating {
            mutation::validate_operations(&object.get("spec.matchResources"), errors);
        } else {
            validate_actions(&object.get("spec.validationActions"), errors);
        }
    }

    fn warnings(&self, object: &Cursor<'_>, _: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        reserved_names::warnings(object)
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let params = object.get("spec.paramRef");
        let shown = match (params.get("namespace").str(), params.get("name").str()) {
            (_, "") => params.get("selector").present().map_or("<unset>".to_owned(), |found| selector_cell(&found)),
            ("", name) => format!("*/{name}"),
            (namespace, name) => format!("{namespace}/{name}"),
        };
        vec![columns::name(object), object.get("spec.policyName").str().into(), shown.into(), columns::age(object, now)]
    }
}

/// The reference shows the selector as Go prints the struct.
fn selector_cell(selector: &Cursor<'_>) -> String {
    let labels: String =
        selector.get("matchLabels").entries().map(|(key, value)| format!("{key}: {},", value.str())).collect();
    let requirements = selector.get("matchExpressions").items().map(|requirement| {
        let [key, operator] = ["key", "operator"].map(|field| requirement.get(field).str());
        let values = requirement.get("values").strings().collect::<Vec<_>>().join(" ");
        format!("LabelSelectorRequirement{{Key:{key},Operator:{operator},Values:[{values}],}},")
    });
    format!(
        "&LabelSelector{{MatchLabels:map[string]string{{{labels}}},MatchExpressions:[]LabelSelectorRequirement{{{}}},}}",
        requirements.collect::<String>()
    )
}

fn validate_params(params: &Cursor<'_>, errors: &mut FieldErrors) {
    let (name, selector) = (params.get("name"), params.get("selector"));
    errors.check(&name, |name| names::path_segment_name(name, false));
    labels::validate_selector(&selector, errors);
    match (!name.is_empty(), selector.exists()) {
        (true, true) => {
            [name, selector]
                .iter()
                .for_each(|field| errors.forbidden(field, "name and selector are mutually exclusive"));
        }
        (false, false) => errors.required(params, "one of name or selector must be specified"),
        _ => {}
    }
    let action = params.get("parameterNotFoundAction");
    if errors.require(&action) {
        errors.one_of(&action, &["Deny", "Allow"]);
    }
}

fn validate_actions(actions: &Cursor<'_>, errors: &mut FieldErrors) {
    let mut seen = HashSet::new();
    for action in actions.items() {
        errors.one_of(&action, &["Audit", "Deny", "Warn"]);
        if !seen.insert(action.str()) {
            errors.duplicate(&action);
        }
    }
    if seen.contains("Deny") && seen.contains("Warn") {
        errors.invalid(
            actions,
            "must not contain both Deny and Warn (repeating the same validation failure information in the API \
             response and headers serves no purpose)",
        );
    }
    let detail = if errors.release().is_at_least(36) { "" } else { "at least one validation action is required" };
    errors.require_with(actions, detail);
}
