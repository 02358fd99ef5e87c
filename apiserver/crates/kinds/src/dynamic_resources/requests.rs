//! The `devices` of a claim or of a template: what is asked for, and under which constraints.

use std::collections::{HashMap, HashSet};

use coracle_schema::{Cursor, Editor, Path, Value};

use super::{attributes, identifiers, selection, taints};
use crate::gate::{self, Gate};
use crate::rules::{declared, names};
use crate::{Feature, FieldErrors, NamespaceGate, Release};

/// The most requests, constraints or configurations in one claim.
const MAX_ENTRIES: usize = 32;
const MAX_ALTERNATIVES: usize = 8;
const MODES: &[&str] = &["All", "ExactCount"];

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
        taints::set_toleration_defaults(demand);
    });
}

const GATES: &[Gate] = &[
    Gate(Feature::DRAPrioritizedList, &["requests[].firstAvailable"]),
    Gate(Feature::DRADeviceTaints, &["requests[].exactly.tolerations", "requests[].firstAvailable[].tolerations"]),
    Gate(
        Feature::DRADerivedAttributes,
        &["requests[].exactly.derivedAttributes", "requests[].firstAvailable[].derivedAttributes"],
    ),
];
// These two gates have fields in a claim's status too.
pub(super) const ADMIN_ACCESS: Gate = Gate(Feature::DRAAdminAccess, &["requests[].exactly.adminAccess"]);
pub(super) const CAPACITY: Gate = Gate(
    Feature::DRAConsumableCapacity,
    &["requests[].exactly.capacity", "requests[].firstAvailable[].capacity", "constraints[].distinctAttribute"],
);

/// `old` is the stored `devices`, on an update.
pub(super) fn drop_gated_fields(devices: &mut Editor<'_>, old: Option<&Cursor<'_>>, release: Release) {
    gate::apply_all(GATES, devices, old, release);
    gate::apply_all(&[ADMIN_ACCESS, CAPACITY], devices, old, release);
}

/// Admin access reaches devices that others are using, so the namespace has to opt in.
pub(super) fn admin_gate(holder: &Path) -> NamespaceGate {
    NamespaceGate::new("resource.kubernetes.io/admin-access", holder.child("adminAccess"), "admin access to devices")
}

pub(super) fn gate(devices: &Cursor<'_>) -> Option<NamespaceGate> {
    let index = devices.get("requests").items().position(|request| request.get("exactly.adminAccess").bool())?;
    Some(admin_gate(&Path::from("spec.devices.requests").index(index)))
}

/// `are_stored` is for `devices` that an update leaves alone.
pub(super) fn validate(devices: &Cursor<'_>, are_stored: bool, errors: &mut FieldErrors) {
    let [requests, constraints, config] = ["requests", "constraints", "config"].map(|field| devices.get(field));
    for request in identifiers::distinct(&requests, MAX_ENTRIES, "name", errors) {
        validate_request(&request, are_stored, errors);
    }
    let known = RequestNames::of(devices);
    for constraint in identifiers::at_most(&constraints, MAX_ENTRIES, errors) {
        known.validate_list(&constraint.get("requests"), errors);
        validate_constraint(&constraint, errors);
    }
    for entry in identifiers::at_most(&config, MAX_ENTRIES, errors) {
        known.validate_list(&entry.get("requests"), errors);
        selection::validate_configuration(&entry, errors);
    }
}

fn validate_constraint(constraint: &Cursor<'_>, errors: &mut FieldErrors) {
    let given =
        Vec::from_iter(["matchAttribute", "distinctAttribute"].iter().filter_map(|it| constraint.get(it).present()));
    for attribute in given.iter().take(if declared::apply(errors) { 2 } else { 1 }) {
        attributes::validate_reference(attribute, errors);
    }
    if given.is_empty() && errors.release().has(Feature::DRAConsumableCapacity) {
        let rule = r#"exactly one of "matchAttribute" or "distinctAttribute" is required, but multiple fields are set"#;
        errors.required(constraint, rule);
    } else if given.is_empty() {
        errors.required(constraint.get("matchAttribute"), "");
    }
}

fn validate_request(request: &Cursor<'_>, is_stored: bool, errors: &mut FieldErrors) {
    const UNION: &str = "exactly one of `exactly` or `firstAvailable` is required";
    errors.check(&request.get("name"), names::dns_label);
    let (exactly, alternatives) = (request.get("exactly"), request.get("firstAvailable"));
    match (exactly.exists(), alternatives.exists()) {
        (false, false) => errors.required(request, UNION),
        (true, false) => validate_demand(&exactly, is_stored, names::dns_subdomain, errors),
        (false, true) => {
            for alternative in identifiers::distinct(&alternatives, MAX_ALTERNATIVES, "name", errors) {
                errors.check(&alternative.get("name"), names::dns_label);
                validate_demand(&alternative, is_stored, declared::dns_subdomain(errors), errors);
            }
        }
        (true, true) => {
            errors.invalid_value(request, Value::Null, format_args!("{UNION}, but multiple fields are set"));
            if declared::apply(errors) {
                validate_ambiguous(&exactly, &alternatives, errors);
            }
        }
    }
}

/// The rules that the reference holds a request to even if it has both forms.
fn validate_ambiguous(exactly: &Cursor<'_>, alternatives: &Cursor<'_>, errors: &mut FieldErrors) {
    let alternatives = identifiers::distinct(alternatives, MAX_ALTERNATIVES, "name", errors);
    for class in alternatives.iter().map(|alternative| alternative.get("deviceClassName")) {
        if errors.require(&class) {
            errors.check(&class, declared::dns_subdomain(errors));
        }
    }
    for demand in alternatives.iter().chain([exactly]) {
        errors.one_of(&demand.get("allocationMode"), MODES);
        demand.get("tolerations").items().for_each(|it| taints::validate_copied_toleration(&it, errors));
    }
}

fn validate_demand(
    demand: &Cursor<'_>,
    is_stored: bool,
    class_rule: fn(&str) -> Vec<String>,
    errors: &mut FieldErrors,
) {
    let [class, mode, count] = ["deviceClassName", "allocationMode", "count"].map(|field| demand.get(field));
    if errors.require(&class) {
        errors.check(&class, class_rule);
    }
    selection::validate_selectors(&demand.get("selectors"), is_stored, errors);
    match (mode.str(), count.int()) {
        ("All", 0) | ("ExactCount", 1..) => {}
        ("All", _) => errors.invalid(&count, "must not be specified when allocationMode is 'All'"),
        ("ExactCount", _) => errors.invalid(&count, "must be greater than zero"),
        _ => errors.not_supported(&mode, MODES),
    }
    demand.get("tolerations").items().for_each(|toleration| taints::validate_toleration(&toleration, errors));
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
        let mut seen = HashSet::new();
        for reference in identifiers::at_most(references, MAX_ENTRIES, errors) {
            self.validate(&reference, errors);
            if !seen.insert(reference.str()) {
                errors.duplicate(&reference);
            }
        }
    }
}
