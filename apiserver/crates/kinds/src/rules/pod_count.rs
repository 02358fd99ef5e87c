//! A number of pods that may also be given as a percentage.

use coracle_schema::Cursor;

use super::names;
use crate::FieldErrors;

fn percentage(field: &Cursor<'_>) -> Option<u64> {
    let digits = field.opt_str()?.strip_suffix('%')?;
    let well_formed = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    well_formed.then(|| digits.parse().unwrap_or(u64::MAX))
}

pub(crate) fn validate(field: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.non_negative(field);
    if field.opt_str().is_some() && percentage(field).is_none() {
        let rule = "a valid percent string must be a numeric string followed by an ending '%'";
        errors.invalid(field, names::pattern_message(rule, &["1%", "93%"], "[0-9]+%"));
    }
}

/// [`validate`], for a part of the pods that cannot be more than all of them.
pub(crate) fn validate_share(field: &Cursor<'_>, errors: &mut FieldErrors) {
    validate(field, errors);
    if percentage(field).is_some_and(|percent| percent > 100) {
        errors.invalid(field, "must not be greater than 100%");
    }
}

/// Text that is neither a percentage nor a number counts as zero.
pub(crate) fn is_zero(field: &Cursor<'_>) -> bool {
    let number = field.opt_int().or_else(|| field.str().parse().ok());
    percentage(field).map_or(number.unwrap_or(0) == 0, |percent| percent == 0)
}
