//! The OpenAPI documents.

use coracle_schema::openapi::{self, Resource, Subresource};
use coracle_schema::{Value, json};

use crate::shown;

const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/{namespace}/deployments/{name}";

fn resources() -> [Resource; 1] {
    let scale = Subresource::new("scale", "autoscaling/v1", "Scale", &["get", "update"]);
    [Resource::new("apps", "v1", "deployments", "Deployment", true, &["get", "list", "patch", "watch"], vec![scale])]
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
    for document in [openapi::v2(&resources()), openapi::v3(&resources())].map(|text| parsed(&text)) {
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
    let paths = &parsed(&openapi::v3(&resources()))["paths"];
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
    let mut document = parsed(&openapi::v3(&resources()));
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
    assert!(openapi::v2_protobuf(&openapi::v2(&resources())).is_ok());
    assert!(openapi::v3_protobuf(&openapi::v3(&resources())).is_ok());
}
