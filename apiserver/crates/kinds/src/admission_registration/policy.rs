//! ValidatingAdmissionPolicy and MutatingAdmissionPolicy: checks on requests and changes to them, written in CEL.

use std::collections::HashSet;

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::expressions::{self, Scope};
use super::{API_VERSION, FAILURE_POLICIES, matching, mutation, reserved_names};
use crate::columns::{self, Column};
use crate::rules::{cel, conditions, generation, json_path, metadata, names};
use crate::{Context, FieldErrors, Release, Resource, Strategy};

const MAX_AUDIT_ANNOTATIONS: usize = 20;
const MAX_VALUE_EXPRESSION_BYTES: usize = 5 * 1024;

const PARAM_KIND: Column = Column::string("ParamKind", "The kind of the policy's parameters.");
const VALIDATING_COLUMNS: &[Column] =
    &[columns::NAME, Column::integer("Validations", "The number of validations."), PARAM_KIND, columns::AGE];
const MUTATING_COLUMNS: &[Column] =
    &[columns::NAME, Column::integer("Mutations", "The number of mutations."), PARAM_KIND, columns::AGE];

pub(super) fn validating() -> Resource {
    let strategy = Policy { mutating: false };
    Resource::cluster(API_VERSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies", strategy).status(Status)
}

pub(super) fn mutating() -> Resource {
    Resource::cluster(API_VERSION, "MutatingAdmissionPolicy", "mutatingadmissionpolicies", Policy { mutating: true })
}

/// A mutating one has no status.
struct Policy {
    mutating: bool,
}

impl Strategy for Policy {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.default("spec.failurePolicy", "Fail");
        object.with("spec.matchConstraints", |matcher| matching::set_defaults(matcher, matching::RESOURCE_RULES));
    }

    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        if !self.mutating {
            object.remove("status");
        }
        generation::start(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        if !self.mutating {
            object.copy("status", old);
        }
        generation::raise_on_change(object, old, &["spec"]);
    }

    fn reset_fields(&self) -> &[&str] {
        if self.mutating { &[] } else { &["status"] }
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate_spec(object, None, errors);
        reserved_names::validate(object, errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate_spec(object, Some(old), errors);
    }

    fn warnings(&self, object: &Cursor<'_>, _: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        reserved_names::warnings(object)
    }

    fn columns(&self) -> &[Column] {
        if self.mutating { MUTATING_COLUMNS } else { VALIDATING_COLUMNS }
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let params = object.get("spec.paramKind").present();
        let params = params.map(|params| format!("{}/{}", params.get("apiVersion").str(), params.get("kind").str()));
        vec![
            columns::name(object),
            object.get(if self.mutating { "spec.mutations" } else { "spec.validations" }).len().into(),
            params.as_deref().unwrap_or("<unset>").into(),
            columns::age(object, now),
        ]
    }
}

impl Policy {
    fn validate_spec(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, errors: &mut FieldErrors) {
        let spec = object.get("spec");
        errors.one_of(&spec.get("failurePolicy"), FAILURE_POLICIES);
        let params = spec.get("paramKind");
        if params.exists() {
            validate_param_kind(&params, errors);
        }
        let matcher = spec.get("matchConstraints");
        if errors.require(&matcher) {
            matching::validate(&matcher, errors);
            errors.require(&matcher.get("resourceRules"));
        }
        if self.mutating {
            mutation::validate_operations(&matcher, errors);
        }
        let mut scope = Scope::new(params.exists(), old);
        expressions::validate_match_conditions(&spec.get("matchConditions"), &scope, errors);

        let variables = spec.get("variables");
        if self.mutating || !variables.is_empty() {
            scope = scope.with_variables();
        }
        variables.items().for_each(|variable| validate_variable(&variable, &mut scope, errors));
        if self.mutating {
            return mutation::validate(&spec, scope, errors);
        }
        let (validations, annotations) = (spec.get("validations"), spec.get("auditAnnotations"));
        if validations.is_empty() && annotations.is_empty() {
            for list in [&validations, &annotations] {
                errors.required(list, "validations or auditAnnotations must contain at least one item");
            }
        }
        validations.items().for_each(|validation| validate_validation(&validation, &scope, errors));
        validate_annotations(&annotations, object.get("metadata.name").str(), &scope, errors);
    }
}

fn validate_param_kind(params: &Cursor<'_>, errors: &mut FieldErrors) {
    let (api_version, kind) = (params.get("apiVersion"), params.get("kind"));
    if errors.require(&api_version) {
        let text = api_version.str();
        let (group, version) = text.split_once('/').unwrap_or(("", text));
        if version.contains('/') {
            errors.invalid(&api_version, format_args!("unexpected GroupVersion string: {text}"));
        } else {
            if !group.is_empty() {
                errors.check_text(&api_version, group, |group| joined("", names::dns_subdomain(group)));
            }
            if version.is_empty() {
                errors.invalid(&api_version, "version must be specified");
            } else {
                errors.check_text(&api_version, version, |version| joined("", names::dns_1035_label(version)));
            }
        }
    }
    if errors.require(&kind) {
        let intro = "may have mixed case, but should otherwise match: ";
        errors.check(&kind, |kind| joined(intro, names::dns_1035_label(&kind.to_lowercase())));
    }
}

/// All problems as one.
fn joined(intro: &str, problems: Vec<String>) -> Vec<String> {
    names::unless(problems.is_empty(), || format!("{intro}{}", problems.join(",")))
}

fn is_blank(field: &Cursor<'_>) -> bool {
    field.str().trim().is_empty()
}

fn validate_variable(variable: &Cursor<'_>, scope: &mut Scope, errors: &mut FieldErrors) {
    let (name, expression) = (variable.get("name"), variable.get("expression"));
    if is_blank(&name) {
        errors.required(&name, "name is not specified");
    } else if !cel::is_identifier(name.str()) {
        errors.invalid(&name, "must be a valid CEL identifier");
    }
    if is_blank(&expression) {
        errors.required(&expression, "expression is not specified");
    } else {
        scope.define(name.str(), &expression, errors);
    }
}

fn validate_validation(validation: &Cursor<'_>, scope: &Scope, errors: &mut FieldErrors) {
    let [expression, message, message_expression, reason] =
        ["expression", "message", "messageExpression", "reason"].map(|field| validation.get(field));
    if is_blank(&expression) {
        errors.required(&expression, "expression is not specified");
    } else {
        scope.validate_result(&expression, expression.str(), "bool", errors);
    }
    for text in [&message_expression, &message].into_iter().filter(|text| !text.is_empty() && is_blank(text)) {
        errors.invalid(text, "must be non-empty if specified");
    }
    if !is_blank(&message_expression) {
        scope.validate_message(&message_expression, errors);
    }
    if message.str().trim().contains(['\n', '\r']) {
        errors.invalid(&message, "must not contain line breaks");
    }
    if reason.exists() {
        errors.one_of(&reason, &["Forbidden", "Invalid", "RequestEntityTooLarge"]);
    }
}

fn validate_annotations(annotations: &Cursor<'_>, policy: &str, scope: &Scope, errors: &mut FieldErrors) {
    if annotations.len() > MAX_AUDIT_ANNOTATIONS {
        errors.invalid(annotations, format_args!("must not have more than {MAX_AUDIT_ANNOTATIONS} auditAnnotations"));
    }
    // The name is copied for each key. One that is too long stays too long when it is cut here.
    let policy = &policy[..policy.ceil_char_boundary(254)];
    let mut seen = HashSet::new();
    for annotation in annotations.items() {
        let (key, value) = (annotation.get("key"), annotation.get("valueExpression"));
        if policy.is_empty() {
            errors.invalid(&key, "requires metadata.name be non-empty");
        } else {
            errors.check_text(&key, &format!("{policy}/{}", key.str()), names::qualified_name);
        }
        match value.str().trim().len() {
            0 => errors.required(&value, "valueExpression is not specified"),
            1..=MAX_VALUE_EXPRESSION_BYTES => scope.validate_annotation(&value, errors),
            _ => errors.required(&value, format_args!("must not exceed {MAX_VALUE_EXPRESSION_BYTES} bytes in length")),
        }
        if !seen.insert(key.str()) {
            errors.duplicate(&key);
        }
    }
}

struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("spec", old);
        metadata::restore_for_status(object, old);
    }

    fn reset_fields(&self) -> &[&str] {
        &["metadata", "spec"]
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        for warning in object.get("status.typeChecking.expressionWarnings").items() {
            errors.require(&warning.get("warning"));
            let reference = warning.get("fieldRef");
            if is_blank(&reference) {
                errors.required(&reference, "");
            } else if let Err(problem) = json_path::check(reference.str().trim()) {
                errors.invalid_value(&reference, reference.str().trim(), format_args!("invalid JSONPath: {problem}"));
            }
        }
        conditions::validate(&object.get("status.conditions"), errors);
    }
}
