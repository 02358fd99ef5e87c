//! Updates of objects that coracle would not have created as they are: with gated fields, or against newer rules.

use coracle_schema::{Value, json};

use crate::harness::Kind;

fn pod_spec(extra: Value) -> Value {
    let mut spec = json!({"containers": [{"name": "app", "image": "app:1"}]});
    coracle_schema::patch::merge(&mut spec, &extra).unwrap();
    spec
}

fn workload(kind: &str) -> Kind {
    let template = json!({"metadata": {"labels": {"app": "a"}}, "spec": pod_spec(json!({}))});
    Kind::new("apps/v1", kind, json!({"spec": {"selector": {"matchLabels": {"app": "a"}}, "template": template}}))
        .at("1.34")
}

fn in_template(spec: Value) -> Value {
    json!({"spec": {"template": {"spec": spec}}})
}

fn label() -> Value {
    json!({"metadata": {"labels": {"new": "label"}}})
}

fn container(extra: Value) -> Value {
    let mut container = json!({"name": "app", "image": "app:1"});
    coracle_schema::patch::merge(&mut container, &extra).unwrap();
    json!([container])
}

/// Parts of a pod's spec, each with a pointer to its gated field.
fn gated_specs() -> Vec<(Value, &'static str)> {
    let projected = |source: Value| json!({"volumes": [{"name": "v", "projected": {"sources": [source]}}]});
    let file = json!({"volumeName": "v", "path": "p", "key": "K"});
    vec![
        (json!({"hostnameOverride": "host"}), "/hostnameOverride"),
        (json!({"volumes": [{"name": "v", "image": {"reference": "a:1", "pullPolicy": "Never"}}]}), "/volumes/0/image"),
        (
            projected(json!({"clusterTrustBundle": {"name": "a", "path": "p"}})),
            "/volumes/0/projected/sources/0/clusterTrustBundle",
        ),
        (
            projected(json!({"podCertificate": {"signerName": "example.com/a", "keyType": "ED25519", "keyPath": "p"}})),
            "/volumes/0/projected/sources/0/podCertificate",
        ),
        (
            json!({"volumes": [{"name": "v"}], "containers": container(json!({"env": [{"name": "K", "valueFrom": {"fileKeyRef": file}}]}))}),
            "/containers/0/env/0/valueFrom/fileKeyRef",
        ),
        (
            json!({"os": {"name": "linux"}, "containers": container(json!({"lifecycle": {"stopSignal": "SIGHUP"}}))}),
            "/containers/0/lifecycle/stopSignal",
        ),
        (json!({"containers": container(json!({"restartPolicy": "Never"}))}), "/containers/0/restartPolicy"),
        (
            json!({"initContainers": container(json!({"name": "init", "restartPolicy": "Never"}))}),
            "/initContainers/0/restartPolicy",
        ),
    ]
}

#[test]
fn a_gated_field_in_use_stays_through_every_endpoint() {
    let pod = Kind::new("v1", "Pod", json!({"spec": pod_spec(json!({}))})).at("1.34");
    for (spec, field) in gated_specs() {
        for kind in ["Deployment", "DaemonSet", "ReplicaSet", "StatefulSet"] {
            let updated = workload(kind).updated("", in_template(spec.clone()), label());
            assert!(updated["spec"]["template"]["spec"].pointer(field).is_some(), "{kind} lost {field}");
            assert_eq!(updated["metadata"]["generation"], 1, "{kind} with {field}");
        }
        for via in ["", "status", "resize", "ephemeralcontainers"] {
            let updated = pod.updated(via, json!({"spec": spec}), label());
            assert!(updated["spec"].pointer(field).is_some(), "{via:?} lost {field}");
        }
    }
}

#[test]
fn one_gate_in_use_opens_no_other() {
    let image = json!({"name": "v", "image": {"reference": "a:1", "pullPolicy": "Never"}});
    let change = in_template(json!({"hostnameOverride": "other", "volumes": [image]}));
    let updated = workload("Deployment").updated("", in_template(json!({"hostnameOverride": "host"})), change);
    let spec = &updated["spec"]["template"]["spec"];
    assert_eq!((&spec["hostnameOverride"], &spec["volumes"]), (&json!("other"), &Value::Null));
}

#[test]
fn the_health_of_devices_stays_once_it_is_reported() {
    let containers = container(json!({"resources": {"limits": {"example.com/gpu": 1}}}));
    let pod = Kind::new("v1", "Pod", json!({"spec": {"containers": containers}})).at("1.34");
    let report = json!([{"name": "example.com/gpu", "resources": [{"resourceID": "0", "health": "Healthy"}]}]);
    let status = json!({"status": {"containerStatuses": [{"name": "app", "allocatedResourcesStatus": report}]}});
    let reported = |old: Value| {
        pod.updated("status", old, status.clone())["status"]["containerStatuses"][0]["allocatedResourcesStatus"].take()
    };
    assert_eq!([reported(json!({})), reported(status.clone())], [Value::Null, report.clone()]);
}

/// An update may not bring the fault in, and may leave it where it is.
#[track_caller]
fn check_ratchet(kind: &Kind, fault: Value, causes: &[&str]) {
    kind.check_update("", json!({}), fault.clone(), causes);
    kind.check_update("", fault, label(), &[]);
}

#[test]
fn a_template_may_keep_what_earlier_releases_took() {
    let check = |spec: Value, causes: &[&str]| {
        let causes: Vec<String> = causes.iter().map(|cause| cause.replace(' ', " spec.template.spec.")).collect();
        check_ratchet(
            &workload("Deployment"),
            in_template(spec),
            &causes.iter().map(String::as_str).collect::<Vec<_>>(),
        );
    };
    let requirement = json!({"matchExpressions": [{"key": "a", "operator": "In", "values": ["no good"]}]});
    check(
        json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [requirement]}}}}),
        &[
            "Invalid affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions[0].values[0]",
        ],
    );
    let spread = json!({"maxSkew": 1, "topologyKey": "a", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": {"a": "no good"}}});
    check(
        json!({"topologySpreadConstraints": [spread]}),
        &["Invalid topologySpreadConstraints[0].labelSelector.matchLabels"],
    );
    check(
        json!({"hostNetwork": true, "securityContext": {"sysctls": [{"name": "net.core.somaxconn", "value": "1"}]}}),
        &["Invalid securityContext.sysctls[0].name"],
    );
    check(
        json!({"securityContext": {"seLinuxChangePolicy": "MountOption"}}),
        &["NotSupported securityContext.seLinuxChangePolicy"],
    );
    check(
        json!({"containers": container(json!({"resources": {"limits": {"cpu": "1", "hugepages-2Mi": "3Mi"}}}))}),
        &["Invalid containers[0].resources.limits[hugepages-2Mi]"],
    );
    check(
        json!({
            "volumes": [{"name": "v", "projected": {"sources": [{"serviceAccountToken": {"path": "../token"}}]}}],
            "containers": container(json!({"volumeMounts": [{"name": "v", "mountPath": "/v"}]})),
        }),
        &["Invalid volumes[0].projected.path", "NotFound containers[0].volumeMounts[0].name"],
    );
}

#[test]
fn a_waived_rule_waives_no_other() {
    let old = in_template(json!({"securityContext": {"seLinuxChangePolicy": "MountOption"}}));
    for kind in ["Deployment", "StatefulSet"] {
        let change = in_template(json!({"dnsPolicy": "Guess"}));
        workload(kind).check_update("", old.clone(), change, &["NotSupported spec.template.spec.dnsPolicy"]);
    }
}

#[test]
fn other_kinds_may_keep_what_earlier_releases_took() {
    check_ratchet(
        &workload("StatefulSet"),
        in_template(json!({"dnsPolicy": "Guess"})),
        &["NotSupported spec.template.spec.dnsPolicy"],
    );

    let selector = json!({"matchExpressions": [{"key": "a", "operator": "In", "values": ["no good"]}]});
    let budget = Kind::new("policy/v1", "PodDisruptionBudget", json!({}));
    check_ratchet(
        &budget,
        json!({"spec": {"selector": selector}}),
        &["Invalid spec.selector.matchExpressions[0].values[0]"],
    );

    let job = json!({"spec": {"template": {"spec": pod_spec(json!({"restartPolicy": "Never"}))}}});
    let cron = Kind::new("batch/v1", "CronJob", json!({"spec": {"schedule": "@daily", "jobTemplate": job}}));
    let zoned = json!({"spec": {"schedule": "TZ=UTC 0 0 * * *"}});
    check_ratchet(&cron, zoned.clone(), &["Invalid spec.schedule"]);
    cron.check_update("", zoned, json!({"spec": {"timeZone": "UTC"}}), &["Invalid spec.schedule"]);

    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"});
    let scaler = Kind::new(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        json!({"spec": {"scaleTargetRef": target, "maxReplicas": 2}}),
    );
    check_ratchet(
        &scaler,
        json!({"spec": {"scaleTargetRef": {"apiVersion": "v1"}}}),
        &["Invalid spec.scaleTargetRef.apiVersion"],
    );

    let backend = json!({"service": {"name": "a", "port": {"number": 80}}});
    let ingress = Kind::new("networking.k8s.io/v1", "Ingress", json!({"spec": {"defaultBackend": backend}}));
    check_ratchet(&ingress, json!({"spec": {"tls": [{"secretName": "ns/name"}]}}), &["Invalid spec.tls[0].secretName"]);

    let hook = json!({"name": "a.example.com", "clientConfig": {"url": "https://example.com"}, "sideEffects": "Unknown", "admissionReviewVersions": ["v2"]});
    check_ratchet(
        &Kind::new("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", json!({})),
        json!({"webhooks": [hook, hook]}),
        &[
            "NotSupported webhooks[0].sideEffects",
            "NotSupported webhooks[1].sideEffects",
            "Invalid webhooks[0].admissionReviewVersions",
            "Invalid webhooks[1].admissionReviewVersions",
            "Duplicate webhooks[1].name",
        ],
    );
}
