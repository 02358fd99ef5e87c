//! The attributes and capacities of a device, and the names by which constraints refer to them.

use coracle_schema::Cursor;

use super::capacity;
use crate::FieldErrors;
use crate::rules::{declared, names, storage};

/// The most attributes and capacities that one device has.
pub(super) const MAX_PROPERTIES: usize = 32;
const MAX_DOMAIN_BYTES: usize = 63;
const MAX_ID_BYTES: usize = 32;
const MAX_VALUE_BYTES: usize = 64;
const VALUE_TYPES: [&str; 8] = ["int", "bool", "string", "version", "ints", "bools", "strings", "versions"];

/// `stored` is the device of the same name that an update replaces. Capacities that stay as they are get no new look.
pub(super) fn validate(device: &Cursor<'_>, stored: Option<&Cursor<'_>>, errors: &mut FieldErrors) {
    let (attributes, capacities) = (device.get("attributes"), device.get("capacity"));
    let count = attributes.len() + capacities.len();
    if count > MAX_PROPERTIES {
        let rule = format!("the total number of attributes and capacities must not exceed {MAX_PROPERTIES}");
        errors.invalid_value(device, count, rule);
    }
    for (name, attribute) in attributes.entries() {
        validate_name(&attributes, name, errors);
        validate_value(&attribute.at(attributes.path().key(&abridged(name))), errors);
    }
    if stored.is_some_and(|stored| capacities.same(&stored.get("capacity"))) {
        return;
    }
    for (name, amount) in capacities.entries() {
        validate_name(&capacities, name, errors);
        let amount = amount.at(capacities.path().key(&abridged(name)));
        capacity::validate(&amount, device.get("allowMultipleAllocations").bool(), errors);
    }
}

/// `model`, or `example.com/model`.
fn validate_name(field: &Cursor<'_>, name: &str, errors: &mut FieldErrors) {
    match name.split_once('/') {
        None => validate_id(field, name, errors),
        // The reference has no rule for names with several slashes.
        Some((_, id)) if id.contains('/') => {}
        Some((domain, id)) => {
            match domain {
                "" => errors.invalid_value(field, "", "the domain must not be empty"),
                _ => storage::validate_driver_name(&Cursor::untyped(&domain.into()).at(field), errors),
            }
            match id {
                "" => errors.invalid_value(field, "", "the name must not be empty"),
                _ => validate_id(field, id, errors),
            }
        }
    }
}

/// A constraint spans drivers, so it has to give the domain.
pub(super) fn validate_reference(field: &Cursor<'_>, errors: &mut FieldErrors) {
    match field.str().split_once('/') {
        None => {
            validate_id(field, field.str(), errors);
            errors.invalid(field, "a fully qualified name must be a domain and a name separated by a slash");
        }
        Some((domain, id)) if declared::apply(errors) && !id.contains('/') => {
            if domain.len() > MAX_DOMAIN_BYTES {
                errors.too_long(field, MAX_DOMAIN_BYTES);
            }
            match domain {
                "" => errors.invalid_value(field, "", "prefix must not be empty"),
                _ => declared::in_bytes(names::dns_subdomain(domain))
                    .iter()
                    .for_each(|problem| errors.invalid_value(field, domain, format_args!("prefix: {problem}"))),
            }
            match id {
                "" => errors.invalid_value(field, "", "name must not be empty"),
                _ => validate_id(field, id, errors),
            }
        }
        Some(_) => validate_name(field, field.str(), errors),
    }
}

fn validate_id(field: &Cursor<'_>, id: &str, errors: &mut FieldErrors) {
    if id.len() > MAX_ID_BYTES {
        errors.too_long(field, MAX_ID_BYTES);
    }
    if !names::is_c_identifier(id) {
        let problem = names::pattern_message(
            "a valid C identifier must start with alphabetic character or '_', followed by a string of alphanumeric \
             characters or '_'",
            &["my_name", "MY_NAME", "MyName"],
            "[A-Za-z_][A-Za-z0-9_]*",
        );
        errors.invalid_value(field, id, problem);
    }
}

/// A name that is longer than any valid one loses its middle in the path of a cause.
fn abridged(name: &str) -> String {
    const MAX: usize = MAX_DOMAIN_BYTES + 1 + MAX_ID_BYTES;
    if name.len() <= MAX {
        return name.to_owned();
    }
    let (head, tail) = ((MAX - 3).div_ceil(2), (MAX - 3) / 2);
    format!("{}...{}", &name[..name.floor_char_boundary(head)], &name[name.ceil_char_boundary(name.len() - tail)..])
}

fn validate_value(attribute: &Cursor<'_>, errors: &mut FieldErrors) {
    let version = attribute.get("version");
    if version.opt_str().is_some_and(|text| !is_semantic_version(text)) {
        errors.invalid(&version, "must be a string compatible with semver.org spec 2.0.0");
    }
    errors.max_length(&version, MAX_VALUE_BYTES);
    errors.max_length(&attribute.get("string"), MAX_VALUE_BYTES);
    let choices = || VALUE_TYPES.map(|name| format!("`{name}`")).join(", ");
    match (attribute.len(), declared::apply(errors)) {
        (1, _) => {}
        (0, false) => errors.invalid_value(attribute, "", "exactly one value must be specified"),
        (_, false) => errors.invalid(attribute, "exactly one value must be specified"),
        (0, true) => errors.invalid_value(attribute, "", format_args!("must specify one of: {}", choices())),
        (_, true) => {
            let given = Vec::from_iter(VALUE_TYPES.into_iter().filter(|name| attribute.get(name).exists())).join(", ");
            errors.invalid_value(
                attribute,
                format!("{{{given}}}"),
                format_args!("must specify exactly one of: {}", choices()),
            );
        }
    }
}

/// The specification puts no bound on the three numbers, and the `semver` crate does.
fn is_semantic_version(text: &str) -> bool {
    let (numbers, suffix) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let is_number = |part: &str| {
        part == "0" || (!part.is_empty() && !part.starts_with('0') && part.bytes().all(|byte| byte.is_ascii_digit()))
    };
    numbers.split('.').count() == 3
        && numbers.split('.').all(is_number)
        && semver::Version::parse(&format!("0.0.0{suffix}")).is_ok()
}
