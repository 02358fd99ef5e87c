use serde_json::json;

use crate::harness::Kind;

fn kind() -> Kind {
    Kind::new("v1", "ConfigMap", json!({}))
}

#[test]
fn every_bad_field_is_reported() {
    kind().check_create(
        json!({"metadata": {
            "name": "A", "labels": {"a": "-"}, "annotations": {"a/b/c": ""}, "finalizers": ["mine"],
            "ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "p"}],
        }}),
        &[
            "Invalid metadata.name",
            "Invalid metadata.labels",
            "Invalid metadata.annotations",
            "Invalid metadata.finalizers[0]",
            "Invalid metadata.ownerReferences.uid",
        ],
    );
    kind().check_create(json!({"metadata": {"name": null}}), &["Required metadata.name"]);
}

#[test]
fn a_deleted_object_takes_no_new_finalizer() {
    let deleted = || json!({"metadata": {"deletionTimestamp": "2025-01-01T00:00:00Z", "finalizers": ["a.io/x"]}});
    kind().check_update(
        "",
        deleted(),
        json!({"metadata": {"finalizers": ["a.io/y"]}}),
        &["Forbidden metadata.finalizers"],
    );
    kind().check_update("", json!({}), deleted(), &["Invalid metadata.deletionTimestamp"]);
    let kept = kind().updated("", deleted(), json!({"metadata": {"deletionTimestamp": null, "generation": 7}}));
    assert_eq!(kept["metadata"]["deletionTimestamp"], "2025-01-01T00:00:00Z");
    assert_eq!(kept["metadata"]["generation"], json!(null));
}
