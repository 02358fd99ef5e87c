//! What volumes, claims and the kinds of `storage.k8s.io` have in common.

use coracle_schema::Cursor;

use super::{names, resources};
use crate::FieldErrors;

/// The annotation that named a class before `storageClassName` did. Where both are set, it wins.
pub(crate) const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

pub(crate) const VOLUME_MODES: &[&str] = &["Block", "Filesystem"];

const SINGLE_POD: &str = "ReadWriteOncePod";
const ACCESS_MODES: &[&str] = &["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", SINGLE_POD];

pub(crate) fn validate_access_modes(modes: &Cursor<'_>, errors: &mut FieldErrors) {
    modes.items().for_each(|mode| errors.one_of(&mode.at(modes), ACCESS_MODES));
    let shared = |mode| mode != SINGLE_POD && ACCESS_MODES.contains(&mode);
    if modes.strings().any(|mode| mode == SINGLE_POD) && modes.strings().any(shared) {
        errors.forbidden(modes, "may not use ReadWriteOncePod with other access modes");
    }
}

/// The name of a class, where the empty string means none.
pub(crate) fn validate_class_name(name: &Cursor<'_>, errors: &mut FieldErrors) {
    if !name.is_empty() {
        errors.check(name, names::dns_subdomain);
    }
}

/// The name of a CSI driver: a short DNS subdomain in any case of letters.
pub(crate) fn validate_driver_name(name: &Cursor<'_>, errors: &mut FieldErrors) {
    if errors.require(name) {
        errors.max_length(name, 63);
        errors.check(name, |name| names::dns_subdomain(&name.to_lowercase()));
    }
}

pub(crate) fn validate_size(size: &Cursor<'_>, errors: &mut FieldErrors) {
    let amount = resources::amount(size).value();
    if amount < 0 {
        errors.invalid_value(size, amount, "must be a valid resource quantity");
    }
}

/// The warning for an annotation that a field has replaced in release `since`.
pub(crate) fn annotation_warning(object: &Cursor<'_>, key: &str, since: &str, field: &str) -> Option<String> {
    let annotation = object.get("metadata.annotations").key(key).present()?;
    Some(format!("{}: deprecated since {since}; use {field:?} attribute instead", annotation.path()))
}

pub(crate) fn class_annotation_warning(object: &Cursor<'_>) -> Option<String> {
    annotation_warning(object, CLASS_ANNOTATION, "v1.8", "storageClassName")
}

/// The cells that volumes and claims share.
pub(crate) mod cells {
    use coracle_schema::{Cursor, Value};

    pub(crate) fn phase(object: &Cursor<'_>) -> Value {
        let deleted = object.get("metadata.deletionTimestamp").exists();
        if deleted { "Terminating" } else { object.get("status.phase").str() }.into()
    }

    pub(crate) fn size(capacity: &Cursor<'_>) -> Value {
        capacity.key("storage").opt_str().unwrap_or("0").into()
    }

    pub(crate) fn access_modes(modes: &Cursor<'_>) -> Value {
        let short =
            [("ReadWriteOnce", "RWO"), ("ReadOnlyMany", "ROX"), ("ReadWriteMany", "RWX"), (super::SINGLE_POD, "RWOP")];
        let listed = short.into_iter().filter(|(long, _)| modes.strings().any(|mode| mode == *long));
        listed.map(|(_, short)| short).collect::<Vec<_>>().join(",").into()
    }

    pub(crate) fn class(object: &Cursor<'_>) -> Value {
        let annotated = object.get("metadata.annotations").key(super::CLASS_ANNOTATION).opt_str();
        annotated.unwrap_or(object.get("spec.storageClassName").str()).into()
    }

    pub(crate) fn or_unset(field: &Cursor<'_>) -> Value {
        field.opt_str().unwrap_or("<unset>").into()
    }
}

/// The class of a claim or a volume, which an older annotation may name too. An empty name asks for no class at all.
pub fn storage_class<'a>(object: &Cursor<'a>) -> Option<&'a str> {
    let annotated = object.get("metadata.annotations").key("volume.beta.kubernetes.io/storage-class").opt_str();
    annotated.or(object.get("spec.storageClassName").opt_str())
}
