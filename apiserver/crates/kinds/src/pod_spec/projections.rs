//! Volumes whose files the kubelet writes from API objects: secrets, config maps, the pod's own fields and tokens.

use coracle_schema::Cursor;
use foldhash::HashSet;

use super::{certificates, field_refs, set_members};
use crate::FieldErrors;
use crate::ratchet::Ratchet;
use crate::rules::file_paths;

pub(super) const PROJECTIONS: &[&str] =
    &["secret", "configMap", "downwardAPI", "serviceAccountToken", "clusterTrustBundle", "podCertificate"];

/// A Secret or ConfigMap volume. `name_field` names the object.
pub(super) fn validate_keyed_volume(source: &Cursor<'_>, name_field: &str, errors: &mut FieldErrors) {
    errors.require(&source.get(name_field));
    validate_mode(&source.get("defaultMode"), errors);
    source.get("items").items().for_each(|item| validate_key(&item, errors));
}

pub(super) fn validate_downward_volume(source: &Cursor<'_>, errors: &mut FieldErrors) {
    validate_mode(&source.get("defaultMode"), errors);
    source.get("items").items().for_each(|item| validate_downward_file(&item.at(source), errors));
}

pub(super) fn validate_projected_volume(volume: &Cursor<'_>, errors: &mut FieldErrors) {
    validate_mode(&volume.get("defaultMode"), errors);
    let mut paths = HashSet::default();
    for source in volume.get("sources").items() {
        let projections = set_members(&source, PROJECTIONS);
        for (member, projection) in &projections {
            let files = match *member {
                "serviceAccountToken" => {
                    validate_token(projection, volume, errors);
                    continue;
                }
                "clusterTrustBundle" => certificates::validate_trust_bundle(projection, errors),
                "podCertificate" => certificates::validate_pod_certificate(projection, errors),
                _ => validate_items(projection, *member != "downwardAPI", errors),
            };
            for path in files.into_iter().filter(|path| !path.is_empty() && !paths.insert(path.str())) {
                let culprit = if matches!(*member, "secret" | "configMap") { projection.get("name") } else { path };
                errors.invalid(&culprit.at(volume), "conflicting duplicate paths");
            }
        }
        if projections.len() > 1 {
            errors.forbidden(&source, "may not specify more than 1 volume type per source");
        }
    }
}

/// Returns the paths of the items, which are keys of a named object or else fields of the pod.
fn validate_items<'a>(projection: &Cursor<'a>, keyed: bool, errors: &mut FieldErrors) -> Vec<Cursor<'a>> {
    let items = projection.get("items").items();
    if keyed {
        errors.require(&projection.get("name"));
        items.clone().for_each(|item| validate_key(&item, errors));
    } else {
        items.clone().for_each(|item| validate_downward_file(&item.at(projection), errors));
    }
    items.map(|item| item.get("path")).collect()
}

fn validate_token(token: &Cursor<'_>, volume: &Cursor<'_>, errors: &mut FieldErrors) {
    let lifetime = token.get("expirationSeconds");
    if lifetime.int() < 600 {
        errors.invalid(&lifetime, "may not specify a duration less than 10 minutes");
    } else if lifetime.int() > 1 << 32 {
        errors.invalid(&lifetime, "may not specify a duration larger than 2^32 seconds");
    }
    let path = token.at(volume).get("path");
    if errors.require(&path) {
        errors.ratchet(Ratchet::TokenPath, |errors| errors.check(&path, file_paths::unreserved));
    }
}

fn validate_key(item: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.require(&item.get("key"));
    validate_path(item, errors);
    validate_mode(&item.get("mode"), errors);
}

fn validate_downward_file(file: &Cursor<'_>, errors: &mut FieldErrors) {
    validate_path(file, errors);
    match (file.get("fieldRef").present(), file.get("resourceFieldRef").present()) {
        (Some(field), resource) => {
            field_refs::validate_field(&field, field_refs::IN_FILES, errors);
            if resource.is_some() {
                let rule = "fieldRef and resourceFieldRef can not be specified simultaneously";
                errors.invalid_value(file, "resource", rule);
            }
        }
        (None, Some(resource)) => field_refs::validate_resource_in_file(&resource, errors),
        (None, None) => errors.required(file, "one of fieldRef and resourceFieldRef is required"),
    }
    validate_mode(&file.get("mode"), errors);
}

fn validate_path(file: &Cursor<'_>, errors: &mut FieldErrors) {
    if errors.require(&file.get("path")) {
        errors.check(&file.get("path"), file_paths::unreserved);
    }
}

fn validate_mode(mode: &Cursor<'_>, errors: &mut FieldErrors) {
    if !(0..=0o777).contains(&mode.int()) {
        errors.invalid(mode, "must be a number between 0 and 0777 (octal), both inclusive");
    }
}
