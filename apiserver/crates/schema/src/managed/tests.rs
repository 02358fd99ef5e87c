//! Sequences of writes, and the owners that they leave.

use jiff::Timestamp;

use super::{ApplyError, Convert, Write, absorb_scale_entries, same_but_for_times, scale_entries};
use crate::{Members, Type, Value, json, normalize, patch, yaml};

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

/// Carries out one step on the object `a`, and returns what is stored.
fn perform(write: Write, kind: &str, live: Option<&Value>, verb: &str, body: &Value) -> Result<Value, ApplyError> {
    let mut object = json!({"apiVersion": write.api_version, "kind": kind, "metadata": {"name": "a"}});
    if verb == "patch" {
        object = live.unwrap().clone();
        patch::json(&mut object, body).unwrap();
    } else {
        let metadata = object["metadata"].as_object_mut().unwrap();
        metadata.extend(body["metadata"].as_object().cloned().unwrap_or_default());
        let rest = body.as_object().unwrap().iter().filter(|(name, _)| *name != "metadata");
        rest.for_each(|(name, value)| object[name] = value.clone());
    }
    if matches!(verb, "apply" | "force") {
        object = write.apply(live, &object, verb == "force")?;
        normalize(&mut object, write.ty).unwrap();
    } else {
        normalize(&mut object, write.ty).unwrap();
        write.update(live, &mut object);
    }
    Ok(object)
}

/// One member of each entry, by manager.
fn by_manager(object: &Value, member: &str) -> Value {
    let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
    let pair = |entry: &Value| (entry["manager"].as_str().unwrap().to_owned(), entry[member].clone());
    entries.map(pair).collect::<Members>().into()
}

fn check(case: &Value) {
    let (name, kind) = (&case["name"], case["kind"].as_str().unwrap());
    let mut outcome = Ok(None);
    for step in case["steps"].as_array().unwrap() {
        let write = Write::new(Type::kind("v1", kind).unwrap(), "v1", step[0].as_str().unwrap(), at(0));
        let live = outcome.unwrap_or_else(|error| panic!("{name}: {error}"));
        outcome = perform(write, kind, live.as_ref(), step[1].as_str().unwrap(), &step[2]).map(Some);
    }
    match outcome {
        Ok(object) => {
            let object = object.unwrap();
            assert_eq!(by_manager(&object, "fieldsV1"), case["owners"], "{name}");
            assert_eq!(object.pointer(case["at"].as_str().unwrap()).unwrap_or(&Value::Null), &case["value"], "{name}");
        }
        Err(error) => assert_eq!(case["refusal"], error.to_string(), "{name}"),
    }
}

#[test]
fn writes_end_as_they_do_in_kube_apiserver() {
    let cases = crate::json::read(&yaml::to_json(include_bytes!("cases.yaml")).unwrap().json).unwrap();
    cases["cases"].as_array().unwrap().iter().for_each(check);
}

#[test]
fn a_time_moves_only_with_a_change() {
    let step = |live, manager, second, verb, body| {
        let write = Write::new(Type::kind("v1", "ConfigMap").unwrap(), "v1", manager, at(second));
        perform(write, "ConfigMap", live, verb, &body).unwrap()
    };
    let first = step(None, "a", 1, "apply", json!({"data": {"a": "1"}}));
    assert_eq!(step(Some(&first), "a", 2, "apply", json!({"data": {"a": "1"}})), first);
    assert_eq!(step(Some(&first), "b", 2, "patch", json!([])), first);

    let shared = step(Some(&first), "b", 2, "apply", json!({"data": {"a": "1"}}));
    assert_eq!(by_manager(&shared, "time"), json!({"a": "1970-01-01T00:00:01Z", "b": null}));
    assert!(!same_but_for_times(&shared, &first));

    // `immutable: null` is a change until it is normalized away.
    let config = json!({"immutable": null});
    let second = step(Some(&first), "b", 2, "apply", config.clone());
    let third = step(Some(&second), "b", 3, "apply", config);
    assert_eq!(third["metadata"]["managedFields"][1]["time"], "1970-01-01T00:00:03Z");
    assert!(same_but_for_times(&third, &second));
}

fn deployments(manager: &str) -> Write<'_> {
    Write::new(Type::kind("apps/v1", "Deployment").unwrap(), "apps/v1", manager, at(0))
}

#[test]
fn an_endpoint_owns_only_what_it_writes() {
    let body = json!({"spec": {"replicas": 1}, "status": {"replicas": 1}});
    let object = perform(deployments("a").ignoring(&["status"]), "Deployment", None, "apply", &body).unwrap();
    let body = json!({"spec": {"replicas": 2}, "status": {"replicas": 2}});
    let write = deployments("b").subresource("status").ignoring(&["spec"]);
    let object = perform(write, "Deployment", Some(&object), "apply", &body).unwrap();
    let expected = json!({"a": {"f:spec": {"f:replicas": {}}}, "b": {"f:status": {"f:replicas": {}}}});
    assert_eq!(by_manager(&object, "fieldsV1"), expected);
    assert_eq!(by_manager(&object, "subresource"), json!({"a": null, "b": "status"}));
}

#[test]
fn scaling_takes_the_replica_count() {
    let body = json!({"spec": {"replicas": 1, "paused": true}});
    let mut parent = perform(deployments("a"), "Deployment", None, "apply", &body).unwrap();
    let metadata = json!({"name": "a", "managedFields": scale_entries(&parent, &|_| Some("spec.replicas"))});
    let live = json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata, "spec": {"replicas": 1}});
    let write = Write::new(Type::kind("autoscaling/v1", "Scale").unwrap(), "autoscaling/v1", "b", at(0));
    let scale =
        |verb| perform(write.subresource("scale"), "Scale", Some(&live), verb, &json!({"spec": {"replicas": 2}}));

    let refusal = r#"Apply failed with 1 conflict: conflict with "a": .spec.replicas"#;
    assert_eq!(scale("apply").unwrap_err().to_string(), refusal);
    absorb_scale_entries(
        &mut parent,
        "apps/v1",
        &|_| Some("spec.replicas"),
        &scale("update").unwrap()["metadata"]["managedFields"],
    );
    let expected = json!({"a": {"f:spec": {"f:paused": {}}}, "b": {"f:spec": {"f:replicas": {}}}});
    assert_eq!(by_manager(&parent, "fieldsV1"), expected);
    assert_eq!(by_manager(&parent, "apiVersion"), json!({"a": "apps/v1", "b": "apps/v1"}));
}

/// A kind without a schema, whose `old` in `v1` is `new` in `v2`.
struct Renaming;

impl Convert for Renaming {
    fn convert(&self, object: &Value, api_version: &str) -> Option<(Value, &Type)> {
        let mut object = object.as_object()?.clone();
        let value = object.remove("old").or_else(|| object.remove("new"));
        object.extend(value.map(|value| (if api_version == "v1" { "old" } else { "new" }.to_owned(), value)));
        object.insert("apiVersion".to_owned(), api_version.into());
        Some((object.into(), &Type::Any))
    }
}

#[test]
fn fields_are_owned_across_versions() {
    let apply = |live: Option<&Value>, manager, version, body| {
        let live = live.map(|live| Renaming.convert(live, version).unwrap().0);
        let write = Write::new(&Type::Any, version, manager, at(0)).converting(&Renaming);
        perform(write, "Widget", live.as_ref(), "apply", &body)
    };
    let object = apply(None, "a", "v1", json!({"old": {"list": [1], "other": 1}})).unwrap();
    assert_eq!(by_manager(&object, "fieldsV1"), json!({"a": {"f:old": {".": {}, "f:list": {}, "f:other": {}}}}));

    let refusal = apply(Some(&object), "b", "v2", json!({"new": {"list": [1, 2]}})).unwrap_err();
    assert_eq!(refusal.to_string(), r#"Apply failed with 1 conflict: conflict with "a": .old.list"#);
    let object = apply(Some(&object), "b", "v2", json!({"new": {"list": [1]}})).unwrap();
    assert_eq!(apply(Some(&object), "a", "v2", json!({})).unwrap()["new"], json!({"list": [1]}));
}
