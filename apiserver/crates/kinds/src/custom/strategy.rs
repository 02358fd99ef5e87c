//! The rules of a custom resource, and of its status.

use std::sync::Arc;

use coracle_schema::{Cursor, Editor, Path, Type, Value, json};
use jiff::Timestamp;

use super::CustomVersion;
use super::check::check;
use super::extensions::{check_embedded, check_list_types};
use super::rules;
use super::schema::Schema;
use crate::rules::generation;
use crate::rules::json_path::JsonPath;
use crate::{Context, FieldErrors, Release, Strategy, columns};

pub(super) struct Custom {
    version: Arc<CustomVersion>,
    has_status: bool,
    /// The definition of each column after the name, and where its cells come from.
    columns: Vec<(Value, JsonPath)>,
}

pub(super) struct Status(pub(super) Arc<CustomVersion>);

impl Custom {
    pub(super) fn new(version: Arc<CustomVersion>, has_status: bool, columns: &Cursor<'_>) -> Self {
        let age = json!([{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}]);
        let columns = if columns.is_empty() { Cursor::untyped(&age) } else { columns.clone() };
        // As in the reference, the columns end before the first one whose path cannot be read.
        let columns = columns.items().map_while(|column| {
            let [name, cell_type, format, description, path] =
                ["name", "type", "format", "description", "jsonPath"].map(|field| column.get(field).str());
            let fallback = format!("Custom resource definition column (in JSONPath format): {path}");
            let description = if description.is_empty() { &fallback } else { description };
            let priority = column.get("priority").int();
            let definition =
                json!({"name": name, "type": cell_type, "format": format, "description": description, "priority": priority});
            Some((definition, JsonPath::parse(path).ok()?))
        });
        Custom { version, has_status, columns: columns.collect() }
    }
}

/// Checks `value`, which is a whole object or its status.
fn validate_part(schema: &Schema, value: &Value, old: Option<&Value>, path: &Path, errors: &mut FieldErrors) {
    // The messages name places within the part.
    let mut within = FieldErrors::under(errors.release());
    check(schema, value, old, &Path::default(), &mut within);
    if path.is_root() {
        errors.append(within)
    } else {
        errors.append_under(path, within)
    }
    let mut old_repeats = FieldErrors::default();
    old.inspect(|old| check_list_types(schema, old, path, &mut old_repeats));
    // An object that already had repeated items may keep having them.
    if old_repeats.is_empty() {
        check_list_types(schema, value, path, errors);
    }
}

/// The value at a dotted path, which may be a null. A path through what is no object is an error.
fn scale_field<'a>(object: &Cursor<'a>, path: &str, errors: &mut FieldErrors) -> Option<Cursor<'a>> {
    let mut value = object.value();
    for name in path.split('.') {
        if !value.is_object() && !value.is_null() {
            errors.invalid_value(
                format!(".{path}"),
                value.clone(),
                format_args!("should be an object that has {name}"),
            );
        }
        value = value.get(name)?;
    }
    Some(Cursor::untyped(value).at(format!(".{path}")))
}

fn validate_scale(version: &CustomVersion, object: &Cursor<'_>, with_spec: bool, errors: &mut FieldErrors) {
    let Some(scale) = &version.scale else { return };
    for path in [with_spec.then_some(&scale.spec_replicas), Some(&scale.status_replicas)].into_iter().flatten() {
        let Some(replicas) = scale_field(object, path, errors) else { continue };
        match replicas.opt_int() {
            None => errors.invalid(&replicas, "should be an integer"),
            Some(..0) => errors.invalid(&replicas, "should be a non-negative integer"),
            Some(count) if count > i32::MAX.into() => {
                errors.invalid(&replicas, format_args!("should be less than or equal to {}", i32::MAX))
            }
            Some(_) => {}
        }
    }
    let selector = scale.selector.as_deref().and_then(|path| scale_field(object, path, errors));
    if let Some(selector) = selector.filter(|selector| selector.opt_str().is_none()) {
        errors.invalid(&selector, "should be a string");
    }
}

impl Custom {
    fn validate_whole(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, errors: &mut FieldErrors) {
        let (schema, root) = (self.version.schema(), Path::default());
        validate_part(schema, object.value(), old.map(Cursor::value), &root, errors);
        validate_scale(&self.version, object, true, errors);
        check_embedded(schema, object.value(), &root, false, errors);
        rules::check_object(schema, object.value(), old.map(Cursor::value), errors);
    }
}

impl Strategy for Custom {
    fn prepare_create(&self, object: &mut Editor<'_>, _: &Context<'_>) {
        if self.has_status {
            object.value_mut().as_object_mut().map(|members| members.remove("status"));
        }
        generation::start(object);
    }

    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        if self.has_status {
            take_status(object.value_mut(), old.value());
        }
        if !same_content(object.view().value(), old.value()) {
            object.set("metadata.generation", old.get("metadata.generation").int().saturating_add(1));
        }
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate_whole(object, None, errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate_whole(object, Some(old), errors);
    }

    fn warnings(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        let is_new =
            |name: &&str| old.is_none_or(|old| old.get("metadata.finalizers").strings().all(|other| other != *name));
        let bare = |name: &&str| !name.contains('/') && !["orphan", "foregroundDeletion"].contains(name);
        let advice =
            "prefer a domain-qualified finalizer name to avoid accidental conflicts with other finalizer writers";
        let finalizers = object.get("metadata.finalizers").strings().filter(bare).filter(is_new);
        finalizers
            .map(|name| format!("metadata.finalizers: {name:?}: {advice}"))
            .chain(excused_rules(&self.version, object, old))
            .collect()
    }

    fn canonicalize(&self, object: &mut Editor<'_>) {
        unsign_zeros(object.value_mut());
    }

    fn reset_fields(&self) -> &[&str] {
        if self.has_status { &["status"] } else { &[] }
    }

    fn column_definitions(&self) -> Vec<Value> {
        [columns::NAME.definition()]
            .into_iter()
            .chain(self.columns.iter().map(|(definition, _)| definition.clone()))
            .collect()
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let cells = self.columns.iter().map(|(definition, path)| {
            let found = path.first(object.value());
            found.map_or(Value::Null, |found| cell(definition["type"].as_str().unwrap_or_default(), found, now))
        });
        [columns::name(object)].into_iter().chain(cells).collect()
    }
}

fn excused_rules(version: &CustomVersion, object: &Cursor<'_>, old: Option<&Cursor<'_>>) -> Vec<String> {
    old.map(|old| rules::excused(version.schema(), object.value(), old.value())).unwrap_or_default()
}

/// Whether two objects differ in their metadata at most.
pub fn same_content(left: &Value, right: &Value) -> bool {
    let [left, right] =
        [left, right].map(|object| object.as_object().into_iter().flatten().filter(|(name, _)| *name != "metadata"));
    left.clone().count() == right.clone().count()
        && left.zip(right).all(|(left, right)| left.0 == right.0 && json::same(left.1, right.1))
}

/// `-0.0` would be stored as `-0`, which the reference reads as `0`. Metadata has no such numbers, and a look into its
/// `fieldsV1` would turn that text into a tree as large as the object.
fn unsign_zeros(object: &mut Value) {
    fn has_signed_zero(value: &Value) -> bool {
        match value {
            Value::Array(items) => items.iter().any(has_signed_zero),
            Value::Object(members) => members.values().any(has_signed_zero),
            _ => value.as_f64() == Some(0.0) && value.as_i64().is_none(),
        }
    }
    fn unsign(value: &mut Value) {
        match value {
            _ if !has_signed_zero(value) => {}
            Value::Array(items) => items.iter_mut().for_each(unsign),
            Value::Object(members) => members.values_mut().for_each(unsign),
            _ => *value = 0.into(),
        }
    }
    let members = object.as_object_mut().into_iter().flat_map(|members| members.iter_mut());
    members.filter(|(name, _)| *name != "metadata").for_each(|(_, value)| unsign(value));
}

fn take_status(object: &mut Value, source: &Value) {
    let Some(members) = object.as_object_mut() else { return };
    members.remove("status");
    members.extend(source.get("status").map(|status| ("status".to_owned(), status.clone())));
}

/// A value of the wrong type makes an empty cell.
fn cell(cell_type: &str, value: &Value, now: Timestamp) -> Value {
    match (cell_type, value) {
        ("string", Value::String(_)) | ("boolean", Value::Bool(_)) => value.clone(),
        ("string", Value::Null) => "<no value>".into(),
        ("string", Value::Number(number)) if !number.is_i64() => {
            short_float(number.as_f64().unwrap_or_default()).into()
        }
        ("string", other) => String::from_utf8_lossy(&json::encode(other, &Type::Any)).into(),
        ("number", Value::Number(number)) => number.as_f64().into(),
        ("integer", Value::Number(number)) => number.as_i64().or(number.as_f64().map(|float| float as i64)).into(),
        ("date", Value::String(text)) if text.is_empty() => "<unknown>".into(),
        ("date", Value::String(text)) if coracle_schema::time::parse(text).is_err() => "<invalid>".into(),
        ("date", Value::String(_)) => columns::since(&Cursor::untyped(value), now).into(),
        _ => Value::Null,
    }
}

/// A float as Go prints it: `0.5`, `1e-05`, `1e+21`.
fn short_float(float: f64) -> String {
    let scientific = format!("{float:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent @ (..-4 | 21..))) => format!("{digits}e{exponent:+03}"),
        _ => float.to_string(),
    }
}

impl Strategy for Status {
    fn prepare_update(&self, object: &mut Editor<'_>, old: &Cursor<'_>, _: &Context<'_>) {
        let sent = std::mem::replace(object.value_mut(), old.value().clone());
        take_status(object.value_mut(), &sent);
        object.set("metadata.managedFields", sent["metadata"]["managedFields"].clone());
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        if let Some((schema, status)) = self.0.schema().properties.get("status").zip(object.value().get("status")) {
            validate_part(schema, status, Some(&old.value()["status"]), &"status".into(), errors);
        }
        validate_scale(&self.0, object, false, errors);
        rules::check_object(self.0.schema(), object.value(), Some(old.value()), errors);
    }

    fn warnings(&self, object: &Cursor<'_>, old: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        excused_rules(&self.0, object, old)
    }

    fn canonicalize(&self, object: &mut Editor<'_>) {
        unsign_zeros(object.value_mut());
    }

    fn reset_fields(&self) -> &[&str] {
        // The write changes nothing else either, but the reference records the rest as if it had.
        &["metadata", "spec"]
    }
}
