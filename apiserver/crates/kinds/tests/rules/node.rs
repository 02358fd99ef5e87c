use coracle_schema::json;

use crate::harness::Kind;

fn kind() -> Kind {
    Kind::new("v1", "Node", json!({}))
}

#[test]
fn the_single_pod_range_wins_over_the_list() {
    let ranges = json!(["10.0.0.0/24", "fd00::/64"]);
    assert_eq!(kind().created(json!({"spec": {"podCIDRs": ranges}}))["spec"]["podCIDR"], "10.0.0.0/24");
    let created = kind().created(json!({"spec": {"podCIDR": "10.1.0.0/24", "podCIDRs": ranges}}));
    assert_eq!(created["spec"]["podCIDRs"], json!(["10.1.0.0/24"]));
    kind().check_create(json!({"spec": {"podCIDRs": ["10.0.0.0/24", "10.1.0.0/24"]}}), &["Invalid spec.podCIDRs"]);
    kind().check_create(json!({"spec": {"podCIDR": "x"}}), &["Invalid spec.podCIDRs[0]"]);
}

#[test]
fn ranges_and_provider_are_set_once() {
    let set = || json!({"spec": {"podCIDR": "10.0.0.0/24", "providerID": "a"}});
    kind().check_update("", json!({}), set(), &[]);
    kind().check_update("", set(), json!({"spec": null}), &["Forbidden spec.podCIDRs", "Invalid spec.providerID"]);
}

#[test]
fn taints_are_checked_in_the_spec_and_in_the_old_annotation() {
    kind().check_create(
        json!({"spec": {"taints": [{"key": "a", "effect": "X"}, {"key": "a", "effect": "X", "value": "-"}]}}),
        &[
            "NotSupported metadata.taints[0].effect",
            "NotSupported metadata.taints[1].effect",
            "Invalid metadata.taints[1].value",
            "Duplicate metadata.taints[1]",
        ],
    );
    let check = |text: &str, causes: &[&str]| {
        kind()
            .check_create(json!({"metadata": {"annotations": {"scheduler.alpha.kubernetes.io/taints": text}}}), causes);
    };
    check(r#"[{"KEY": "a", "effect": "NoSchedule", "x": 1}]"#, &[]);
    check(r#"[{"key": "a"}]"#, &["Required metadata.annotations.scheduler.alpha.kubernetes.io/taints[0].effect"]);
    check(r#"[{"key": 1}]"#, &["Invalid metadata.annotations"]);
}

#[test]
fn a_node_is_created_with_its_status() {
    let created = kind().created(json!({"status": {"capacity": {"cpu": "1.00001"}, "config": {"error": "x"}}}));
    assert_eq!(created["status"]["allocatable"], json!({"cpu": "1001m"}));
    assert_eq!(created["status"].get("config"), None);
    let address = json!({"type": "InternalIP", "address": "a"});
    kind().check_update(
        "status",
        json!({}),
        json!({"status": {"allocatable": {"pods": "500m"}, "addresses": [address, address]}}),
        &["Invalid status.allocatable.pods", "Duplicate status.addresses[1]"],
    );
}

#[test]
fn the_row_shows_readiness_and_roles() {
    let cells = kind().cells(json!({
        "metadata": {"labels": {"node-role.kubernetes.io/b": "", "kubernetes.io/role": "a"}},
        "spec": {"unschedulable": true},
        "status": {"conditions": [{"type": "Ready", "status": "Unknown"}], "nodeInfo": {"osImage": "o"}},
    }));
    let status = "NotReady,SchedulingDisabled";
    assert_eq!(cells, json!(["a", status, "a,b", "90s", "", "<none>", "<none>", "o", "<unknown>", "<unknown>"]));
}

#[test]
fn declared_features_are_sorted_names() {
    let declaring = |features: &[&str]| json!({"status": {"declaredFeatures": features}});
    kind().check_create(declaring(&["A", "B/c"]), &[]);
    let causes = [
        "Invalid status.declaredFeatures[1]",
        "Duplicate status.declaredFeatures[2]",
        "Invalid status.declaredFeatures[3]",
    ];
    kind().check_create(declaring(&["B", "A", "A", "b"]), &causes);
    assert!(kind().at("1.35").created(declaring(&["b"]))["status"]["declaredFeatures"].is_null());
}
