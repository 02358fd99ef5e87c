//! The part of an answer that two servers must agree on.

use anyhow::Result;
use coracle_conformance::{Response, differing_places, key_managed_fields};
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
            key_managed_fields(&mut body["metadata"]);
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

/// The first few places at which two outcomes differ, one to a line.
pub fn differences(left: &Value, right: &Value) -> Vec<String> {
    let places = differing_places(left, right).into_iter().take(MAX_SHOWN);
    places.map(|(path, detail)| format!("    {}: {detail:.800}", path.escape_debug())).collect()
}
