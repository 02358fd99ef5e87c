//! The names of pools and devices, and the lists that hold named things.

use std::collections::HashSet;

use coracle_schema::Cursor;

use crate::FieldErrors;
use crate::rules::{declared, names, storage};

const MAX_POOL_BYTES: usize = 253;

pub(super) fn validate_pool(pool: &Cursor<'_>, errors: &mut FieldErrors) {
    if errors.require(pool) {
        errors.max_length(pool, MAX_POOL_BYTES);
        pool.str().split('/').for_each(|part| errors.check_text(pool, part, names::dns_subdomain));
    }
}

/// Checks a driver's report, which points at a device by `driver`, `pool` and `device`, and perhaps at a share of it.
pub(super) fn validate_device_id(holder: &Cursor<'_>, errors: &mut FieldErrors) {
    storage::validate_driver_name(&holder.get("driver"), errors);
    validate_pool(&holder.get("pool"), errors);
    validate_share(holder, errors);
}

/// The same for a result of an allocation.
pub(super) fn validate_allocated_id(result: &Cursor<'_>, errors: &mut FieldErrors) {
    let pool = result.get("pool");
    declared::validate_driver_name(&result.get("driver"), errors);
    if declared::apply(errors) && !pool.is_empty() {
        errors.max_length(&pool, MAX_POOL_BYTES);
        for (index, part) in pool.str().split('/').enumerate() {
            let (shown, problems) = match part {
                "" => (pool.str(), vec!["must not be empty".to_owned()]),
                _ => (part, declared::in_bytes(names::dns_subdomain(part))),
            };
            problems
                .iter()
                .for_each(|problem| errors.invalid_value(&pool, shown, format_args!("segment {index}: {problem}")));
        }
    } else {
        validate_pool(&pool, errors);
    }
    validate_share(result, errors);
}

fn validate_share(holder: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.check(&holder.get("device"), names::dns_label);
    let is_uuid = |id: &str| {
        id.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f' | '-')) && id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
    };
    if let Some(share) = holder.get("shareID").present().filter(|share| !is_uuid(share.str())) {
        errors.invalid(&share, "must be a lowercase UUID in 8-4-4-4-12 format");
    }
}

pub(super) fn device_id<'a>(holder: &Cursor<'a>) -> [&'a str; 4] {
    ["driver", "pool", "device", "shareID"].map(|field| holder.get(field).str())
}

/// The items of a list. One that is too long is refused as a whole, and none of its items is looked at.
pub(super) fn at_most<'a>(
    list: &Cursor<'a>,
    max: usize,
    errors: &mut FieldErrors,
) -> impl Iterator<Item = Cursor<'a>> + use<'a> {
    errors.max_items(list, max);
    list.items().take(if list.len() > max { 0 } else { max })
}

/// As [`at_most`], for items that must differ in the field `key`.
pub(super) fn distinct<'a>(list: &Cursor<'a>, max: usize, key: &str, errors: &mut FieldErrors) -> Vec<Cursor<'a>> {
    let (items, mut seen) = (Vec::from_iter(at_most(list, max, errors)), HashSet::new());
    for item in items.iter().filter(|item| !seen.insert(item.get(key).str())) {
        declared::duplicate(item, key, errors);
    }
    items
}
