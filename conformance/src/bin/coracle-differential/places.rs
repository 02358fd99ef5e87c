//! The places in an object at which a value is, or could be.

use serde_json::Value;

use crate::schema::{Schema, Shape};

/// Fields that say which object a request is about, or that the server keeps.
const FIXED: [&str; 11] = [
    "/apiVersion",
    "/kind",
    "/metadata/creationTimestamp",
    "/metadata/deletionGracePeriodSeconds",
    "/metadata/deletionTimestamp",
    "/metadata/generation",
    "/metadata/managedFields",
    "/metadata/namespace",
    "/metadata/resourceVersion",
    "/metadata/selfLink",
    "/metadata/uid",
];

/// A field by the name of its struct and its own name. The items of a list or map have that field's role, nested.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Role<'a> {
    pub owner: &'a str,
    pub field: &'a str,
    pub nested: bool,
}

#[derive(Clone)]
pub struct Place<'a> {
    /// A JSON pointer.
    pub pointer: String,
    pub schema: Schema<'a>,
    pub role: Role<'a>,
    pub present: bool,
    pub required: bool,
}

impl Place<'_> {
    /// Sets the value, or removes it.
    pub fn put(&self, object: &mut Value, value: Option<Value>) {
        let Some((parent, last)) = self.pointer.rsplit_once('/') else { return };
        let key = last.replace("~1", "/").replace("~0", "~");
        match (object.pointer_mut(parent), value, key.parse::<usize>()) {
            (Some(Value::Object(members)), Some(value), _) => _ = members.insert(key, value),
            (Some(Value::Object(members)), None, _) => _ = members.remove(&key),
            (Some(Value::Array(items)), value, Ok(index)) if index < items.len() => {
                items.splice(index..=index, value);
            }
            _ => {}
        }
    }
}

/// Every value in `object`, and every absent field of a struct in it.
pub fn all<'a>(object: &Value, schema: Schema<'a>) -> Vec<Place<'a>> {
    let role = Role { owner: "", field: "", nested: false };
    let mut found = Vec::new();
    below(object, &Place { pointer: String::new(), schema, role, present: true, required: true }, &mut found);
    found
}

fn below<'a>(value: &Value, parent: &Place<'a>, found: &mut Vec<Place<'a>>) {
    let mut visit = |key: &str, value: &Value, schema, role, required| {
        let pointer = format!("{}/{}", parent.pointer, key.replace('~', "~0").replace('/', "~1"));
        if !FIXED.contains(&pointer.as_str()) {
            let place = Place { pointer, schema, role, present: !value.is_null(), required };
            below(value, &place, found);
            found.push(place);
        }
    };
    let nested = Role { nested: true, ..parent.role };
    match (parent.schema.shape(), value) {
        (Shape::Struct, Value::Object(_)) => parent.schema.fields().for_each(|(field, schema)| {
            let role = Role { owner: parent.schema.name, field, nested: false };
            visit(field, &value[field], schema, role, parent.schema.requires(field));
        }),
        (Shape::List(schema), Value::Array(items)) => {
            items.iter().enumerate().for_each(|(index, item)| visit(&index.to_string(), item, schema, nested, false));
        }
        (Shape::Map(schema), Value::Object(members)) => {
            members.iter().for_each(|(key, member)| visit(key, member, schema, nested, false));
        }
        _ => {}
    }
}
