//! The checks that Kubernetes adds to OpenAPI: embedded resources, and lists whose items must differ.

use std::collections::HashMap;

use coracle_schema::{Cursor, Path, Value};

use super::coerce::object_meta;
use super::schema::Schema;
use crate::FieldErrors;
use crate::rules::{metadata, names};

/// Visits every object and list that the schema describes, parents first.
fn walk(schema: &Schema, value: &Value, path: &Path, visit: &mut impl FnMut(&Schema, &Value, &Path)) {
    match (value, &schema.items) {
        (Value::Array(items), item_schema) => {
            visit(schema, value, path);
            if let Some(item_schema) = item_schema {
                items.iter().enumerate().for_each(|(index, item)| walk(item_schema, item, &path.index(index), visit));
            }
        }
        (Value::Object(members), _) => {
            visit(schema, value, path);
            for (name, member) in members.iter().filter(|(_, member)| member.is_object() || member.is_array()) {
                match (schema.properties.get(name), &schema.additional) {
                    (Some(property), _) => walk(property, member, &path.child(name), visit),
                    (None, Some(additional)) => walk(additional, member, &path.key(name), visit),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}

pub(super) fn check_list_types(schema: &Schema, value: &Value, path: &Path, errors: &mut FieldErrors) {
    walk(schema, value, path, &mut |schema, value, path| {
        let identity = |item: &Value| if &*schema.list_type == "map" { schema.key_of(item) } else { item.clone() };
        let items = value.as_array().filter(|_| ["set", "map"].contains(&&*schema.list_type));
        let mut entries = items.filter(|_| &*schema.list_type == "map").into_iter().flatten().enumerate();
        if let Some((index, item)) = entries.find(|(_, item)| !item.is_object() && !item.is_null()) {
            return errors.invalid_value(
                path.index(index),
                item.clone(),
                "must be an object for an array of list-type map",
            );
        }
        let mut seen = HashMap::new();
        for (index, identity) in items.into_iter().flatten().map(identity).enumerate() {
            // A value that comes three times is reported once.
            if *seen.entry(identity.to_string()).and_modify(|count| *count += 1).or_insert(1) == 2 {
                errors.duplicate_value(path.index(index), identity);
            }
        }
    });
}

/// Checks the type and metadata of each embedded resource, and those of `value` itself if `with_root`.
pub(crate) fn check_embedded(schema: &Schema, value: &Value, path: &Path, with_root: bool, errors: &mut FieldErrors) {
    walk(schema, value, path, &mut |schema, object, path| {
        if !schema.is_resource || !object.is_object() || (std::ptr::eq(object, value) && !with_root) {
            return;
        }
        for name in ["apiVersion", "kind"] {
            let field = Cursor::untyped(&object[name]).at(path.child(name));
            match (field.opt_str(), name) {
                _ if !field.exists() => errors.required(&field, ""),
                (None, _) => errors.invalid(&field, "must be a string"),
                (Some(""), _) => errors.invalid(&field, "must not be empty"),
                (Some(kind), "kind") => errors.check(&field, |_| names::mixed_case_label(kind)),
                (Some(text), _) if text.matches('/').count() > 1 => {
                    errors.invalid(&field, format_args!("unexpected GroupVersion string: {text}"));
                }
                _ => {}
            }
        }
        metadata::validate_embedded(
            &Cursor::new(&object["metadata"], object_meta()).at(path.child("metadata")),
            errors,
        );
    });
}
