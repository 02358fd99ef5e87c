use coracle_schema::{Value, json};

use crate::harness::Kind;

fn template() -> Value {
    json!({"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [{"name": "c", "image": "i"}]}})
}

fn kind(name: &str) -> Kind {
    Kind::new("apps/v1", name, json!({"spec": {"selector": {"matchLabels": {"app": "a"}}, "template": template()}}))
}

fn spec(spec: Value) -> Value {
    json!({"spec": spec})
}

fn pod(pod: Value) -> Value {
    spec(json!({"template": {"spec": pod}}))
}

#[test]
fn a_selector_is_fixed_and_selects_lasting_pods() {
    for name in ["Deployment", "ReplicaSet", "DaemonSet", "StatefulSet"] {
        let kind = kind(name);
        let other = spec(json!({"selector": {"matchLabels": {"app": "b"}}}));
        kind.check_create(other, &["Invalid spec.template.metadata.labels"]);
        kind.check_create(spec(json!({"selector": {"matchLabels": null}})), &["Invalid spec.selector"]);
        kind.check_create(pod(json!({"restartPolicy": "Never"})), &["NotSupported spec.template.spec.restartPolicy"]);
        let deadline = pod(json!({"activeDeadlineSeconds": 1}));
        kind.check_create(deadline, &["Forbidden spec.template.spec.activeDeadlineSeconds"]);
        let narrower = spec(json!({"selector": {"matchExpressions": [{"key": "app", "operator": "Exists"}]}}));
        kind.check_update("", json!({}), narrower, &["Invalid spec.selector"]);
    }
}

#[test]
fn annotations_raise_the_generation_of_a_deployment_alone() {
    for (name, generation) in [("Deployment", 2), ("ReplicaSet", 1), ("DaemonSet", 1), ("StatefulSet", 1)] {
        let updated = kind(name).updated("", json!({}), json!({"metadata": {"annotations": {"a": "b"}}}));
        assert_eq!(updated["metadata"]["generation"], generation, "{name}");
    }
}

#[test]
fn a_rollout_must_be_able_to_move() {
    let unavailable = "Invalid spec.strategy.rollingUpdate.maxUnavailable";
    for (strategy, causes) in [
        (json!({"rollingUpdate": {"maxUnavailable": 0, "maxSurge": "200%"}}), &[][..]),
        (json!({"rollingUpdate": {"maxUnavailable": "0%", "maxSurge": 0}}), &[unavailable]),
        (json!({"rollingUpdate": {"maxUnavailable": "101%"}}), &[unavailable]),
        (json!({"type": "Recreate", "rollingUpdate": {}}), &["Forbidden spec.strategy.rollingUpdate"]),
        (json!({"type": "Other"}), &["NotSupported spec.strategy"]),
    ] {
        kind("Deployment").check_create(spec(json!({"strategy": strategy})), causes);
    }
    kind("Deployment").check_create(spec(json!({"minReadySeconds": 600})), &["Invalid spec.progressDeadlineSeconds"]);
    let surging = spec(json!({"updateStrategy": {"rollingUpdate": {"maxSurge": 1}}}));
    kind("DaemonSet").check_create(surging, &["Invalid spec.updateStrategy.rollingUpdate.maxSurge"]);
}

#[test]
fn a_status_counts_no_more_pods_than_there_are() {
    let status = |status: Value| json!({"status": status});
    let counts = status(json!({"replicas": 1, "readyReplicas": 2}));
    kind("ReplicaSet").check_update("status", json!({}), counts, &["Invalid status.readyReplicas"]);
    let (counted, unset) = (status(json!({"collisionCount": 0})), status(json!({"collisionCount": null})));
    kind("Deployment").check_update("status", counted, unset, &["Invalid status.collisionCount"]);
    let cells = kind("Deployment").cells(status(json!({"readyReplicas": 1, "updatedReplicas": 2})));
    assert_eq!(cells, json!(["a", "1/1", 2, 0, "90s", "c", "i", "app=a"]));
}

#[test]
fn a_daemon_set_counts_changes_to_its_template() {
    const KEY: &str = "deprecated.daemonset.template.generation";
    let count = |via, change| kind("DaemonSet").updated(via, json!({}), change)["metadata"]["annotations"][KEY].clone();
    assert_eq!(count("", pod(json!({"hostname": "h"}))), "2");
    assert_eq!(count("", spec(json!({"minReadySeconds": 1}))), "1");
    assert_eq!(count("status", json!({"metadata": {"annotations": {KEY: "9"}}})), "1");
}

#[test]
fn a_stateful_set_mounts_its_claims() {
    let claim = json!({
        "metadata": {"name": "data"},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
    });
    let mounting = |name: &str| {
        let container = json!({"name": "c", "image": "i", "volumeMounts": [{"name": name, "mountPath": "/d"}]});
        spec(json!({"volumeClaimTemplates": [claim], "template": {"spec": {"containers": [container]}}}))
    };
    let kind = kind("StatefulSet");
    let stored = kind.created(mounting("data"));
    assert_eq!(stored["spec"]["volumeClaimTemplates"][0]["kind"], "PersistentVolumeClaim");
    assert_eq!(stored["spec"]["template"]["spec"]["volumes"], Value::Null);
    kind.check_create(mounting("other"), &["NotFound spec.template.spec.containers[0].volumeMounts[0].name"]);
    let named = kind.created(spec(json!({"updateStrategy": {"type": "RollingUpdate"}})));
    assert_eq!(named["spec"]["updateStrategy"], json!({"type": "RollingUpdate"}));
}

#[test]
fn a_replication_controller_takes_its_labels_and_selector_from_its_template() {
    let stored = Kind::new("v1", "ReplicationController", spec(json!({"template": template()}))).created(json!({}));
    assert_eq!([&stored["metadata"]["labels"], &stored["spec"]["selector"]], [&json!({"app": "a"}); 2]);
}

#[test]
fn a_revision_keeps_its_data() {
    let kind = Kind::new("apps/v1", "ControllerRevision", json!({"data": {"a": 1}}));
    kind.check_create(json!({"data": null, "revision": -1}), &["Required data", "Invalid revision"]);
    kind.check_update("", json!({}), json!({"data": {"a": 2}, "revision": 2}), &["Invalid data"]);
}
