use coracle_schema::{Value, json};

use crate::harness::Kind;

fn kind(name: &str, valid: Value) -> Kind {
    Kind::new("storage.k8s.io/v1", name, valid)
}

#[test]
fn a_storage_class_keeps_how_it_provisions() {
    let class = kind("StorageClass", json!({"provisioner": "A.b/C"}));
    let term = |values: [&str; 2]| json!({"matchLabelExpressions": [{"key": "a", "values": values}]});
    class.check_create(
        json!({"reclaimPolicy": "Recycle", "parameters": {"": "a"}, "allowedTopologies": [term(["b", "c"]), term(["c", "b"])]}),
        &["NotSupported reclaimPolicy", "Invalid parameters", "Duplicate allowedTopologies[1].matchLabelExpressions"],
    );
    class.check_update(
        "",
        json!({}),
        json!({"parameters": {"a": "b"}, "volumeBindingMode": "WaitForFirstConsumer", "allowVolumeExpansion": true}),
        &["Invalid parameters", "Invalid volumeBindingMode"],
    );
    let marked = json!({"metadata": {"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}});
    assert_eq!(class.cells(marked), json!(["a (default)", "A.b/C", "Delete", "Immediate", false, "90s"]));
}

#[test]
fn an_attributes_class_needs_parameters() {
    let class = kind("VolumeAttributesClass", json!({"driverName": "a", "parameters": {"a": ""}}));
    class.check_create(json!({"parameters": null}), &["Required parameters"]);
    class.check_update("", json!({}), json!({"driverName": "b"}), &["Forbidden driverName"]);
}

#[test]
fn a_driver_counts_generations_from_its_first_change() {
    let driver = kind("CSIDriver", json!({})).at("1.34");
    let generation = |spec| driver.updated("", json!({}), json!({"spec": spec}))["metadata"]["generation"].clone();
    assert_eq!(generation(json!({"nodeAllocatableUpdatePeriodSeconds": 10})), Value::Null);
    assert_eq!(generation(json!({"podInfoOnMount": true})), 1);
    driver.check_update(
        "",
        json!({}),
        json!({"spec": {"attachRequired": false, "tokenRequests": [{"expirationSeconds": 599}, {}]}}),
        &[
            "Invalid spec.attachedRequired",
            "Invalid spec.tokenRequests[0].expirationSeconds",
            "Duplicate spec.tokenRequests[1].audience",
        ],
    );
}

#[test]
fn a_node_swaps_drivers_but_does_not_edit_them() {
    let driver = |name: &str, id: &str| json!({"spec": {"drivers": [{"name": name, "nodeID": id}]}});
    let node = kind("CSINode", driver("a", "1"));
    node.check_create(driver("A_", ""), &["Invalid spec.drivers[0].name", "Required spec.drivers[0].nodeID"]);
    node.check_update("", json!({}), driver("b", "2"), &[]);
    node.check_update("", json!({}), driver("a", "2"), &["Invalid spec.drivers"]);
    let limited = json!({"spec": {"drivers": [{"name": "a", "nodeID": "1", "allocatable": {"count": 4}}]}});
    node.check_update("", json!({}), limited.clone(), &[]);
    node.at("1.34").check_update("", json!({}), limited, &["Invalid spec.drivers"]);
}

#[test]
fn the_health_of_a_node_is_dropped_unless_it_is_stored() {
    let node = kind("CSINode", json!({}));
    let health = json!({"status": {"storageHealth": [{"name": "a"}]}});
    assert_eq!(node.updated("status", json!({}), health.clone())["status"], json!({}));
    assert_eq!(node.updated("status", health.clone(), json!({}))["status"], health["status"]);
}

#[test]
fn a_driver_gets_the_fields_of_its_minor() {
    let driver = || kind("CSIDriver", json!({"spec": {"tokenRequests": [{"audience": "a"}]}}));
    let in_secrets = json!({"spec": {"serviceAccountTokenInSecrets": true}});
    let fields = |driver: Kind| {
        let spec = driver.created(in_secrets.clone())["spec"].take();
        json!([spec["serviceAccountTokenInSecrets"], spec["preventPodSchedulingIfMissing"]])
    };
    assert_eq!(fields(driver()), json!([true, false]));
    assert_eq!(fields(driver().at("1.36")), json!([true, null]));
    assert_eq!(fields(driver().at("1.34")), json!([null, null]));
    assert_eq!([json!({}), in_secrets].map(|change| driver().warnings(change).len()), [1, 0]);
    driver().check_create(
        json!({"spec": {"serviceAccountTokenInSecrets": false, "tokenRequests": null}}),
        &["Invalid spec.serviceAccountTokenInSecrets"],
    );
}

#[test]
fn only_the_amounts_of_a_capacity_change() {
    let capacity = kind("CSIStorageCapacity", json!({"storageClassName": "a"}));
    capacity.check_create(json!({"capacity": "-1", "maximumVolumeSize": "-1"}), &["Invalid capacity"]);
    capacity.check_update("", json!({}), json!({"capacity": "1", "nodeTopology": {}}), &["Invalid nodeTopology"]);
}

#[test]
fn an_attachment_has_one_source_and_a_status_that_leaves_metadata_alone() {
    let spec = json!({"attacher": "a", "nodeName": "a", "source": {"persistentVolumeName": "a"}});
    let attachment = kind("VolumeAttachment", json!({"spec": spec})).at("1.34");
    let inline = json!({"accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/a"}, "claimRef": {}});
    attachment.check_create(json!({"spec": {"source": {"inlineVolumeSpec": inline}}}), &["Forbidden spec.source"]);
    attachment.check_create(
        json!({"spec": {"source": {"inlineVolumeSpec": inline, "persistentVolumeName": null}}}),
        &["Required spec.source.inlineVolumeSpec.csi", "Forbidden spec.source.inlineVolumeSpec.claimRef"],
    );
    attachment.check_update("", json!({}), json!({"spec": {"nodeName": "b"}}), &["Invalid spec"]);
    let change =
        json!({"metadata": {"labels": {"a": "b"}}, "status": {"attached": true, "attachError": {"errorCode": 1}}});
    let updated = attachment.updated("status", json!({}), change);
    assert_eq!(updated["metadata"].get("labels"), None);
    assert_eq!(updated["status"], json!({"attached": true, "attachError": {"time": null}}));
}
