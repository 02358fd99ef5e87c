//! What both kinds of class have: a driver, and opaque parameters for it that never change.

use coracle_schema::Cursor;

use crate::FieldErrors;
use crate::rules::names;

const MAX_PARAMETERS: usize = 512;
const MAX_BYTES: usize = 256 * 1024;

/// `driver_field` is the field that names the driver.
pub(super) fn validate(class: &Cursor<'_>, driver_field: &str, errors: &mut FieldErrors) {
    let (driver, parameters) = (class.get(driver_field), class.get("parameters"));
    if errors.require(&driver) {
        errors.check_text(&driver, &driver.str().to_lowercase(), names::qualified_name);
    }
    if parameters.len() > MAX_PARAMETERS {
        return errors.too_long(&parameters, MAX_PARAMETERS);
    }
    if parameters.key("").exists() {
        errors.invalid_value(&parameters, "", "field can not be empty.");
    }
    validate_total_size(&parameters, errors);
}

/// Bounds a map of strings that only a driver reads.
pub(super) fn validate_total_size(map: &Cursor<'_>, errors: &mut FieldErrors) {
    if map.entries().map(|(key, value)| key.len() + value.len()).sum::<usize>() > MAX_BYTES {
        errors.too_long(map, MAX_BYTES);
    }
}
