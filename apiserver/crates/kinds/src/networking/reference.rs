//! References to objects of any kind, whose parts end up in a URL.

use coracle_schema::Cursor;

use crate::FieldErrors;
use crate::rules::names;

/// A reference by `apiGroup`, `kind` and `name`.
pub(super) fn validate_typed(reference: &Cursor<'_>, errors: &mut FieldErrors) {
    if let Some(group) = reference.get("apiGroup").present() {
        errors.check(&group, names::dns_subdomain);
    }
    validate_segment(&reference.get("kind"), errors);
    validate_segment(&reference.get("name"), errors);
}

pub(super) fn validate_segment(part: &Cursor<'_>, errors: &mut FieldErrors) {
    if errors.require(part) {
        errors.check(part, |text| names::path_segment_name(text, false));
    }
}
