//! Rules that Kubernetes declares on its types. From 1.36 these answer in place of their handwritten twins, in other
//! words, and in a few places they are stricter.

use coracle_schema::{Cursor, Value};

use super::names;
use crate::{CauseType, FieldErrors};

pub(crate) fn apply(errors: &FieldErrors) -> bool {
    errors.release().is_at_least(36)
}

pub(crate) fn immutable(new: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
    if !apply(errors) {
        errors.immutable(new, old);
    } else if !new.same(old) {
        errors.invalid_value(new, Value::Null, "field is immutable");
    }
}

/// Reports an item of a list whose field `key` another item has too.
pub(crate) fn duplicate(item: &Cursor<'_>, key: &str, errors: &mut FieldErrors) {
    errors.duplicate(&if apply(errors) { item.clone() } else { item.get(key).at(item) });
}

/// The problems of a name, with its limit given in bytes.
pub(crate) fn in_bytes(problems: Vec<String>) -> Vec<String> {
    let reword = |problem: String| match problem.strip_prefix("must be no more than ") {
        Some(limit) => format!("must be no more than {}", limit.replace("characters", "bytes")),
        None => problem,
    };
    problems.into_iter().map(reword).collect()
}

pub(crate) fn dns_label(errors: &FieldErrors) -> fn(&str) -> Vec<String> {
    if apply(errors) { |text| in_bytes(names::dns_label(text)) } else { names::dns_label }
}

pub(crate) fn dns_subdomain(errors: &FieldErrors) -> fn(&str) -> Vec<String> {
    if apply(errors) { |text| in_bytes(names::dns_subdomain(text)) } else { names::dns_subdomain }
}

/// The name of a driver of devices or volumes.
pub(crate) fn validate_driver_name(name: &Cursor<'_>, errors: &mut FieldErrors) {
    if !apply(errors) {
        return super::storage::validate_driver_name(name, errors);
    }
    if !errors.require(name) {
        return;
    }
    if name.str().chars().count() > 63 {
        errors.add(CauseType::TooLong, name, None, "may not be more than 63 characters");
    }
    for problem in in_bytes(names::dns_subdomain(&name.str().to_lowercase())) {
        let problem = problem.replace("a lowercase RFC", "an RFC").replace("lower case ", "");
        errors.invalid(name, problem.replace("'example.com'", "'Example.com'"));
    }
}
