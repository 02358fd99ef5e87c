//! What keeps pods off a node: its taints, and two old annotations that hold JSON.

use std::collections::HashSet;

use coracle_schema::{Cursor, Members, Path, Value, json, time};

use crate::FieldErrors;
use crate::rules::names;

const TAINTS: &str = "scheduler.alpha.kubernetes.io/taints";
const AVOID_PODS: &str = "scheduler.alpha.kubernetes.io/preferAvoidPods";

pub(super) fn validate(node: &Cursor<'_>, errors: &mut FieldErrors) {
    let annotations = node.get("metadata.annotations");
    let path = annotations.path();
    match read(&annotations.key(TAINTS), &TAINT_LIST) {
        Ok(taints) => validate_taints(&Cursor::untyped(&taints).at(path.child(TAINTS)), errors),
        Err(why) => errors.invalid_value(path, TAINTS, why),
    }
    match read(&annotations.key(AVOID_PODS), &AVOIDED_PODS) {
        Ok(avoided) => validate_avoided(&avoided["preferAvoidPods"], path.child(AVOID_PODS), errors),
        Err(why) => errors.invalid_value(path.child("AvoidPods"), AVOID_PODS, why),
    }
    validate_taints(&node.get("spec.taints").at("metadata.taints"), errors);
}

fn validate_taints(taints: &Cursor<'_>, errors: &mut FieldErrors) {
    let mut seen = HashSet::new();
    for taint in taints.items() {
        let (key, effect) = (taint.get("key"), taint.get("effect"));
        errors.check(&key, names::qualified_name);
        errors.check(&taint.get("value"), |value| {
            let problems = names::label_value(value);
            names::unless(problems.is_empty(), || problems.join(";"))
        });
        if errors.require(&effect) {
            errors.one_of(&effect, &["NoSchedule", "PreferNoSchedule", "NoExecute"]);
        }
        if !seen.insert((key.str(), effect.str())) {
            let detail = "taints must be unique by key and effect pair";
            errors.add(crate::CauseType::Duplicate, &taint, Some(taint.value()), detail);
        }
    }
}

fn validate_avoided(entries: &Value, path: Path, errors: &mut FieldErrors) {
    for entry in Cursor::untyped(entries).at(path).items() {
        let signature = entry.path().child("PodSignature");
        let owner = entry.get("podSignature.podController");
        if !owner.exists() {
            errors.required(signature, "");
        } else if !owner.get("controller").bool() {
            errors.invalid_value(signature.child("PodController.Controller"), false, "must point to a controller");
        }
    }
}

/// The form of an annotation's JSON. The type table does not serve here: field names match in any case.
enum Shape {
    Text,
    Flag,
    Time,
    List(&'static Shape),
    Fields(&'static [(&'static str, Shape)]),
}

const TAINT_LIST: Shape = Shape::List(&Shape::Fields(&[
    ("key", Shape::Text),
    ("value", Shape::Text),
    ("effect", Shape::Text),
    ("timeAdded", Shape::Time),
]));

const OWNER: Shape = Shape::Fields(&[
    ("apiVersion", Shape::Text),
    ("kind", Shape::Text),
    ("name", Shape::Text),
    ("uid", Shape::Text),
    ("controller", Shape::Flag),
    ("blockOwnerDeletion", Shape::Flag),
]);

const AVOIDED_POD: Shape = Shape::Fields(&[
    ("podSignature", Shape::Fields(&[("podController", OWNER)])),
    ("evictionTime", Shape::Time),
    ("reason", Shape::Text),
    ("message", Shape::Text),
]);

const AVOIDED_PODS: Shape = Shape::Fields(&[("preferAvoidPods", Shape::List(&AVOIDED_POD))]);

fn read(annotation: &Cursor<'_>, shape: &Shape) -> Result<Value, String> {
    if annotation.is_empty() {
        return Ok(Value::Null);
    }
    fit(&json::parse(annotation.str().as_bytes()).map_err(|error| error.to_string())?.value, shape)
}

/// The known fields of `value`, under their proper names.
fn fit(value: &Value, shape: &Shape) -> Result<Value, String> {
    match (value, shape) {
        (Value::Null, _) | (Value::String(_), Shape::Text) | (Value::Bool(_), Shape::Flag) => Ok(value.clone()),
        (Value::String(text), Shape::Time) => time::parse(text).map(|_| value.clone()).map_err(|why| why.to_string()),
        (Value::Array(items), Shape::List(shape)) => items.iter().map(|item| fit(item, shape)).collect(),
        (Value::Object(members), Shape::Fields(fields)) => {
            let mut known = Members::new();
            for (key, member) in members {
                if let Some((name, shape)) = fields.iter().find(|field| field.0.eq_ignore_ascii_case(key)) {
                    known.insert((*name).to_owned(), fit(member, shape).map_err(|why| format!("{name}: {why}"))?);
                }
            }
            Ok(known.into())
        }
        (_, Shape::Text | Shape::Time) => Err("must be a JSON string".to_owned()),
        (_, Shape::Flag) => Err("must be true or false".to_owned()),
        (_, Shape::List(_)) => Err("must be a JSON array".to_owned()),
        (_, Shape::Fields(_)) => Err("must be a JSON object".to_owned()),
    }
}
