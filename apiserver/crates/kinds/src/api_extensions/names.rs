//! The group and the names of a custom resource.

use coracle_schema::Cursor;

use crate::FieldErrors;
use crate::rules::names;

/// Reports all of a rule's problems as one cause.
pub(super) fn check_joined(field: &Cursor<'_>, rule: fn(&str) -> Vec<String>, errors: &mut FieldErrors) {
    let problems = rule(field.str());
    if !problems.is_empty() {
        errors.invalid(field, problems.join(","));
    }
}

pub(super) fn validate_group(group: &Cursor<'_>, errors: &mut FieldErrors) {
    if errors.require(group) {
        check_joined(group, names::dns_subdomain, errors);
        if names::dns_subdomain(group.str()).is_empty() && !group.str().contains('.') {
            errors.invalid(group, "should be a domain with at least one dot");
        }
    }
}

pub(super) fn validate(names: &Cursor<'_>, errors: &mut FieldErrors) {
    for field in ["plural", "singular", "kind", "listKind"] {
        errors.require(&names.get(field));
    }
    validate_forms(names, errors);
}

/// Checks the names that are set.
pub(super) fn validate_forms(all: &Cursor<'_>, errors: &mut FieldErrors) {
    let set = |fields: [&str; 2]| fields.map(|field| all.get(field)).into_iter().filter(|name| !name.is_empty());
    for name in set(["plural", "singular"]).chain(all.get("shortNames").items()).chain(all.get("categories").items()) {
        check_joined(&name, names::dns_1035_label, errors);
    }
    set(["kind", "listKind"]).for_each(|kind| errors.check(&kind, names::mixed_case_label));
    if !all.get("kind").is_empty() && all.get("kind").str() == all.get("listKind").str() {
        errors.invalid(&all.get("listKind"), "kind and listKind may not be the same");
    }
}
