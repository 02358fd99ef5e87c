//! ConfigMap: named settings that their owner can freeze.

use coracle_schema::{Cursor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::rules::names;
use crate::{FieldErrors, Resource, Strategy};

/// The most that the values of a ConfigMap or Secret may add up to.
pub(super) const MAX_BYTES: usize = 1024 * 1024;

const COLUMNS: &[Column] = &[columns::NAME, Column::string("Data", "The number of keys."), columns::AGE];

pub(super) fn resource() -> Resource {
    Resource::namespaced("v1", "ConfigMap", "configmaps", ConfigMap).short_names(&["cm"])
}

struct ConfigMap;

impl Strategy for ConfigMap {
    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        let binary = object.get("binaryData");
        let mut bytes = 0;
        for (key, value) in object.get("data").entries() {
            errors.check_text(&value, key, names::config_key);
            if binary.key(key).exists() {
                errors.invalid_value(&value, key, "duplicate of key present in binaryData");
            }
            bytes += value.len();
        }
        for (key, value) in binary.entries() {
            errors.check_text(&value, key, names::config_key);
            bytes += value.byte_count();
        }
        if bytes > MAX_BYTES {
            errors.too_long("[]", MAX_BYTES);
        }
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        validate_frozen(object, old, &["immutable", "data", "binaryData"], errors);
        self.validate(object, errors);
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let keys = object.get("data").len() + object.get("binaryData").len();
        vec![columns::name(object), keys.into(), columns::age(object, now)]
    }
}

/// Kubelets stop watching a frozen ConfigMap or Secret, so a change would never reach them.
pub(super) fn validate_frozen(object: &Cursor<'_>, old: &Cursor<'_>, fields: &[&str], errors: &mut FieldErrors) {
    if old.get("immutable").bool() {
        for field in fields.iter().filter(|field| !object.has_identical(field, old)) {
            errors.forbidden(*field, "field is immutable when `immutable` is set");
        }
    }
}
