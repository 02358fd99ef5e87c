use coracle_schema::{Value, json};

use crate::harness::Kind;

fn kind() -> Kind {
    Kind::new("v1", "LimitRange", json!({}))
}

fn limit(limit: Value) -> Value {
    json!({"spec": {"limits": [limit]}})
}

#[test]
fn container_defaults_come_from_the_bounds() {
    let created = kind().created(limit(json!({"type": "Container", "max": {"cpu": "2"}, "min": {"memory": "0.0001"}})));
    assert_eq!(created["spec"]["limits"][0]["default"], json!({"cpu": "2"}));
    assert_eq!(created["spec"]["limits"][0]["defaultRequest"], json!({"cpu": "2", "memory": "1m"}));
}

#[test]
fn amounts_must_agree() {
    let check = |item: Value, causes: &[&str]| kind().check_create(limit(item), causes);
    let ratio = |ratio: &str| json!({"type": "Pod", "min": {"cpu": 3}, "max": {"cpu": 10}, "maxLimitRequestRatio": {"cpu": ratio}});
    check(ratio("3333m"), &[]);
    check(ratio("3334m"), &["Invalid spec.limits[0].maxLimitRequestRatio[cpu]"]);
    check(json!({"type": "Pod", "min": {"cpu": 2}, "max": {"cpu": 1}}), &["Invalid spec.limits[0].min[cpu]"]);
    check(json!({"type": "Pod", "default": {"x": 1}}), &["Forbidden spec.limits[0].default"]);
    check(json!({"type": "PersistentVolumeClaim"}), &["Required spec.limits[0].limits"]);
    check(
        json!({"type": "Container", "default": {"a.io/b": 2}, "defaultRequest": {"a.io/b": 1}}),
        &["Invalid spec.limits[0].defaultRequest[a.io/b]"],
    );
}

#[test]
fn a_nameless_range_is_named_with_a_uuid() {
    let created = kind().created(json!({"metadata": {"name": null}}));
    assert!(created["metadata"]["name"].as_str().unwrap().parse::<uuid::Uuid>().is_ok());
}
