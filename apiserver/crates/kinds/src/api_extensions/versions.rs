//! The versions of a custom resource, and how objects are converted between them.

use std::collections::HashSet;

use coracle_schema::Cursor;

use super::names::check_joined;
use super::{defaults, keywords, rules, structural};
use crate::FieldErrors;
use crate::admission_registration::validate_client_config;
use crate::custom::schema::Schema;
use crate::rules::{metadata, names};

const COLUMN_TYPES: [&str; 5] = ["boolean", "date", "integer", "number", "string"];
const COLUMN_FORMATS: [&str; 8] = ["byte", "date", "date-time", "double", "float", "int32", "int64", "password"];
const MAX_SELECTABLE_FIELDS: usize = 8;

/// Each version's `field`, with the version. What all versions share is given once, under the path `shared`.
fn distinct<'a>(spec: &Cursor<'a>, field: &str, shared: &str) -> Vec<(Cursor<'a>, Cursor<'a>)> {
    let mut all: Vec<_> = spec.get("versions").items().map(|version| (version.get(field), version)).collect();
    if let Some((first, version)) =
        all.first().cloned().filter(|(first, _)| all.iter().all(|(other, _)| other.value() == first.value()))
    {
        all = vec![(first.at(spec.path().child(shared)), version)];
    }
    all
}

pub(super) fn validate(spec: &Cursor<'_>, old: Option<&Cursor<'_>>, errors: &mut FieldErrors) {
    let versions = spec.get("versions");
    for version in versions.items() {
        if !version.get("schema.openAPIV3Schema").exists() {
            errors.required(version.get("schema.openAPIV3Schema"), "");
        }
        check_joined(&version.get("name"), names::dns_1035_label, errors);
        validate_deprecation(&version, errors);
    }
    let names: Vec<&str> = versions.items().map(|version| version.get("name").str()).collect();
    if names.iter().collect::<HashSet<_>>().len() < names.len() {
        errors.invalid_value(&versions, names.clone(), "must contain unique version names");
    }
    if versions.items().filter(|version| version.get("storage").bool()).count() != 1 {
        errors.invalid_value(&versions, names, "must have exactly one version marked as storage version");
    }
    let first = versions.index(0).get("name").at("spec.version");
    if !first.is_empty() {
        check_joined(&first, names::dns_1035_label, errors);
    }

    let any_status = versions.items().any(|version| version.get("subresources.status").exists());
    let schemas = distinct(spec, "schema", "validation");
    for (holder, version) in &schemas {
        let Some(schema) = holder.get("openAPIV3Schema").present() else { continue };
        let has_status = if schemas.len() == 1 { any_status } else { version.get("subresources.status").exists() };
        let is_same = |old: Cursor<'_>| {
            old.get("schema").value() == holder.value() && (!has_status || old.get("subresources.status").exists())
        };
        // A schema that is already stored has been through all of this.
        if holder.holds_given_empty() || !old.is_some_and(|old| old.get("versions").items().any(is_same)) {
            validate_schema(&Cursor::untyped(schema.value()).at(&schema), has_status, old, errors);
        }
    }
    distinct(spec, "subresources", "subresources")
        .iter()
        .for_each(|(holder, _)| validate_scale(&holder.get("scale"), errors));
    for (columns, _) in distinct(spec, "additionalPrinterColumns", "additionalPrinterColumns") {
        columns.items().for_each(|column| validate_column(&column, errors));
    }
    let selectable = distinct(spec, "selectableFields", "selectableFields");
    for (fields, version) in selectable.iter().filter(|(fields, _)| !fields.is_empty()) {
        let schema = version.get("schema.openAPIV3Schema");
        // The reference moves a schema that all versions share out of them, and then misses it.
        if !schema.exists() || (schemas.len() == 1 && selectable.len() > 1) {
            errors.invalid_value(fields, "", "may only be set when `version.schema.openAPIV3Schema` is not included");
        } else if schemas.len() > 1 && selectable.len() == 1 {
            errors.invalid_value(fields, "", "may only be set when validations.schema is included");
        } else {
            let was_so = |old: Cursor<'_>| {
                let is_its_own = selectable.len() == 1 || old.get("name").str() == version.get("name").str();
                is_its_own && old.get("selectableFields").value() == fields.value()
            };
            let is_stored = old.is_some_and(|old| old.get("versions").items().any(was_so));
            validate_selectable(fields, &Schema::root(schema.value()), is_stored, errors);
        }
    }
}

/// Later stages rely on what the earlier ones establish.
fn validate_schema(schema: &Cursor<'_>, has_status: bool, old: Option<&Cursor<'_>>, errors: &mut FieldErrors) {
    let mut found = FieldErrors::under(errors.release());
    let readable = keywords::validate(schema, has_status, &mut found);
    let before = found.len();
    if readable {
        structural::validate(schema, &mut found);
        if found.len() == before {
            defaults::validate(schema, &mut found);
        }
    }
    rules::validate(schema, readable && found.len() == before, old, &mut found);
    errors.append(found);
}

fn validate_deprecation(version: &Cursor<'_>, errors: &mut FieldErrors) {
    let warning = version.get("deprecationWarning");
    let problem = match warning.opt_str() {
        None => return,
        Some(_) if !version.get("deprecated").bool() => "can only be set for deprecated versions",
        Some("") => "must not be an empty string",
        Some(text) if text.len() > 256 => "must be <= 256 characters long",
        Some(text) if !text.chars().all(metadata::is_printable) => "must only contain printable UTF-8 characters",
        Some(_) => return,
    };
    errors.invalid(&warning, problem);
}

/// Returns whether the path is set and well formed.
fn validate_path(path: &Cursor<'_>, errors: &mut FieldErrors) -> bool {
    if errors.require(path) && !path.str().starts_with('.') {
        errors.invalid(path, "must be a simple json path starting with .");
    }
    path.str().starts_with('.')
}

fn validate_scale(scale: &Cursor<'_>, errors: &mut FieldErrors) {
    let rules = [
        ("specReplicasPath", &[".spec."][..], ".spec"),
        ("statusReplicasPath", &[".status."], ".status"),
        ("labelSelectorPath", &[".spec.", ".status."], "either .spec or .status"),
    ];
    for (field, prefixes, place) in rules.into_iter().filter(|_| scale.exists()) {
        let path = scale.get(field);
        let skipped = prefixes.len() > 1 && path.is_empty();
        if !skipped && validate_path(&path, errors) && !prefixes.iter().any(|prefix| path.str().starts_with(prefix)) {
            errors.invalid(&path, format_args!("should be a json path under {place}"));
        }
    }
}

fn validate_column(column: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.require(&column.get("name"));
    let choice = |allowed: &[&str]| format!("must be one of {}", allowed.join(","));
    if column.get("type").is_empty() {
        errors.required(column.get("type"), choice(&COLUMN_TYPES));
    }
    for (field, allowed) in [(column.get("type"), &COLUMN_TYPES[..]), (column.get("format"), &COLUMN_FORMATS)] {
        if !field.is_empty() && !allowed.contains(&field.str()) {
            errors.invalid(&field, choice(allowed));
        }
    }
    validate_path(&column.get("jsonPath").at(column.path().child("JSONPath")), errors);
}

fn validate_selectable(fields: &Cursor<'_>, root: &Schema, is_stored: bool, errors: &mut FieldErrors) {
    let mut seen = HashSet::new();
    for path in fields.items().map(|field| field.get("jsonPath")) {
        if !errors.require(&path) {
            continue;
        }
        let Some(dotted) = path.str().strip_prefix('.') else {
            errors.invalid(&path, format_args!("is an invalid path: expected [ or . but got: {}", path.str()));
            continue;
        };
        let Some(schema) =
            dotted.split('.').try_fold(root, |schema, name| schema.member(name)).filter(|_| !dotted.contains('['))
        else {
            let why =
                if dotted.contains('[') { "array notation is not allowed" } else { "does not refer to a valid field" };
            errors.invalid(&path, format_args!("is an invalid path: {why}"));
            continue;
        };
        if dotted.split('.').next() == Some("metadata") {
            errors.invalid(&path, "must not point to fields in metadata");
        }
        if !["string", "boolean", "integer"].contains(&&*schema.json_type) {
            let more = "Enum string fields and strings with formats are allowed.";
            errors.invalid(&path, format_args!("must point to a field of type string, boolean or integer. {more}"));
        }
        if !seen.insert(dotted) {
            errors.duplicate(&path);
        }
    }
    if seen.len() > MAX_SELECTABLE_FIELDS && !is_stored {
        errors.too_many(fields, seen.len(), MAX_SELECTABLE_FIELDS);
    }
}

pub(super) fn validate_conversion(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let conversion = spec.get("conversion");
    let strategy = conversion.get("strategy");
    let client = conversion.get("webhook.clientConfig").at("spec.conversion.webhookClientConfig");
    let versions = conversion.get("webhook.conversionReviewVersions").at("spec.conversion.conversionReviewVersions");
    if strategy.str() != "None" && spec.get("preserveUnknownFields").bool() {
        errors.invalid(&strategy, "must be None if spec.preserveUnknownFields is true");
    }
    if errors.require(&strategy) {
        errors.one_of(&strategy, &["None", "Webhook"]);
    }
    if strategy.str() != "Webhook" {
        for field in [client, versions].iter().filter(|field| field.exists()) {
            errors.forbidden(field, "should not be set when strategy is not set to Webhook");
        }
        return;
    }
    match client.exists() {
        true => validate_client_config(&client, errors),
        false => errors.required(&client, "required when strategy is set to Webhook"),
    }
    if errors.require(&versions) {
        let mut seen = HashSet::new();
        for version in versions.items() {
            match seen.insert(version.str()) {
                true => errors.check(&version, names::dns_1035_label),
                false => errors.invalid(&version, "duplicate version"),
            }
        }
        if !seen.contains("v1") && !seen.contains("v1beta1") {
            errors.invalid(&versions, "must include at least one of v1, v1beta1");
        }
    }
}
