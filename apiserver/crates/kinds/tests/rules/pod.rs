use coracle_schema::{Value, json};

use crate::harness::Kind;

/// A patch that gives the one container these fields.
pub fn container(fields: Value) -> Value {
    let mut container = json!({"name": "c", "image": "app:1"});
    coracle_schema::patch::merge(&mut container, &fields).unwrap();
    json!({"spec": {"containers": [container]}})
}

pub fn kind() -> Kind {
    Kind::new("v1", "Pod", container(json!({})))
}

fn resources(resources: Value) -> Value {
    container(json!({"resources": resources}))
}

#[test]
fn the_class_follows_cpu_and_memory() {
    for (patch, class) in [
        (resources(json!({"limits": {"cpu": 0, "ephemeral-storage": 1}})), "BestEffort"),
        (resources(json!({"limits": {"cpu": 1}})), "Burstable"),
        (resources(json!({"limits": {"cpu": 1, "memory": 1}})), "Guaranteed"),
        (resources(json!({"limits": {"cpu": 2, "memory": 1}, "requests": {"cpu": 1}})), "Burstable"),
        (json!({"spec": {"resources": {"limits": {"cpu": 1, "memory": 1}}}}), "Guaranteed"),
        (json!({"status": {"qosClass": "Burstable", "phase": "Running"}}), "BestEffort"),
    ] {
        assert_eq!(kind().created(patch.clone())["status"], json!({"phase": "Pending", "qosClass": class}), "{patch}");
    }
}

#[test]
fn requests_of_the_whole_pod_count_sidecars_and_the_largest_init_container() {
    let init = |name: &str, cpu: i64, policy: Option<&str>| json!({"name": name, "image": "i", "restartPolicy": policy, "resources": {"requests": {"cpu": cpu}}});
    for (init_cpu, total) in [(1, "3"), (4, "5")] {
        let mut patch = resources(json!({"requests": {"cpu": 2}}));
        patch["spec"]["initContainers"] = json!([init("s", 1, Some("Always")), init("i", init_cpu, None)]);
        patch["spec"]["resources"] = json!({"limits": {"cpu": 9, "memory": "1Gi"}});
        assert_eq!(kind().created(patch)["spec"]["resources"]["requests"], json!({"cpu": total, "memory": "1Gi"}));
    }
}

#[test]
fn creation_resolves_label_keys_and_app_armor_annotations() {
    let pod = kind().created(json!({
        "metadata": {"labels": {"a": "b"}, "annotations": {"container.apparmor.security.beta.kubernetes.io/c": "localhost/x"}},
        "spec": {"topologySpreadConstraints": [{
            "maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule",
            "labelSelector": {}, "matchLabelKeys": ["a", "absent"],
        }]},
    }));
    assert_eq!(
        pod["spec"]["topologySpreadConstraints"][0]["labelSelector"],
        json!({"matchExpressions": [{"key": "a", "operator": "In", "values": ["b"]}]})
    );
    assert_eq!(
        pod["spec"]["containers"][0]["securityContext"],
        json!({"appArmorProfile": {"type": "Localhost", "localhostProfile": "x"}})
    );
}

#[test]
fn an_update_may_only_narrow() {
    let check = |old: Value, new: Value, causes: &[&str]| {
        kind().check_update("", json!({"spec": old}), json!({"spec": new}), causes);
    };
    check(json!({}), json!({"hostname": "a"}), &["Forbidden spec"]);
    check(json!({"activeDeadlineSeconds": 5}), json!({"activeDeadlineSeconds": 4}), &[]);
    check(
        json!({"activeDeadlineSeconds": 5}),
        json!({"activeDeadlineSeconds": null}),
        &["Invalid spec.activeDeadlineSeconds"],
    );
    check(json!({"tolerations": [{"key": "a"}]}), json!({"tolerations": [{"key": "b"}, {"key": "a"}]}), &[]);
    check(json!({"tolerations": [{"key": "a"}]}), json!({"tolerations": null}), &["Forbidden spec.tolerations"]);
    check(json!({}), json!({"schedulingGates": [{"name": "a"}]}), &["Forbidden spec.schedulingGates[0].name"]);

    let gated = || json!({"schedulingGates": [{"name": "a"}], "nodeSelector": {"a": "b"}});
    check(gated(), json!({"schedulingGates": null, "nodeSelector": {"c": "d"}, "affinity": {"nodeAffinity": {}}}), &[]);
    check(gated(), json!({"nodeSelector": {"a": "c"}}), &["Invalid spec.nodeSelector"]);
    check(json!({}), json!({"nodeSelector": {"c": "d"}}), &["Forbidden spec"]);
}

#[test]
fn a_resize_keeps_the_class_and_every_other_resource() {
    let check = |new: Value, causes: &[&str]| {
        let mut old = resources(json!({"requests": {"cpu": 1, "ephemeral-storage": 1}}));
        old["status"] = json!({"qosClass": "Burstable"});
        kind().check_update("resize", old, resources(new), causes);
    };
    check(json!({"requests": {"cpu": 2, "memory": 1, "ephemeral-storage": 1}}), &[]);
    check(json!({"requests": {"cpu": 1, "ephemeral-storage": 2}}), &["Forbidden spec"]);
    check(
        json!({"requests": {"ephemeral-storage": 1}}),
        &["Invalid spec", "Forbidden spec.containers[0].resources.requests"],
    );
    kind().check_update("resize", json!({}), container(json!({"name": "d"})), &["Forbidden spec.containers[0].name"]);
    kind().check_update("resize", json!({"spec": {"os": {"name": "windows"}}}), json!({}), &["Forbidden []"]);
}

#[test]
fn a_status_keeps_what_old_clients_leave_out() {
    let old = json!({"status": {"observedGeneration": 3, "conditions": [{"type": "a", "observedGeneration": 2}]}});
    let new = json!({"status": {
        "observedGeneration": null, "qosClass": null, "conditions": [{"type": "a"}],
        "podIP": "10.0.0.1", "podIPs": [{"ip": "10.0.0.2"}],
    }});
    let status = &kind().updated("status", old, new)["status"];
    assert_eq!([&status["observedGeneration"], &status["conditions"][0]["observedGeneration"]], [3, 2]);
    assert_eq!(status["qosClass"], "BestEffort");
    assert_eq!(status["podIPs"], json!([{"ip": "10.0.0.1"}]));
}

#[test]
fn an_ended_container_stays_so_unless_it_restarts() {
    let refused = &["Forbidden status.containerStatuses[0].state"][..];
    for (policy, code, causes) in
        [("Always", 0, &[][..]), ("OnFailure", 1, &[]), ("OnFailure", 0, refused), ("Never", 1, refused)]
    {
        let ended = json!([{"name": "c", "state": {"terminated": {"exitCode": code}}}]);
        let old = json!({"spec": {"restartPolicy": policy}, "status": {"containerStatuses": ended}});
        kind().check_update("status", old, json!({"status": {"containerStatuses": [{"name": "c"}]}}), causes);
    }
}

#[test]
fn a_containers_own_rule_restarts_it() {
    let refused = &["Forbidden status.containerStatuses[0].state"][..];
    for (action, code, causes) in [("Restart", 42, &[][..]), ("Restart", 1, refused), ("RestartAllContainers", 1, &[])]
    {
        let rule = json!({"action": action, "exitCodes": {"operator": "In", "values": [42]}});
        let mut old = container(json!({"restartPolicy": "Never", "restartPolicyRules": [rule]}));
        old["status"] = json!({"containerStatuses": [{"name": "c", "state": {"terminated": {"exitCode": code}}}]});
        kind().check_update("status", old, json!({"status": {"containerStatuses": [{"name": "c"}]}}), causes);
    }
}

#[test]
fn the_row_sums_up_the_containers() {
    let running = json!({"name": "c", "ready": true, "state": {"running": {}}});
    let completed = json!({"name": "d", "state": {"terminated": {"reason": "Completed"}}});
    let crashing = json!({
        "name": "c", "restartCount": 2, "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"finishedAt": "2025-01-01T00:01:00Z"}},
    });
    for (status, expected) in [
        (json!({}), ["0/1", "Pending", "0"]),
        (json!({"phase": "Running", "containerStatuses": [running]}), ["1/1", "Running", "0"]),
        (json!({"containerStatuses": [crashing]}), ["0/1", "CrashLoopBackOff", "2 (30s ago)"]),
        (json!({"containerStatuses": [completed, running]}), ["1/1", "NotReady", "0"]),
        (
            json!({"initContainerStatuses": [{"state": {"terminated": {"exitCode": 2}}}]}),
            ["0/1", "Init:ExitCode:2", "0"],
        ),
    ] {
        assert_eq!(kind().cells(json!({"status": status})).as_array().unwrap()[1..4], expected);
    }
    assert_eq!(kind().cells(json!({"metadata": {"deletionTimestamp": "2025-01-01T00:00:00Z"}}))[2], "Terminating");
}
