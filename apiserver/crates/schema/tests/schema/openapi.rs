//! The OpenAPI documents.

use coracle_schema::openapi::{self, Dialect, Output, Resource, Subresource};
use coracle_schema::{Value, json};

use crate::shown;

const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/{namespace}/deployments/{name}";

fn resources() -> [Resource; 1] {
    let scale = Subresource::new("scale", "autoscaling/v1", "Scale", &["get", "update"]);
    [Resource::new("apps", "v1", "deployments", "Deployment", true, &["get", "list", "patch", "watch"], vec![scale])]
}

fn written(dialect: Dialect, is_protobuf: bool, foreign: &[u8]) -> Vec<u8> {
    let mut places: [Vec<u8>; openapi::PLACES] = Default::default();
    let mut sink = |place: usize, bytes: &[u8]| places[place].extend(bytes);
    let mut out = Output::new(dialect, is_protobuf, &mut sink);
    openapi::write(&mut out, resources().into_iter()).unwrap();
    out.merge(foreign).unwrap();
    out.finish().unwrap();
    places.concat()
}

fn parsed(document: &[u8]) -> Value {
    serde_json::from_slice(document).unwrap()
}

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(references).collect(),
        Value::Object(members) => members.values().flat_map(references).chain(value["$ref"].as_str()).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn every_reference_resolves() {
    for document in [written(Dialect::V2, false, b"{}"), written(Dialect::V3, false, b"{}")].map(|text| parsed(&text)) {
        let references = references(&document);
        assert!(references.len() > 100);
        for reference in references {
            assert!(
                document.pointer(&reference[1..]).is_some_and(|schema| schema["description"].is_string()),
                "{reference}"
            );
        }
    }
}

#[test]
fn operations_say_what_kubectl_looks_for() {
    let paths = &parsed(&written(Dialect::V3, false, b"{}"))["paths"];
    let patch = &paths[DEPLOYMENT]["patch"];
    let names: Vec<&Value> = patch["parameters"].as_array().unwrap().iter().map(|one| &one["name"]).collect();
    assert_eq!(names, ["dryRun", "fieldManager", "fieldValidation", "force"]);
    assert_eq!(patch["operationId"], "patchAppsV1NamespacedDeployment");
    assert!(patch["requestBody"]["content"]["application/strategic-merge-patch+json"].is_object());
    assert!(paths[DEPLOYMENT]["delete"].is_null());
    let scale = &paths[format!("{DEPLOYMENT}/scale")]["put"]["x-kubernetes-group-version-kind"];
    assert_eq!(*scale, json!({"group": "autoscaling", "version": "v1", "kind": "Scale"}));
}

#[test]
fn a_field_carries_its_markers() {
    let mut document = parsed(&written(Dialect::V3, false, b"{}"));
    let ports = &mut document["components"]["schemas"]["io.k8s.api.core.v1.Container"]["properties"]["ports"];
    let description = ports.as_object_mut().unwrap().remove("description").unwrap();
    assert_eq!(description, openapi::description("api.core.v1.Container", "ports").unwrap());
    let expected = json!({
        "type": "array",
        "items": {"default": {}, "allOf": [{"$ref": "#/components/schemas/io.k8s.api.core.v1.ContainerPort"}]},
        "x-kubernetes-list-map-keys": ["containerPort", "protocol"],
        "x-kubernetes-list-type": "map",
        "x-kubernetes-patch-merge-key": "containerPort",
        "x-kubernetes-patch-strategy": "merge",
    });
    assert_eq!(*ports, expected);
}

#[test]
fn protobuf_loses_no_member_silently() {
    let expected = b"\x0a\x032.0\x82\x01\x0b\x0a\x03x-a\x12\x04\x12\x021\n";
    assert_eq!(openapi::v2_protobuf(br#"{"swagger":"2.0","x-a":1}"#).unwrap(), expected);
    assert_eq!(shown(openapi::v2_protobuf(br#"{"colour":1}"#)), r#"error: unsupported OpenAPI member "colour""#);
    assert!([Dialect::V2, Dialect::V3].iter().all(|dialect| written(*dialect, true, b"{}").len() > 100_000));
}

#[test]
fn another_server_adds_entries_and_replaces_none() {
    let foreign = json!({
        "paths": {"/apis/a/v1/": {"parameters": [{"$ref": "#/parameters/limit"}]}, DEPLOYMENT: {}},
        "definitions": {"a.Thing": {"type": "object"}, "io.k8s.api.core.v1.Container": {}},
        "parameters": {"limit": {"name": "limit", "in": "query", "type": "integer"}},
    });
    let [own, mut merged] =
        [json!({}), foreign.clone()].map(|it| parsed(&written(Dialect::V2, false, it.to_string().as_bytes())));
    for (section, name) in [("paths", "/apis/a/v1/"), ("definitions", "a.Thing")] {
        assert_eq!(merged[section].make_object().remove(name).unwrap(), foreign[section][name]);
    }
    assert_eq!(merged.make_object().remove("parameters").unwrap(), foreign["parameters"]);
    assert_eq!(merged, own);
    let binary = written(Dialect::V2, true, foreign.to_string().as_bytes());
    assert!(String::from_utf8_lossy(&binary).contains("#/parameters/limit"));
}
