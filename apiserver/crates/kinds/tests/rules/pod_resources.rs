//! A pod's own resources, and resizing.

use coracle_schema::{Value, json};

use crate::pod::{container, kind};

fn sized(own: Value, of_container: Value) -> Value {
    let mut pod = container(json!({"resources": of_container}));
    pod["spec"]["resources"] = own;
    pod
}

#[test]
fn from_1_37_a_request_gets_the_limit_that_all_containers_have() {
    let pod = || sized(json!({"requests": {"cpu": "2"}}), json!({"limits": {"cpu": "1", "memory": "1Gi"}}));
    let amounts = json!({"cpu": "2", "memory": "1Gi"});
    let created = kind().created(pod());
    assert_eq!(created["spec"]["resources"], json!({"limits": amounts, "requests": amounts}));
    assert_eq!(created["status"]["qosClass"], "Guaranteed");
    assert_eq!(kind().at("1.36").created(pod())["spec"]["resources"], json!({"requests": {"cpu": "2"}}));
}

#[test]
fn from_1_36_a_pod_is_resized_as_a_whole() {
    let old = || json!({"spec": {"resources": {"limits": {"cpu": "4"}, "requests": {"cpu": "2"}}}});
    let change = |resources: Value| json!({"spec": {"resources": resources}});
    let larger = || change(json!({"requests": {"cpu": "3"}}));
    assert_eq!(kind().updated("resize", resizable(old()), larger())["spec"]["resources"]["requests"]["cpu"], "3");
    kind().at("1.35").check_update("resize", resizable(old()), larger(), &["Forbidden []"]);
    kind().check_update(
        "resize",
        resizable(old()),
        change(json!({"limits": null})),
        &["Forbidden spec.resources.limits"],
    );
}

fn resizable(mut pod: Value) -> Value {
    pod["status"] = json!({"qosClass": "Burstable"});
    pod
}

#[test]
fn from_1_36_an_init_container_is_resized() {
    let init = |cpu: &str| json!({"spec": {"initContainers": [{"name": "i", "image": "i:1", "resources": {"requests": {"cpu": cpu}}}]}});
    kind().check_update("resize", resizable(init("1")), init("2"), &[]);
    kind().at("1.35").check_update("resize", resizable(init("1")), init("2"), &["Forbidden spec"]);
}
