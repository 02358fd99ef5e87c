//! The part of an answer that two servers must agree on.

use std::collections::BTreeSet;

use anyhow::Result;
use coracle_conformance::Response;
use serde_json::{Value, json};

/// Members whose values each server picks for itself. Only their presence is compared.
const PICKED: [&str; 8] = [
    "clusterIP",
    "clusterIPs",
    "creationTimestamp",
    "healthCheckNodePort",
    "lastTransitionTime",
    "nodePort",
    "resourceVersion",
    "uid",
];
const MAX_SHOWN: usize = 6;

pub fn of(response: &Response) -> Result<Value> {
    let mut body = response.json()?;
    Ok(match response.code {
        200..300 => {
            mask(&mut body);
            key_entries(&mut body);
            json!({"code": response.code, "object": body})
        }
        409 => {
            // kube-apiserver lists the managers in a random order.
            let mut causes = body["details"]["causes"].as_array().cloned().unwrap_or_default();
            causes.sort_by_key(|cause| cause["message"].to_string());
            json!({"code": 409, "message": body["message"], "causes": causes})
        }
        // kube-apiserver meets some bad input with 500, where others answer 400 or 422.
        400 | 422 | 500 => json!({"code": "refused"}),
        code => json!({"code": code}),
    })
}

fn mask(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(mask),
        Value::Object(members) => {
            for (name, member) in members {
                if PICKED.contains(&name.as_str()) { *member = "any".into() } else { mask(member) }
            }
        }
        _ => {}
    }
}

/// Puts the entries of `managedFields` under their owners' names and drops their times, which decide their order.
fn key_entries(object: &mut Value) {
    let Some(list) = object.pointer_mut("/metadata/managedFields") else { return };
    let mut keyed = json!({});
    for entry in list.as_array().into_iter().flatten() {
        let parts = ["manager", "operation", "apiVersion", "subresource"].map(|name| entry[name].as_str());
        let mut owner = parts.into_iter().flatten().collect::<Vec<_>>().join(" ");
        while keyed.get(&owner).is_some() {
            owner += " again";
        }
        keyed[owner] = entry["fieldsV1"].clone();
    }
    *list = keyed;
}

/// The first few places at which two outcomes differ, one to a line.
pub fn differences(left: &Value, right: &Value) -> Vec<String> {
    fn walk(path: &str, left: Option<&Value>, right: Option<&Value>, found: &mut Vec<String>) {
        match (left, right) {
            _ if left == right || found.len() == MAX_SHOWN => {}
            (Some(Value::Object(left)), Some(Value::Object(right))) => {
                for name in left.keys().chain(right.keys()).collect::<BTreeSet<_>>() {
                    walk(&format!("{path}/{}", name.escape_debug()), left.get(name), right.get(name), found);
                }
            }
            _ => {
                let show = |value: Option<&Value>| value.map_or("nothing".to_owned(), Value::to_string);
                found.push(format!("    {path}: left has {:.400}, right has {:.400}", show(left), show(right)));
            }
        }
    }
    let mut found = Vec::new();
    walk("", Some(left), Some(right), &mut found);
    found
}
