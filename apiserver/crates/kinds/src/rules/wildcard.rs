//! Lists in which `*` stands for everything.

use coracle_schema::Cursor;

use crate::FieldErrors;

/// A `*` may have no company. Returns whether the list holds one.
pub(crate) fn validate_alone(list: &Cursor<'_>, items: &str, errors: &mut FieldErrors) -> bool {
    let found = list.strings().any(|item| item == "*");
    if found && list.len() > 1 {
        errors.invalid(list, format_args!("if '*' is present, must not specify other {items}"));
    }
    found
}
