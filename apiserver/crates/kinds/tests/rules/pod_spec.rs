use coracle_schema::{Value, json};

use crate::harness::Kind;
use crate::pod::{container, kind};

fn template() -> Kind {
    Kind::new("v1", "PodTemplate", json!({"template": container(json!({}))}))
}

/// Causes are given below `spec`.
#[track_caller]
fn check_spec(spec: Value, causes: &[&str]) {
    check_below("spec.", json!({"spec": spec}), causes);
}

/// Causes are given below the container.
#[track_caller]
fn check_container(fields: Value, causes: &[&str]) {
    check_below("spec.containers[0].", container(fields), causes);
}

#[track_caller]
fn check_below(prefix: &str, patch: Value, causes: &[&str]) {
    let causes: Vec<String> = causes.iter().map(|cause| cause.replacen(' ', &format!(" {prefix}"), 1)).collect();
    kind().check_create(patch, &causes.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn a_template_gets_none_of_the_defaults_of_a_pod() {
    let mut patch = container(json!({"ports": [{"containerPort": 80}], "resources": {"limits": {"cpu": "0.0001"}}}));
    patch["spec"]["hostNetwork"] = true.into();
    patch["spec"]["serviceAccount"] = "runner".into();
    patch["spec"]["volumes"] = json!([{"name": "v"}]);
    assert_eq!(
        template().created(json!({"template": patch}))["template"]["spec"],
        json!({
            "containers": [{
                "name": "c", "image": "app:1", "imagePullPolicy": "IfNotPresent",
                "ports": [{"containerPort": 80, "protocol": "TCP"}], "resources": {"limits": {"cpu": "1m"}},
                "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
            }],
            "volumes": [{"name": "v", "emptyDir": {}}],
            "dnsPolicy": "ClusterFirst", "hostNetwork": true, "restartPolicy": "Always", "securityContext": {},
            "schedulerName": "default-scheduler", "serviceAccount": "runner", "serviceAccountName": "runner",
            "terminationGracePeriodSeconds": 30,
        })
    );
    let pod = kind().created(patch);
    assert_eq!(pod["spec"]["containers"][0]["ports"][0]["hostPort"], 80);
    assert_eq!(pod["spec"]["containers"][0]["resources"]["requests"], json!({"cpu": "1m"}));
    assert_eq!(pod["spec"]["enableServiceLinks"], true);
}

#[test]
fn only_a_well_formed_latest_image_is_always_pulled() {
    let digest = format!("sha256:{}", "a".repeat(64));
    let (pinned, both) = (format!("a@{digest}"), format!("a:latest@{digest}"));
    let floating = ["a", "a:latest", "A/b", "a.b:1/c", "[::1]:5/a", "a__b", &both];
    let fixed = ["a:1", "A", "a/B", "a___b", "a:", "localhost:5", &pinned, &digest[7..]];
    for (images, policy) in [(&floating[..], "Always"), (&fixed[..], "IfNotPresent")] {
        for image in images {
            let pod = kind().created(container(json!({"image": image})));
            assert_eq!(pod["spec"]["containers"][0]["imagePullPolicy"], policy, "{image}");
        }
    }
}

#[test]
fn gated_fields_are_dropped() {
    let mut patch = container(json!({
        "restartPolicy": "Never", "restartPolicyRules": [{"action": "Restart"}], "lifecycle": {"stopSignal": "SIGINT"},
        "volumeMounts": [{"name": "v", "mountPath": "/v"}],
    }));
    patch["spec"]["volumes"] = json!([{"name": "v", "image": {"reference": "data"}}]);
    patch["spec"]["hostnameOverride"] = "other".into();
    assert_eq!(kind().at("1.34").created(patch)["spec"], kind().created(json!({}))["spec"]);
}

#[test]
fn containers_are_checked_field_by_field() {
    check_container(json!({"name": "A", "image": " a"}), &["Invalid name", "Invalid image"]);
    check_container(
        json!({"ports": [{}, {"name": "a", "containerPort": 1, "hostPort": 1}, {"name": "a", "containerPort": 2, "hostPort": 1}]}),
        &["Required ports[0].containerPort", "Duplicate ports[2].name", "Duplicate ports[2].hostPort"],
    );
    let field = |path: &str| json!({"name": "a", "valueFrom": {"fieldRef": {"fieldPath": path}}});
    check_container(
        json!({"env": [{"name": "a=b"}, field("x"), field("status.phase"), field("spec.host")], "envFrom": [{}]}),
        &[
            "Invalid env[0].name",
            "Invalid env[1].valueFrom.fieldRef.fieldPath",
            "NotSupported env[2].valueFrom.fieldRef.fieldPath",
            "Invalid envFrom",
        ],
    );
    check_container(
        json!({"livenessProbe": {"tcpSocket": {}, "grpc": {}}, "lifecycle": {"postStart": {}, "preStop": {"sleep": {"seconds": 31}}}}),
        &[
            "Invalid livenessProbe.tcpSocket.port",
            "Forbidden livenessProbe.grpc",
            "Required lifecycle.postStart",
            "Invalid lifecycle.preStop.sleep",
        ],
    );
    check_container(
        json!({"resources": {"limits": {"hugepages-2Mi": "3Mi"}, "requests": {"example.com/a": 1}, "claims": [{"name": "a"}]}}),
        &[
            "Invalid resources.limits[hugepages-2Mi]",
            "Invalid resources.requests[hugepages-2Mi]",
            "Required resources.limits",
            "Forbidden resources",
            "NotFound resources.claims[0]",
        ],
    );
    check_container(json!({"securityContext": {"privileged": true}}), &[]);
    check_container(
        json!({"securityContext": {"procMount": "Unmasked", "seccompProfile": {"type": "Localhost"}}}),
        &["Invalid securityContext.procMount", "Required securityContext.seccompProfile.localhostProfile"],
    );
    check_spec(
        json!({"initContainers": [{"name": "c", "image": "i", "lifecycle": {}}]}),
        &["Duplicate initContainers[0].name", "Forbidden initContainers[0].lifecycle"],
    );
}

#[test]
fn a_volume_with_a_fault_cannot_be_mounted() {
    let mut patch = container(json!({"volumeMounts": [{"name": "v", "mountPath": "/v", "subPath": ".."}]}));
    patch["spec"]["volumes"] = json!([{"name": "v", "gcePersistentDisk": {}, "downwardAPI": {}, "cephfs": {}}]);
    check_below(
        "spec.",
        patch,
        &[
            "Required volumes[0].persistentDisk.pdName",
            "Forbidden volumes[0].downwarAPI",
            "Forbidden volumes[0].cephFS",
            "NotFound containers[0].volumeMounts[0].name",
            "Invalid containers[0].volumeMounts.subPath",
        ],
    );
    let keys = json!({"secret": {"name": "s", "items": [{"key": "a", "path": "a"}]}});
    check_spec(
        json!({"volumes": [{"name": "v", "projected": {"sources": [keys, keys, {"serviceAccountToken": {}}]}}]}),
        &[
            "Invalid volumes[0].projected",
            "Required volumes[0].projected.path",
            "Forbidden volumes[0].projected.sources[2].serviceAccountToken",
        ],
    );
}

#[test]
fn fields_of_the_pod_must_fit_together() {
    check_spec(json!({"dnsPolicy": "None"}), &["Required dnsConfig"]);
    check_spec(json!({"dnsConfig": {"searches": [".", "_a.b.", "a_"]}}), &["Invalid dnsConfig.searches[2]"]);
    check_spec(json!({"os": {"name": "windows"}, "hostPID": true}), &["Forbidden hostPID"]);
    check_spec(
        json!({"hostUsers": false, "hostIPC": true, "securityContext": {"sysctls": [{"name": "kernel/shmmax"}, {"name": "net.a"}]}}),
        &["Forbidden HostIPC", "Invalid securityContext.sysctls[0].name"],
    );
    check_spec(json!({"securityContext": {"windowsOptions": {"hostProcess": true}}}), &["Invalid hostNetwork"]);
    check_spec(json!({"tolerations": [{"key": "a", "value": "-"}]}), &["Invalid tolerations[0].operator"]);
    let spread = json!({"maxSkew": 1, "topologyKey": "a", "whenUnsatisfiable": "DoNotSchedule"});
    check_spec(
        json!({"topologySpreadConstraints": [spread, spread]}),
        &["Duplicate topologySpreadConstraints[0].{topologyKey, whenUnsatisfiable}"],
    );
    let mut patch = container(json!({"resources": {"limits": {"cpu": 2}}}));
    patch["spec"]["resources"] = json!({"limits": {"cpu": 1}, "requests": {"cpu": 1}});
    check_below("spec.resources.", patch, &["Invalid requests[cpu]", "Invalid containers[0][cpu].limits"]);
}

#[test]
fn the_gated_selinux_policy_is_open_to_a_template_that_has_a_policy() {
    let policy = |name: &str| json!({"template": {"spec": {"securityContext": {"seLinuxChangePolicy": name}}}});
    let refused = ["NotSupported template.spec.securityContext.seLinuxChangePolicy"];
    template().check_update("", json!({}), policy("MountOption"), &[]);
    template().at("1.36").check_update("", json!({}), policy("MountOption"), &refused);
    template().at("1.36").check_update("", policy("Recursive"), policy("MountOption"), &[]);
}

#[test]
fn likely_mistakes_get_warnings() {
    let mut patch = container(json!({
        "env": [{"name": "a"}, {"name": "a", "value": "$(a)x"}, {"name": "a"}],
        "ports": [{"containerPort": 1}, {"containerPort": 1, "hostPort": 2}],
    }));
    let items = json!([{"key": "a", "path": "a/b"}, {"key": "b", "path": "a"}]);
    patch["spec"]["volumes"] = json!([{"name": "v", "secret": {"secretName": "s", "items": items}}]);
    patch["spec"]["nodeSelector"] = json!({"beta.kubernetes.io/os": "linux"});
    assert_eq!(
        kind().warnings(patch),
        [
            r#"spec.nodeSelector[beta.kubernetes.io/os]: deprecated since v1.14; use "kubernetes.io/os" instead"#,
            r#"volume "v" (Secret "s"): overlapping paths: "a" with "a/b""#,
            r#"spec.containers[0].env[2]: hides previous definition of "a", which may be dropped when using apply"#,
            "spec.containers[0].ports[1]: overlapping port definition with spec.containers[0].ports[0]",
        ]
    );
}
