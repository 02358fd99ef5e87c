//! Comparing what two servers gave for one request.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

/// Each place at which two documents differ: its path, and a text such as `left 1, right nothing`.
pub fn differing_places(left: &Value, right: &Value) -> Vec<(String, String)> {
    let mut found = Vec::new();
    walk("", Some(left), Some(right), &mut found);
    found
}

fn walk(path: &str, left: Option<&Value>, right: Option<&Value>, found: &mut Vec<(String, String)>) {
    match (left, right) {
        _ if left == right => {}
        (Some(Value::Object(left)), Some(Value::Object(right))) => {
            for name in left.keys().chain(right.keys()).collect::<BTreeSet<_>>() {
                walk(&format!("{path}/{name}"), left.get(name), right.get(name), found);
            }
        }
        (Some(Value::Array(left)), Some(Value::Array(right))) if left.len() == right.len() => {
            for (index, (left, right)) in left.iter().zip(right).enumerate() {
                walk(&format!("{path}/{index}"), Some(left), Some(right), found);
            }
        }
        _ => {
            let show = |value: Option<&Value>| value.map_or("nothing".to_owned(), Value::to_string);
            found.push((path.to_owned(), format!("left {}, right {}", show(left), show(right))));
        }
    }
}

/// Puts the fields in `managedFields` under their owners' names. The entries' times and order depend on the clock.
pub fn key_managed_fields(metadata: &mut Value) {
    let Some(list) = metadata.get_mut("managedFields") else { return };
    let mut keyed = Map::new();
    for entry in list.as_array().into_iter().flatten() {
        let parts = ["manager", "operation", "apiVersion", "subresource"].map(|name| entry[name].as_str());
        let mut owner = parts.into_iter().flatten().collect::<Vec<_>>().join(" ");
        while keyed.contains_key(&owner) {
            owner += " again";
        }
        keyed.insert(owner, entry["fieldsV1"].clone());
    }
    *list = keyed.into();
}
