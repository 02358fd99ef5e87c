//! The part of an answer that two servers must agree on.

use coracle_conformance::{Answer, DROPPED, differing_places, key_managed_fields};
use serde_json::{Value, json};

use crate::parts::items;

/// Each way in which the reference's answer and the other server's differ.
pub fn differences([left, right]: &[Answer; 2], with_messages: bool) -> Vec<String> {
    match (left.code, right.code) {
        // kube-apiserver meets some bad input with a bare 500 or with no answer, which is not to be copied.
        (500 | DROPPED, 400 | 422) => Vec::new(),
        _ if left.code != right.code || right.code == DROPPED => {
            let [said_left, said_right] = [left, right].map(|answer| &answer.body["message"]);
            vec![format!("left {} {said_left}, right {} {said_right}", left.code, right.code)]
        }
        _ => between(&outcome(left, with_messages), &outcome(right, with_messages)),
    }
}

pub fn between(left: &Value, right: &Value) -> Vec<String> {
    differing_places(left, right).into_iter().map(|(path, detail)| format!("{path}: {detail}")).collect()
}

fn outcome(answer: &Answer, with_messages: bool) -> Value {
    let mut body = answer.body.clone();
    let mut outcome = json!({"warnings": {}, "causes": {}});
    for warning in &answer.warnings {
        outcome["warnings"][warning] = true.into();
    }
    if answer.code < 300 {
        mask(&mut body);
        mask_table(&mut body);
        outcome["body"] = body;
        return outcome;
    }
    outcome["reason"] = body["reason"].clone();
    for cause in items(&body["details"]["causes"]) {
        let parts = ["field", "reason", "message"].map(|part| cause[part].as_str().unwrap_or_default());
        outcome["causes"][parts[..if with_messages { 3 } else { 2 }].join(" ")] = true.into();
    }
    if with_messages && body["details"]["causes"].is_null() {
        outcome["message"] = body["message"].take();
    }
    outcome
}

/// Hides what a server chose for itself in an object, a list, a table or a Status.
fn mask(document: &mut Value) {
    for part in ["metadata", "details"] {
        let Some(metadata) = document.get_mut(part) else { continue };
        key_managed_fields(metadata);
        for name in ["uid", "resourceVersion", "creationTimestamp", "deletionTimestamp", "continue"] {
            metadata.get_mut(name).filter(|value| **value != "").into_iter().for_each(|value| *value = "any".into());
        }
    }
    for part in ["items", "rows"] {
        document.get_mut(part).and_then(Value::as_array_mut).into_iter().flatten().for_each(mask);
    }
    document.get_mut("object").into_iter().for_each(mask);
}

/// Hides the age of what was made during the run, and each server's own words about its standard columns.
fn mask_table(table: &mut Value) {
    let Some(Value::Array(columns)) = table.get_mut("columnDefinitions") else { return };
    let mut ages = Vec::new();
    for (index, column) in columns.iter_mut().enumerate() {
        ages.extend((column["type"] == "date" || column["name"] == "Age").then_some(index));
        if !column["name"].as_str().is_some_and(|name| name.starts_with("Column")) {
            column["description"].take();
        }
    }
    for row in table["rows"].as_array_mut().into_iter().flatten() {
        for &index in &ages {
            let recent = |cell: &&mut Value| cell.as_str().is_some_and(|age| age.ends_with(['s', 'm']));
            row["cells"].get_mut(index).filter(recent).into_iter().for_each(|cell| *cell = "recent".into());
        }
    }
}
