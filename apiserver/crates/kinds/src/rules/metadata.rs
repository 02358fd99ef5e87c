//! The rules of `metadata`, which every object has.

use std::collections::HashSet;

use coracle_schema::{Cursor, Editor};

use super::{given_fields, labels, names};
use crate::{FieldErrors, Resource};

const STANDARD_FINALIZERS: [&str; 3] = ["kubernetes", "orphan", "foregroundDeletion"];

/// Claims get only labels and annotations from their template.
pub(crate) fn validate_of_claim_template(metadata: &Cursor<'_>, errors: &mut FieldErrors) {
    labels::validate_annotations(&metadata.get("annotations"), errors);
    labels::validate(&metadata.get("labels"), errors);
    for field in given_fields(metadata).filter(|field| !matches!(*field, "labels" | "annotations")) {
        errors.forbidden(metadata.path().child(if field == "uid" { "uID" } else { field }), "cannot be set");
    }
}

/// Checks the metadata of a new object of `resource`.
pub fn validate(metadata: &Cursor<'_>, resource: &Resource, errors: &mut FieldErrors) {
    validate_prefix(metadata, resource, errors);
    let name = metadata.get("name");
    if name.is_empty() {
        errors.required(&name, "name or generateName is required");
    } else {
        errors.check(&name, |name| (resource.name_rule)(name, false));
    }
    let namespace = metadata.get("namespace");
    if resource.namespaced && errors.require(&namespace) {
        errors.check(&namespace, names::dns_label);
    }
    errors.non_negative(&metadata.get("generation"));
    validate_mutable(metadata, resource, errors);
}

pub(crate) fn validate_prefix(metadata: &Cursor<'_>, resource: &Resource, errors: &mut FieldErrors) {
    let prefix = metadata.get("generateName");
    if !prefix.is_empty() {
        errors.check(&prefix, |prefix| (resource.name_rule)(prefix, true));
    }
}

pub(crate) fn validate_update(metadata: &Cursor<'_>, old: &Cursor<'_>, resource: &Resource, errors: &mut FieldErrors) {
    validate_path_safety(metadata, errors);
    validate_mutable(metadata, resource, errors);
    if old.get("deletionTimestamp").exists() {
        let known: HashSet<&str> = old.get("finalizers").strings().collect();
        let finalizers = metadata.get("finalizers");
        let mut added: Vec<String> =
            finalizers.strings().filter(|name| !known.contains(name)).map(|name| format!("{name:?}")).collect();
        added.sort();
        added.dedup();
        if !added.is_empty() {
            let rule = "no new finalizers can be added if the object is being deleted";
            errors.forbidden(finalizers, format_args!("{rule}, found new finalizers []string{{{}}}", added.join(", ")));
        }
    }
    for field in ["name", "namespace", "uid", "deletionTimestamp", "deletionGracePeriodSeconds"] {
        errors.immutable(&metadata.get(field), &old.get(field));
    }
}

/// Takes back what a write to `status` has done to the metadata, for the kinds that do not let it through.
pub(crate) fn restore_for_status(object: &mut Editor<'_>, old: &Cursor<'_>) {
    for field in ["labels", "annotations", "finalizers", "ownerReferences", "deletionTimestamp"] {
        object.edit("metadata").copy(field, &old.get("metadata"));
    }
}

pub(crate) fn validate_path_safety(metadata: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.check(&metadata.get("generateName"), |prefix| names::path_segment_name(prefix, true));
    errors.check(&metadata.get("name"), |name| names::path_segment_name(name, false));
}

/// Checks the metadata of a resource inside a custom one, which needs no name.
pub(crate) fn validate_embedded(metadata: &Cursor<'_>, errors: &mut FieldErrors) {
    validate_path_safety(metadata, errors);
    if !metadata.get("namespace").is_empty() {
        errors.check(&metadata.get("namespace"), names::dns_label);
    }
    errors.non_negative(&metadata.get("generation"));
    validate_shared(metadata, errors);
}

fn validate_mutable(metadata: &Cursor<'_>, resource: &Resource, errors: &mut FieldErrors) {
    validate_shared(metadata, errors);
    if resource.standard_finalizers {
        metadata.get("finalizers").items().for_each(|finalizer| validate_finalizer_domain(&finalizer, errors));
    }
}

fn validate_shared(metadata: &Cursor<'_>, errors: &mut FieldErrors) {
    labels::validate(&metadata.get("labels"), errors);
    labels::validate_annotations(&metadata.get("annotations"), errors);
    validate_owners(&metadata.get("ownerReferences"), errors);

    let finalizers = metadata.get("finalizers");
    for finalizer in finalizers.strings() {
        errors.check_text(&finalizers, finalizer, names::qualified_name);
    }
    if ["orphan", "foregroundDeletion"].iter().all(|policy| finalizers.strings().any(|name| name == *policy)) {
        errors.invalid(&finalizers, "finalizer orphan and foregroundDeletion cannot be both set");
    }
    for entry in metadata.get("managedFields").items() {
        validate_field_manager(&entry.get("manager"), errors);
        errors.max_length(&entry.get("subresource"), 256);
    }
}

/// A finalizer without a domain must be one of Kubernetes' own.
pub(crate) fn validate_finalizer_domain(finalizer: &Cursor<'_>, errors: &mut FieldErrors) {
    if !finalizer.str().contains('/') && !STANDARD_FINALIZERS.contains(&finalizer.str()) {
        errors.invalid(finalizer, "name is neither a standard finalizer name nor is it fully qualified");
    }
}

/// Checks the name of a field manager, in an object or in a request's options.
pub fn validate_field_manager(manager: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.max_length(manager, 128);
    for (position, c) in manager.str().char_indices().filter(|&(_, c)| !is_printable(c)) {
        errors.invalid(manager, format_args!("invalid character U+{:04X} (at position {position})", u32::from(c)));
    }
}

/// Whether a character may be part of a field manager's name.
pub fn is_printable(c: char) -> bool {
    let invisible = matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{feff}');
    c == ' ' || !(c.is_control() || c.is_whitespace() || invisible)
}

fn validate_owners(owners: &Cursor<'_>, errors: &mut FieldErrors) {
    let mut controller = None;
    for owner in owners.items() {
        let (api_version, kind) = (owner.get("apiVersion"), owner.get("kind"));
        let (group, version) = api_version.str().split_once('/').unwrap_or(("", api_version.str()));
        if errors.require_with(&api_version, "must not be empty") && (version.is_empty() || version.contains('/')) {
            errors.invalid(&api_version, "must be <group>/<version> or <version>");
        }
        for field in ["kind", "name", "uid"] {
            errors.require_with(&owner.get(field), "must not be empty");
        }
        if (group, version, kind.str()) == ("", "v1", "Event") {
            errors.invalid(&owner, "/v1, Kind=Event is disallowed from being an owner");
        }
        if owner.get("controller").bool() {
            let this = [kind.str(), owner.get("name").str()];
            match &controller {
                None => controller = Some(this),
                Some(first) => errors.invalid(
                    owners,
                    format_args!(
                        "Only one reference can have Controller set to true. Found \"true\" in references for \
                         {} and {}",
                        first.join("/"),
                        this.join("/")
                    ),
                ),
            }
        }
    }
}
