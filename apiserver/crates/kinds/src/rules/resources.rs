//! Resource names and their quantities: `cpu`, `hugepages-2Mi`, `example.com/gpu`.
//!
//! The name rules suit [`FieldErrors::check_text`].

use coracle_schema::{Cursor, Editor, Quantity};

use super::names::{self, unless};
use crate::FieldErrors;
use crate::ratchet::Ratchet;

const COMPUTE: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];
const COUNTED: [&str; 9] = [
    "pods",
    "resourcequotas",
    "services",
    "replicationcontrollers",
    "secrets",
    "configmaps",
    "persistentvolumeclaims",
    "services.nodeports",
    "services.loadbalancers",
];

pub(crate) fn is_huge_pages(name: &str) -> bool {
    name.starts_with("hugepages-")
}

/// Whether Kubernetes itself defines the resource.
pub(crate) fn is_native(name: &str) -> bool {
    !name.contains('/') || name.contains("kubernetes.io/")
}

/// Whether a third party defines the resource. Its name must leave room for the prefix that quotas give it.
pub fn is_extended(name: &str) -> bool {
    !is_native(name) && !name.starts_with("requests.") && names::qualified_name(&format!("requests.{name}")).is_empty()
}

/// Whether a request may be below its limit.
pub(crate) fn allows_overcommit(name: &str) -> bool {
    is_native(name) && !is_huge_pages(name)
}

pub(crate) fn is_standard_for_containers(name: &str) -> bool {
    COMPUTE.contains(&name) || is_huge_pages(name)
}

pub(crate) fn is_standard_for_quota(name: &str) -> bool {
    let requested = name.strip_prefix("requests.");
    is_standard_for_containers(requested.unwrap_or(name))
        || requested == Some("storage")
        || name.strip_prefix("limits.").is_some_and(|name| COMPUTE.contains(&name))
        || COUNTED.contains(&name)
}

/// Any resource.
pub(crate) fn name(text: &str) -> Vec<String> {
    let problems = if COMPUTE.contains(&text) { Vec::new() } else { names::qualified_name(text) };
    if !problems.is_empty() {
        return problems;
    }
    let known = text.contains('/') || text == "storage" || is_standard_for_quota(text);
    unless(known, || "must be a standard resource type or fully qualified".to_owned())
}

pub(crate) fn container_name(text: &str) -> Vec<String> {
    let more = if text.contains('/') {
        unless(is_native(text) || is_extended(text), || "doesn't follow extended resource name standard".to_owned())
    } else {
        unless(is_standard_for_containers(text), || "must be a standard resource for containers".to_owned())
    };
    let mut problems = name(text);
    problems.extend(more);
    problems
}

pub(crate) fn quota_name(text: &str) -> Vec<String> {
    let known = text.contains('/') || is_standard_for_quota(text);
    [name(text), unless(known, || "must be a standard resource for quota".to_owned())].concat()
}

/// The amount in a field, which is zero if the field is absent.
pub(crate) fn amount(field: &Cursor<'_>) -> Quantity {
    field.quantity().unwrap_or_default()
}

pub(crate) fn is_whole(amount: &Quantity) -> bool {
    // An amount too large to count in thousandths passes as whole.
    matches!(amount.milli_value(), i64::MIN | i64::MAX) || amount.milli_value() % 1000 == 0
}

pub(crate) fn validate_non_negative(field: &Cursor<'_>, errors: &mut FieldErrors) {
    if amount(field).is_negative() {
        errors.invalid(field, "must be greater than or equal to 0");
    }
}

pub(crate) fn validate_positive(field: &Cursor<'_>, errors: &mut FieldErrors) {
    if !amount(field).is_positive() {
        errors.invalid(field, "must be greater than zero");
    }
}

/// The amount of the resource `name`: not negative, and whole if the resource is counted.
pub(crate) fn validate_amount(name: &str, field: &Cursor<'_>, errors: &mut FieldErrors) {
    validate_non_negative(field, errors);
    if (COUNTED.contains(&name) || is_extended(name)) && !is_whole(&amount(field)) {
        errors.invalid(field, "must be an integer");
    }
}

/// The warning for a size that is not a whole number of bytes.
pub(crate) fn fractional_bytes(size: &Cursor<'_>) -> Option<String> {
    let warning = || format!("{}: fractional byte value {:?} is invalid, must be an integer", size.path(), size.str());
    (size.exists() && !is_whole(&amount(size))).then(warning)
}

fn is_partial_page(name: &str, field: &Cursor<'_>) -> bool {
    let Some(size) = name.strip_prefix("hugepages-") else { return false };
    let size = size.parse::<Quantity>().ok().filter(|size| size.is_positive() && is_whole(size));
    // An amount that is too large to count passes.
    let bytes = Some(amount(field).value()).filter(|&bytes| bytes < i64::MAX).unwrap_or(0);
    size.and_then(|size| bytes.checked_rem(size.value())) != Some(0)
}

/// The default of every resource list: amounts are rounded up to thousandths.
pub(crate) fn round_up(object: &mut Editor<'_>, list: &str) {
    // Nothing finer than a thousandth can be written without one of these.
    let may_be_finer = |field: &Cursor<'_>| {
        field.opt_str().is_none_or(|text| text.bytes().any(|it| matches!(it, b'n' | b'u' | b'.' | b'-')))
    };
    if !object.get(list).entries().any(|(_, field)| may_be_finer(&field)) {
        return;
    }
    object.each(list, |field| {
        if let Some(exact) = Some(field.view()).filter(may_be_finer).and_then(|field| field.quantity()) {
            *field.value_mut() = exact.round_up_to_milli().to_string().into();
        }
    });
}

/// How [`Self::validate`] judges limits and requests.
#[derive(Clone, Copy)]
pub(crate) struct Requirements {
    pub name_rule: fn(name: &str, field: &Cursor<'_>, errors: &mut FieldErrors),
}

impl Requirements {
    pub(crate) const CONTAINER: Requirements =
        Requirements { name_rule: |name, field, errors| errors.check_text(field, name, container_name) };

    /// Checks a bare list, such as a pod's overhead. Causes name it as if it had a field `limits`.
    pub(crate) fn validate_as_limits(self, list: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate_list(&list.at(list.path().child("limits")), errors);
        validate_page_company(list, list.keys(), errors);
    }

    /// Checks the `limits` and `requests` of a ResourceRequirements.
    pub(crate) fn validate(self, resources: &Cursor<'_>, errors: &mut FieldErrors) {
        let (limits, requests) = (resources.get("limits"), resources.get("requests"));
        self.validate_list(&limits, errors);
        self.validate_list(&requests, errors);
        for (name, request) in requests.entries() {
            let request = request.at(&requests);
            match (limits.key(name).quantity(), allows_overcommit(name)) {
                (None, false) => errors.required(&limits, "Limit must be set for non overcommitable resources"),
                (Some(limit), false) if amount(&request) != limit => {
                    errors.invalid(&request, format_args!("must be equal to {name} limit of {limit}"));
                }
                (Some(limit), true) if amount(&request) > limit => {
                    errors.invalid(&request, format_args!("must be less than or equal to {name} limit of {limit}"));
                }
                _ => {}
            }
        }
        validate_page_company(resources, limits.keys().chain(requests.keys()), errors);
    }

    fn validate_list(self, list: &Cursor<'_>, errors: &mut FieldErrors) {
        for (name, field) in list.entries() {
            (self.name_rule)(name, &field, errors);
            validate_amount(name, &field, errors);
            if is_partial_page(name, &field) {
                errors.ratchet(Ratchet::HugePageMultiple, |errors| {
                    errors.invalid(&field, format_args!("{} is not positive integer multiple of {name}", field.str()));
                });
            }
        }
    }
}

fn validate_page_company<'a>(at: &Cursor<'_>, names: impl Iterator<Item = &'a str>, errors: &mut FieldErrors) {
    let (has_pages, has_company) = names.fold((false, false), |(pages, company), name| {
        (pages || is_huge_pages(name), company || matches!(name, "cpu" | "memory"))
    });
    if has_pages && !has_company {
        errors.forbidden(at, "HugePages require cpu or memory");
    }
}
