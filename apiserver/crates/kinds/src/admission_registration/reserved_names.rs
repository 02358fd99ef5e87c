//! The names that are kept for configurations which the server reads from files.

use coracle_schema::Cursor;

use crate::rules::names::MANIFEST_SUFFIX;
use crate::{Feature, FieldErrors};

fn objection(object: &Cursor<'_>) -> Option<String> {
    object.get("metadata.name").str().ends_with(MANIFEST_SUFFIX).then(|| {
        format!(
            "names ending with {MANIFEST_SUFFIX:?} are reserved for static manifest-based configurations and cannot be \
             managed via the API"
        )
    })
}

/// For a new object.
pub(super) fn validate(object: &Cursor<'_>, errors: &mut FieldErrors) {
    if let Some(why) = objection(object).filter(|_| errors.release().has(Feature::ManifestBasedAdmissionControlConfig))
    {
        errors.invalid(&object.get("metadata.name"), why);
    }
}

/// For an object that has such a name all the same: the gate is off, or was when it was made.
pub(super) fn warnings(object: &Cursor<'_>) -> Vec<String> {
    Vec::from_iter(objection(object).map(|why| format!("metadata.name: {why}")))
}
