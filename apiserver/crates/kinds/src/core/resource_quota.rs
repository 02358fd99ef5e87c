//! ResourceQuota: limits on what the objects of a namespace may add up to.

use std::collections::BTreeSet;

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::rules::resources;
use crate::{Context, FieldErrors, Release, Resource, Strategy};

const POD_RESOURCES: &[&str] =
    &["pods", "cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory"];

/// The scopes that hold or do not hold, and so take no values in a selector.
const FLAG_SCOPES: [&str; 5] =
    ["Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "CrossNamespacePodAffinity"];

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Request", "The use and the quota of everything but limits."),
    Column::string("Limit", "The use and the quota of limits."),
    columns::AGE,
];

pub(super) fn resource() -> Resource {
    let resource = Resource::namespaced("v1", "ResourceQuota", "resourcequotas", Quota);
    Resource { names_on_update: false, returns_deleted: true, ..resource }.short_names(&["quota"]).status(Status)
}

struct Quota;

impl Strategy for Quota {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        ["spec.hard", "status.hard", "status.used"].iter().for_each(|list| resources::round_up(object, list));
    }

    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        object.remove("status");
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("status", old);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let (hard, scopes) = (object.get("spec.hard"), object.get("spec.scopes"));
        validate_list(&hard, errors);
        let named: BTreeSet<&str> = scopes.strings().collect();
        if named.iter().any(|scope| tracked_resources(scope).is_none()) {
            errors.invalid(&scopes, "unsupported scope");
        }
        validate_combination(&named, &hard, &scopes, errors);

        let expressions = object.get("spec.scopeSelector.matchExpressions");
        // Causes leave out the index.
        expressions.items().for_each(|expression| validate_expression(&expression.at(&expressions), errors));
        let selected = expressions.items().map(|expression| expression.get("scopeName").str()).collect();
        validate_combination(&selected, &hard, &expressions, errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate(object, errors);
        let scopes = object.get("spec.scopes");
        if BTreeSet::from_iter(scopes.strings()) != BTreeSet::from_iter(old.get("spec.scopes").strings()) {
            errors.invalid(&scopes, "field is immutable");
        }
    }

    fn reset_fields(&self) -> &[&str] {
        &["status"]
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let used = object.get("status.used");
        let usage = |limits: bool| {
            let quotas = object.get("status.hard").entries().filter(|(name, _)| name.starts_with("limits.") == limits);
            let lines = quotas
                .map(|(name, hard)| format!("{name}: {}/{}", used.key(name).opt_str().unwrap_or("0"), hard.str()));
            lines.collect::<Vec<_>>().join(", ").into()
        };
        vec![columns::name(object), usage(false), usage(true), columns::age(object, now)]
    }
}

struct Status;

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        object.copy("spec", old);
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_list(&object.get("status.hard"), errors);
        validate_list(&object.get("status.used"), errors);
    }

    fn reset_fields(&self) -> &[&str] {
        &["spec"]
    }
}

fn validate_list(list: &Cursor<'_>, errors: &mut FieldErrors) {
    for (name, amount) in list.entries() {
        errors.check_text(&amount, name, resources::quota_name);
        resources::validate_amount(name, &amount, errors);
    }
}

/// The standard resources that a quota in a scope can track, or `None` if there is no such scope.
fn tracked_resources(scope: &str) -> Option<&'static [&'static str]> {
    match scope {
        "BestEffort" => Some(&["pods"]),
        "VolumeAttributesClass" => Some(&["persistentvolumeclaims", "requests.storage"]),
        _ => (scope == "PriorityClass" || FLAG_SCOPES.contains(&scope)).then_some(POD_RESOURCES),
    }
}

/// Checks that the scopes fit the resources and each other.
fn validate_combination(scopes: &BTreeSet<&str>, hard: &Cursor<'_>, blamed: &Cursor<'_>, errors: &mut FieldErrors) {
    let misfits =
        |tracked: &[&str]| hard.keys().any(|name| resources::is_standard_for_quota(name) && !tracked.contains(&name));
    if scopes.iter().filter_map(|scope| tracked_resources(scope)).any(misfits) {
        errors.invalid(blamed, "unsupported scope applied to resource");
    }
    for opposites in [["BestEffort", "NotBestEffort"], ["Terminating", "NotTerminating"]] {
        if opposites.iter().all(|scope| scopes.contains(scope)) {
            errors.invalid(blamed, "conflicting scopes");
        }
    }
}

fn validate_expression(expression: &Cursor<'_>, errors: &mut FieldErrors) {
    let (scope, operator, values) = (expression.get("scopeName"), expression.get("operator"), expression.get("values"));
    if tracked_resources(scope.str()).is_none() {
        errors.invalid(&scope, "unsupported scope");
    }
    if FLAG_SCOPES.contains(&scope.str()) && operator.str() != "Exists" {
        let rule = "must be 'Exists' when scope is any of ResourceQuotaScopeTerminating, \
                    ResourceQuotaScopeNotTerminating, ResourceQuotaScopeBestEffort, ResourceQuotaScopeNotBestEffort \
                    or ResourceQuotaScopeCrossNamespacePodAffinity";
        errors.invalid(&operator, rule);
    }
    match (operator.str(), values.is_empty()) {
        ("In" | "NotIn", true) => {
            errors
                .required(&values, "must be at least one value when `operator` is 'In' or 'NotIn' for scope selector");
        }
        ("Exists" | "DoesNotExist", false) => {
            errors.invalid(&values, "must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector");
        }
        ("In" | "NotIn" | "Exists" | "DoesNotExist", _) => {}
        _ => errors.invalid(&operator, "not a valid selector operator"),
    }
}
