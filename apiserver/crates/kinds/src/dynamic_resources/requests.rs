//! The `devices` of a claim or of a template: what is asked for, and under which constraints.

use std::collections::{HashMap, HashSet};

use coracle_schema::{Cursor, Editor, Path, Value};

use super::{identifiers, selection};
use crate::gate::Gate;
use crate::rules::names;
use crate::{Feature, FieldErrors, NamespaceGate};

/// The most requests, constraints or configurations in one claim.
const MAX_ENTRIES: usize = 32;
const MAX_ALTERNATIVES: usize = 8;

/// Edits the parts of the requests that name a class: `exactly`, and each alternative in `firstAvailable`.
fn each_demand(devices: &mut Editor<'_>, change: fn(&mut Editor<'_>)) {
    devices.each("requests", |request| {
        request.with("exactly", change);
        request.each("firstAvailable", change);
    });
}

pub(super) fn set_defaults(devices: &mut Editor<'_>) {
    each_demand(devices, |demand| {
        demand.default("allocationMode", "ExactCount");
        if demand.get("allocationMode").str() == "ExactCount" {
            demand.default("count", 1);
        }
        set_toleration_defaults(demand);
    });
}

pub(super) fn set_toleration_defaults(holder: &mut Editor<'_>) {
    holder.each("tolerations", |toleration| toleration.default("operator", "Equal"));
}

/// The gate for sharing a device's capacity has fields in the requests, and in a claim's status.
const CAPACITY: Gate =
    Gate(Feature::DRAConsumableCapacity, &["requests[].exactly.capacity", "requests[].firstAvailable[].capacity"]);
/// This opens that gate too. The reference never drops it, nor the gated `tolerations`.
const DISTINCT: Gate = Gate(Feature::DRAConsumableCapacity, &["constraints[].distinctAttribute"]);

pub(super) fn shares_capacity(devices: &Cursor<'_>) -> bool {
    CAPACITY.is_used_by(devices) || DISTINCT.is_used_by(devices)
}

pub(super) fn drop_gated_fields(devices: &mut Editor<'_>) {
    CAPACITY.drop_fields(devices);
}

/// Admin access reaches devices that others are using, so the namespace has to opt in.
pub(super) fn admin_gate(holder: &Path) -> NamespaceGate {
    NamespaceGate::new("resource.kubernetes.io/admin-access", holder.child("adminAccess"), "admin access to devices")
}

pub(super) fn gate(devices: &Cursor<'_>) -> Option<NamespaceGate> {
    let index = devices.get("requests").items().position(|request| request.get("exactly.adminAccess").bool())?;
    Some(admin_gate(&Path::from("spec.devices.requests").index(index)))
}

pub(super) fn validate(devices: &Cursor<'_>, errors: &mut FieldErrors) {
    let [requests, constraints, config] = ["requests", "constraints", "config"].map(|field| devices.get(field));
    identifiers::validate_named_list(&requests, MAX_ENTRIES, errors);
    requests.items().for_each(|request| validate_request(&request, errors));

    let known = RequestNames::of(devices);
    errors.max_items(&constraints, MAX_ENTRIES);
    for constraint in constraints.items() {
        known.validate_list(&constraint.get("requests"), errors);
        let attributes = ["matchAttribute", "distinctAttribute"].map(|field| constraint.get(field));
        match attributes.iter().find(|attribute| attribute.exists()) {
            None => errors.required(&attributes[0], ""),
            Some(attribute) => {
                identifiers::validate_attribute(attribute, attribute.str(), errors);
                if !attribute.is_empty() && !attribute.str().contains('/') {
                    errors.invalid(attribute, "must include a domain");
                }
            }
        }
    }
    errors.max_items(&config, MAX_ENTRIES);
    for entry in config.items() {
        known.validate_list(&entry.get("requests"), errors);
        selection::validate_configuration(&entry, errors);
    }
}

fn validate_request(request: &Cursor<'_>, errors: &mut FieldErrors) {
    const UNION: &str = "exactly one of `exactly` or `firstAvailable` is required";
    let (exactly, alternatives) = (request.get("exactly"), request.get("firstAvailable"));
    match (exactly.exists(), !alternatives.is_empty()) {
        (false, false) => errors.required(request, UNION),
        (true, true) => {
            errors.invalid_value(request, Value::Null, format_args!("{UNION}, but multiple fields are set"))
        }
        _ => {}
    }
    identifiers::validate_named_list(&alternatives, MAX_ALTERNATIVES, errors);
    alternatives.items().chain(exactly.present()).for_each(|demand| validate_demand(&demand, errors));
}

fn validate_demand(demand: &Cursor<'_>, errors: &mut FieldErrors) {
    let [class, mode, count] = ["deviceClassName", "allocationMode", "count"].map(|field| demand.get(field));
    if errors.require(&class) {
        errors.check(&class, names::dns_subdomain);
    }
    selection::validate_selectors(&demand.get("selectors"), errors);
    match (mode.str(), count.int()) {
        ("All", 0) | ("ExactCount", 1..) => {}
        ("All", _) => errors.invalid(&count, "must not be specified when allocationMode is 'All'"),
        ("ExactCount", _) => errors.invalid(&count, "must be greater than zero"),
        _ => errors.not_supported(&mode, &["All", "ExactCount"]),
    }
    demand.get("tolerations").items().for_each(|toleration| validate_toleration(&toleration, errors));
}

fn validate_toleration(toleration: &Cursor<'_>, errors: &mut FieldErrors) {
    let [key, operator, value, effect] = ["key", "operator", "value", "effect"].map(|field| toleration.get(field));
    if !key.is_empty() {
        errors.check(&key, names::qualified_name);
    }
    match operator.str() {
        "Equal" => errors.check(&value, names::label_value),
        "Exists" if value.is_empty() => {}
        "Exists" => errors.invalid(&value, "must be empty for operator `Exists`"),
        _ => errors.not_supported(&operator, &["Equal", "Exists"]),
    }
    if !effect.is_empty() {
        errors.one_of(&effect, &["NoExecute", "NoSchedule"]);
    }
}

/// What other parts of a claim may refer to: `request`, or `request/alternative`.
pub(super) struct RequestNames<'a>(HashMap<&'a str, HashSet<&'a str>>);

impl<'a> RequestNames<'a> {
    pub(super) fn of(devices: &Cursor<'a>) -> Self {
        let name = |item: &Cursor<'a>| item.get("name").str();
        let alternatives =
            |request: &Cursor<'a>| request.get("firstAvailable").items().map(|item| name(&item)).collect();
        RequestNames(devices.get("requests").items().map(|request| (name(&request), alternatives(&request))).collect())
    }

    pub(super) fn validate(&self, reference: &Cursor<'_>, errors: &mut FieldErrors) {
        let text = reference.str();
        let well_formed = text.matches('/').count() <= 1;
        if well_formed {
            text.split('/').for_each(|part| errors.check_text(reference, part, names::dns_label));
        }
        let known = match text.split_once('/') {
            Some((request, alternative)) => self.0.get(request).is_some_and(|known| known.contains(alternative)),
            None => self.0.contains_key(text),
        };
        if !well_formed || !known {
            errors.invalid(
                reference,
                "must be the name of a request in the claim or the name of a request and a subrequest separated by '/'",
            );
        }
    }

    pub(super) fn validate_list(&self, references: &Cursor<'_>, errors: &mut FieldErrors) {
        errors.max_items(references, MAX_ENTRIES);
        let mut seen = HashSet::new();
        for reference in references.items() {
            self.validate(&reference, errors);
            if !seen.insert(reference.str()) {
                errors.duplicate(&reference);
            }
        }
    }
}
