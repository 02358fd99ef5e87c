use coracle_schema::{Value, json};

use crate::harness::Kind;

fn kind() -> Kind {
    let spec = json!({
        "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "csi": {"driver": "a", "volumeHandle": "a"},
    });
    Kind::new("v1", "PersistentVolume", json!({"spec": spec}))
}

#[track_caller]
fn check_source(mut spec: Value, causes: &[&str]) {
    // In a merge patch, null takes the valid object's source away.
    spec.as_object_mut().unwrap().slot("csi");
    kind().check_create(json!({"spec": spec}), causes);
}

#[test]
fn a_volume_has_one_valid_source() {
    let nfs = json!({"server": "a", "path": "/"});
    check_source(json!({}), &["Required spec"]);
    check_source(json!({"nfs": nfs, "cephfs": {}}), &["Forbidden spec.cephFS"]);
    check_source(json!({"nfs": nfs, "flexVolume": {"driver": "a"}}), &[]);
    check_source(json!({"gcePersistentDisk": {}}), &["Required spec.persistentDisk.pdName"]);
    check_source(json!({"local": {"path": "a/.."}}), &["Invalid spec.local.path", "Required spec.nodeAffinity"]);
    check_source(json!({"nfs": nfs, "volumeAttributesClassName": "a"}), &["Required spec.csi"]);
    check_source(
        json!({"hostPath": {"path": "//."}, "persistentVolumeReclaimPolicy": "Recycle"}),
        &["Forbidden spec.persistentVolumeReclaimPolicy"],
    );
    check_source(
        json!({"csi": {"driver": "A_", "nodeStageSecretRef": {}, "nodePublishSecretRef": {"name": "a"}}}),
        &["Invalid spec.csi.driver", "Required spec.csi.nodePublishSecretRef.namespace"],
    );
}

#[test]
fn the_source_only_gains_a_secret_for_expansion() {
    let secret = |field: &str, name: &str| json!({"spec": {"csi": {field: {"name": name, "namespace": "a"}}}});
    let (expand, refused) = ("controllerExpandSecretRef", &["Forbidden spec.persistentvolumesource"]);
    kind().check_update("", json!({}), secret(expand, "a"), &[]);
    kind().check_update("", secret(expand, "a"), secret(expand, "b"), refused);
    kind().check_update("", json!({}), secret("nodeExpandSecretRef", "a"), refused);
}

#[test]
fn node_affinity_only_moves_from_beta_labels() {
    let affinity = |key: &str| {
        let term = json!({"matchExpressions": [{"key": key, "operator": "Exists"}]});
        json!({"spec": {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}})
    };
    let (beta, stable) = ("beta.kubernetes.io/os", "kubernetes.io/os");
    kind().check_update("", json!({}), affinity(beta), &[]);
    kind().check_update("", affinity(beta), affinity(stable), &[]);
    kind().check_update("", affinity(stable), affinity(beta), &["Invalid nodeAffinity"]);
}

#[test]
fn a_change_of_phase_is_timed() {
    let (then, given) = ("2020-01-01T00:00:00Z", "2021-01-01T00:00:00Z");
    let time = |status: Value| {
        let old = json!({"status": {"lastPhaseTransitionTime": then}});
        kind().updated("status", old, json!({"status": status}))["status"]["lastPhaseTransitionTime"].clone()
    };
    assert_eq!(time(json!({"lastPhaseTransitionTime": null})), then);
    assert_eq!(time(json!({"phase": "Bound"})), "2025-01-01T00:00:00Z");
    assert_eq!(time(json!({"phase": "Bound", "lastPhaseTransitionTime": given})), given);
}
