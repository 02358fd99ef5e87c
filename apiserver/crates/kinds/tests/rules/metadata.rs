use coracle_schema::json;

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
            "Required metadata.ownerReferences[0].uid",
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

#[test]
fn most_kinds_check_the_prefix_on_updates_too() {
    let prefix = |prefix: &str| json!({"metadata": {"generateName": prefix}});
    let refused = &["Invalid metadata.generateName"];
    let node = Kind::new("v1", "Node", json!({}));
    node.check_update("", json!({}), prefix("A_"), refused);
    node.check_update("status", json!({}), prefix("A_"), &[]);
    node.check_update("status", json!({}), prefix("a/"), refused);
    Kind::new("v1", "ResourceQuota", json!({})).check_update("", json!({}), prefix("A_"), &[]);
}
