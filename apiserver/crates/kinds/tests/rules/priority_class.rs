use coracle_schema::{Cursor, json};

use crate::harness::Kind;

fn kind() -> Kind {
    Kind::new("scheduling.k8s.io/v1", "PriorityClass", json!({"value": 1}))
}

#[test]
fn the_top_priorities_belong_to_the_system_classes() {
    kind().check_create(json!({"value": 1_000_000_001}), &["Forbidden value"]);
    kind().check_create(json!({"metadata": {"name": "system-mine"}}), &["Forbidden metadata.name"]);
    kind().check_create(json!({"metadata": {"name": "system-node-critical"}}), &["Forbidden metadata.name"]);

    let protected = |patch| {
        let object = kind().created(patch);
        kind().resource.strategy.forbid_deletion(&Cursor::untyped(&object)).is_some()
    };
    assert!(protected(json!({"metadata": {"name": "system-node-critical"}, "value": 2_000_001_000})));
    assert!(!protected(json!({})));
}

#[test]
fn what_pods_have_copied_cannot_change() {
    let change = json!({"value": 2, "preemptionPolicy": "Never", "globalDefault": true});
    kind().check_update("", json!({}), change, &["Forbidden value", "Invalid preemptionPolicy"]);
}
