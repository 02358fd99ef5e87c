//! The spec of a PersistentVolumeClaim, which is also found in the templates of pods and StatefulSets.

use coracle_schema::{Cursor, Editor, json};

use crate::FieldErrors;
use crate::rules::{labels, names, resources, storage};

pub(crate) fn set_spec_defaults(spec: &mut Editor<'_>) {
    spec.default("volumeMode", "Filesystem");
    resources::round_up(spec, "resources.limits");
    resources::round_up(spec, "resources.requests");
}

pub(crate) fn validate_spec(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    validate_spec_update(spec, None, errors);
}

/// [`validate_spec`], less the rules from which the `old` spec is exempt.
pub(crate) fn validate_spec_update(spec: &Cursor<'_>, old: Option<&Cursor<'_>>, errors: &mut FieldErrors) {
    let modes = spec.get("accessModes");
    if modes.is_empty() {
        errors.required(&modes, "at least 1 access mode is required");
    }
    labels::validate_selector(&spec.get("selector"), errors);
    storage::validate_access_modes(&modes, errors);
    let size = spec.get("resources.requests").key("storage").at(spec.get("resources").path().key("storage"));
    if errors.require(&size) {
        resources::validate_positive(&size, errors);
    }
    storage::validate_class_name(&spec.get("storageClassName"), errors);
    if let Some(mode) = spec.get("volumeMode").present() {
        errors.one_of(&mode, storage::VOLUME_MODES);
    }
    let had_group =
        |old: &Cursor<'_>| old.get("dataSource.apiGroup").exists() || old.get("dataSourceRef.apiGroup").exists();
    validate_data_sources(spec, old.is_some_and(had_group), errors);
    storage::validate_class_name(&spec.get("volumeAttributesClassName"), errors);
}

pub(crate) fn spec_warnings(spec: &Cursor<'_>) -> Vec<String> {
    let sizes = ["resources.requests", "resources.limits"].map(|list| spec.get(list).key("storage"));
    sizes.iter().filter_map(resources::fractional_bytes).collect()
}

fn validate_data_sources(spec: &Cursor<'_>, any_group: bool, errors: &mut FieldErrors) {
    let (local, reference) = (spec.get("dataSource"), spec.get("dataSourceRef"));
    for source in [&local, &reference].into_iter().filter(|source| source.exists()) {
        let (group, kind) = (source.get("apiGroup"), source.get("kind"));
        errors.require(&source.get("name"));
        errors.require(&kind);
        if group.is_empty() && kind.str() != "PersistentVolumeClaim" {
            errors.invalid(&kind.at(source), "must be 'PersistentVolumeClaim' when referencing the default apiGroup");
        }
        if !group.is_empty() && !any_group {
            errors.check(&group, names::dns_subdomain);
        }
    }
    let namespace = reference.get("namespace");
    if !namespace.is_empty() {
        errors.check(&namespace, names::dns_label);
    }
    if local.exists() && reference.exists() {
        if !namespace.is_empty() {
            errors.invalid_value(spec, json!({}), "may not be specified when dataSourceRef.namespace is specified");
        } else if ["apiGroup", "kind", "name"].iter().any(|field| !local.get(field).same(&reference.get(field))) {
            errors.invalid_value(spec, json!({}), "must match dataSourceRef");
        }
    }
}

/// Drops the data sources that a claim of its own may not gain, and makes each of the two fields mirror the other.
pub(super) fn settle_data_sources(spec: &mut Editor<'_>, old: Option<&Cursor<'_>>) {
    let had = |field: &str| old.is_some_and(|old| old.get(field).exists());
    // The gate `CrossNamespaceVolumeDataSource` is off.
    if !spec.get("dataSourceRef.namespace").is_empty() && !had("dataSourceRef") {
        spec.remove("dataSourceRef");
    }
    // The older field has always ignored the kinds that it does not know.
    let known = matches!(
        (spec.get("dataSource.apiGroup").str(), spec.get("dataSource.kind").str()),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    if !known && !spec.get("dataSourceRef").exists() && !had("dataSource") && !had("dataSourceRef") {
        spec.remove("dataSource");
    }
    let (local, reference) = (spec.get("dataSource").value().clone(), spec.get("dataSourceRef").value().clone());
    if reference.is_null() && !local.is_null() {
        spec.set("dataSourceRef", local);
    } else if local.is_null() && !reference.is_null() && spec.get("dataSourceRef.namespace").is_empty() {
        for field in ["apiGroup", "kind", "name"] {
            spec.edit("dataSource").set(field, reference[field].clone());
        }
    }
}
