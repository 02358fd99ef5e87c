//! Each default in a schema must itself be a value that the schema keeps and accepts.

use coracle_schema::{Cursor, Path, Value, json};

use crate::FieldErrors;
use crate::custom::rules::check_default;
use crate::custom::schema::{RESOURCE_MEMBERS, Schema};
use crate::custom::{Origin, check, check_embedded};

pub(super) fn validate(root: &Cursor<'_>, errors: &mut FieldErrors) {
    visit(&Schema::root(root.value()), root.path(), &[], errors);
}

/// `trail` leads here from the resource whose type or metadata this is a part of. `None` in it is a list's item.
fn visit(schema: &Schema, path: &Path, trail: &[Option<&str>], errors: &mut FieldErrors) {
    let trail = if schema.is_resource { &[] } else { trail };
    if let Some(default) = &schema.default {
        let (path, mut found) = (path.child("default"), FieldErrors::under(errors.release()));
        if trail.is_empty() {
            if schema.would_lose_fields(default) {
                errors.invalid_value(&path, default.clone(), "must not have unknown fields");
            }
            check_resources(schema, default.clone(), &path, &mut found);
        } else {
            check_as_metadata(default, trail, &path, &mut found);
        }
        if found.is_empty() {
            let mut within = FieldErrors::under(errors.release());
            check(schema, default, None, &Path::default(), &mut within);
            found.append_under(&path, within);
        }
        if found.is_empty() {
            check_default(schema, default, &path, &mut found);
        }
        errors.append(found);
    }
    let further = |step, starts: bool| if starts || !trail.is_empty() { [trail, &[step]].concat() } else { Vec::new() };
    for (name, property) in &schema.properties {
        let trail = further(Some(name.as_str()), schema.is_resource && RESOURCE_MEMBERS.contains(&name.as_str()));
        visit(property, &path.child("properties").key(name), &trail, errors);
    }
    schema.items.iter().for_each(|items| visit(items, &path.child("items"), &further(None, false), errors));
}

fn check_resources(schema: &Schema, mut value: Value, path: &Path, errors: &mut FieldErrors) {
    match schema.prune(&mut value, Origin::Client) {
        Ok(_) => check_embedded(schema, &value, path, true, errors),
        Err(error) => errors.invalid_value(path, value, error),
    }
}

/// Builds the smallest resource that has the default in its place.
fn check_as_metadata(default: &Value, trail: &[Option<&str>], path: &Path, errors: &mut FieldErrors) {
    let wrap = |inner: Value, step: &Option<&str>| match *step {
        Some(name) => json!({name: inner}),
        None => json!([inner]),
    };
    let mut resource = trail.iter().rev().fold(default.clone(), wrap);
    for (name, stand_in) in [("apiVersion", "v1"), ("kind", "Any")] {
        resource.as_object_mut().into_iter().for_each(|members| members.insert_missing(name, stand_in.into()));
    }
    let mut found = FieldErrors::under(errors.release());
    check_resources(&Schema::root(&json!({})), resource, &Path::default(), &mut found);
    if !found.is_empty() {
        let problems = found.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        errors.invalid_value(path, default.clone(), format_args!("must result in valid metadata: {problems}"));
    }
}
