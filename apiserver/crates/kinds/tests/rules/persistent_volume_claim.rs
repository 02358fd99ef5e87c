use coracle_schema::{Value, json};

use crate::harness::Kind;

fn kind() -> Kind {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}});
    Kind::new("v1", "PersistentVolumeClaim", json!({"spec": spec}))
}

fn size(amount: &str) -> Value {
    json!({"spec": {"resources": {"requests": {"storage": amount}}}})
}

#[test]
fn a_claim_asks_for_a_size_and_a_way_of_access() {
    kind().check_create(json!({"spec": null}), &["Required spec.accessModes", "Required spec.resources[storage]"]);
    kind().check_create(size("0"), &["Invalid spec.resources[storage]"]);
    let modes = json!({"spec": {"accessModes": ["ReadWriteOncePod", "ReadOnlyMany", "X"]}});
    kind().check_create(modes, &["NotSupported spec.accessModes", "Forbidden spec.accessModes"]);
    assert_eq!(kind().created(json!({"status": {"phase": "Bound"}}))["status"], json!({"phase": "Pending"}));
}

#[test]
fn the_two_data_sources_mirror_each_other() {
    let sources = |spec: Value| {
        let created = kind().created(json!({"spec": spec}));
        ["dataSource", "dataSourceRef"].map(|field| created["spec"][field]["name"].clone())
    };
    let custom = json!({"apiGroup": "a.io", "kind": "X", "name": "s"});
    assert_eq!(sources(json!({"dataSource": {"kind": "PersistentVolumeClaim", "name": "s"}})), ["s", "s"]);
    assert_eq!(sources(json!({"dataSourceRef": custom})), ["s", "s"]);
    assert_eq!(sources(json!({"dataSource": custom})), [Value::Null, Value::Null]);
    assert_eq!(sources(json!({"dataSourceRef": {"kind": "X", "namespace": "b"}})), [Value::Null, Value::Null]);
    let differing = json!({"dataSource": {"kind": "PersistentVolumeClaim", "name": "s"}, "dataSourceRef": custom});
    kind().check_create(json!({"spec": differing}), &["Invalid spec"]);
}

#[test]
fn only_a_bound_claim_is_resized() {
    let bound = || json!({"status": {"phase": "Bound", "capacity": {"storage": "1Gi"}}});
    kind().check_update("", json!({}), size("3Gi"), &["Forbidden spec"]);
    kind().check_update("", bound(), size("3Gi"), &[]);
    kind().check_update("", bound(), size("1500Mi"), &[]);
    kind().check_update("", bound(), size("1Gi"), &["Forbidden spec.resources.requests.storage"]);
    kind().check_update(
        "",
        bound(),
        json!({"spec": {"volumeMode": "Block"}}),
        &["Forbidden spec", "Invalid volumeMode"],
    );
}

#[test]
fn the_volume_and_the_class_are_set_once() {
    let class = |name: &str| json!({"spec": {"storageClassName": name}});
    let annotated = || json!({"metadata": {"annotations": {"volume.beta.kubernetes.io/storage-class": "a"}}});
    kind().check_update("", json!({}), json!({"spec": {"volumeName": "v", "storageClassName": "a"}}), &[]);
    kind().check_update("", class("a"), class("b"), &["Forbidden spec"]);
    kind().check_update("", annotated(), class("a"), &[]);
    kind().check_update("", annotated(), class("b"), &["Forbidden spec"]);
    let cause = "Invalid metadata.annotations.volume.beta.kubernetes.io/storage-class";
    kind().check_update("", json!({}), annotated(), &[cause]);
}

#[test]
fn the_status_tracks_only_storage_and_third_party_resources() {
    kind().check_update(
        "status",
        json!({}),
        json!({"status": {"allocatedResources": {"cpu": "1", "a.io/b": "-1"}, "allocatedResourceStatuses": {"storage": "X"}}}),
        &[
            "NotSupported status.allocatedResources",
            "Invalid status.allocatedResources[a.io/b]",
            "NotSupported status.allocatedResourceStatuses",
        ],
    );
}
