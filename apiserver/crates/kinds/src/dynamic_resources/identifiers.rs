//! The names of drivers, pools, devices and attributes.

use std::collections::HashSet;

use coracle_schema::Cursor;

use crate::FieldErrors;
use crate::rules::names;

pub(super) const MAX_DOMAIN_BYTES: usize = 63;
pub(super) const MAX_ID_BYTES: usize = 32;

/// `name` is the field's text, or a part of it.
pub(super) fn validate_driver(field: &Cursor<'_>, name: &str, errors: &mut FieldErrors) {
    if name.is_empty() {
        errors.required(field, "");
    } else if name.len() > MAX_DOMAIN_BYTES {
        errors.too_long(field, MAX_DOMAIN_BYTES);
    }
    errors.check_text(field, name, |name| names::dns_subdomain(&name.to_lowercase()));
}

pub(super) fn validate_pool(pool: &Cursor<'_>, errors: &mut FieldErrors) {
    if errors.require(pool) {
        errors.max_length(pool, 253);
        pool.str().split('/').for_each(|part| errors.check_text(pool, part, names::dns_subdomain));
    }
}

/// Checks a struct that points at a device by `driver`, `pool` and `device`, and perhaps at a share of it.
pub(super) fn validate_device_id(holder: &Cursor<'_>, errors: &mut FieldErrors) {
    let driver = holder.get("driver");
    validate_driver(&driver, driver.str(), errors);
    validate_pool(&holder.get("pool"), errors);
    errors.check(&holder.get("device"), names::dns_label);
    if let Some(share) = holder.get("shareID").present() {
        errors.check(&share, share_id_problems);
    }
}

fn share_id_problems(id: &str) -> Vec<String> {
    let lower_hex = id.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f' | '-'));
    names::unless(lower_hex && id.split('-').map(str::len).eq([8, 4, 4, 4, 12]), || {
        "uid must be in RFC 4122 normalized form, `xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx` with lowercase hexadecimal \
         characters"
            .to_owned()
    })
}

pub(super) fn device_id<'a>(holder: &Cursor<'a>) -> [&'a str; 4] {
    ["driver", "pool", "device", "shareID"].map(|field| holder.get(field).str())
}

/// Checks the length of a list, and that each item's `name` is a DNS label that no other has.
pub(super) fn validate_named_list(list: &Cursor<'_>, max: usize, errors: &mut FieldErrors) {
    errors.max_items(list, max);
    let mut seen = HashSet::new();
    for name in list.items().map(|item| item.get("name")) {
        errors.check(&name, names::dns_label);
        if !seen.insert(name.str()) {
            errors.duplicate(&name);
        }
    }
}

/// The name of an attribute or a capacity: `model`, or `example.com/model`.
pub(super) fn validate_attribute(field: &Cursor<'_>, name: &str, errors: &mut FieldErrors) {
    match name.split_once('/') {
        None if name.is_empty() => errors.required(field, "name required"),
        None => validate_id(field, name, errors),
        // The reference has no rule for names with several slashes.
        Some((_, id)) if id.contains('/') => {}
        Some((domain, id)) => {
            match domain {
                "" => errors.required(field, "the domain must not be empty"),
                _ => validate_driver(field, domain, errors),
            }
            match id {
                "" => errors.required(field, "the name must not be empty"),
                _ => validate_id(field, id, errors),
            }
        }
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

/// A name that is longer than any valid one, which has `max` bytes, loses its middle in the path of a cause.
pub(super) fn abridged(name: &str, max: usize) -> String {
    if name.len() <= max {
        return name.to_owned();
    }
    let (head, tail) = ((max - 3).div_ceil(2), (max - 3) / 2);
    format!("{}...{}", &name[..name.floor_char_boundary(head)], &name[name.ceil_char_boundary(name.len() - tail)..])
}
