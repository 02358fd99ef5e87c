use coracle_schema::{Value, json};

use crate::harness::Kind;

const FLOW_CONTROL: &str = "flowcontrol.apiserver.k8s.io/v1";

fn schema() -> Kind {
    Kind::new(FLOW_CONTROL, "FlowSchema", json!({"spec": {"priorityLevelConfiguration": {"name": "a"}}}))
}

fn level() -> Kind {
    let spec = json!({"type": "Limited", "limited": {"limitResponse": {"type": "Reject"}}});
    Kind::new(FLOW_CONTROL, "PriorityLevelConfiguration", json!({"spec": spec}))
}

fn queuing(queuing: Value) -> Value {
    json!({"spec": {"limited": {"limitResponse": {"type": "Queue", "queuing": queuing}}}})
}

#[test]
fn rules_name_subjects_verbs_and_paths() {
    let rule = json!({
        "subjects": [{"kind": "User", "group": {"name": "a"}}],
        "nonResourceRules": [{"verbs": ["post"], "nonResourceURLs": ["/a/*", "/a*"]}],
    });
    schema().check_create(
        json!({"spec": {"rules": [rule]}}),
        &[
            "Required spec.rules[0].subjects[0].user",
            "Forbidden spec.rules[0].subjects[0].group",
            "NotSupported spec.rules[0].nonResourceRules[0].verbs",
            "Invalid spec.rules[0].nonResourceRules[0].nonResourceURLs[1]",
        ],
    );
}

#[test]
fn the_mandatory_objects_are_fixed() {
    schema().check_create(json!({"spec": {"matchingPrecedence": 1}}), &["Invalid spec.matchingPrecedence"]);
    schema().check_create(json!({"metadata": {"name": "catch-all"}}), &["Invalid spec"]);
    let catch_all =
        |shares| json!({"metadata": {"name": "catch-all"}, "spec": {"limited": {"nominalConcurrencyShares": shares}}});
    level().check_create(catch_all(5), &[]);
    level().check_create(catch_all(6), &["Invalid spec"]);
    level().check_create(json!({"spec": {"type": "Exempt", "limited": null}}), &["Invalid spec.type"]);
}

#[test]
fn a_hand_of_queues_fits_in_one_hash() {
    assert_eq!(level().cells(queuing(json!({}))), json!(["a", "Limited", 30, 64, 8, 50, "90s"]));
    level().check_create(queuing(json!({"handSize": 10})), &[]);
    for bad in [json!({"handSize": 11}), json!({"queues": 4})] {
        level().check_create(queuing(bad), &["Invalid spec.limited.limitResponse.queuing.handSize"]);
    }
}

#[test]
fn a_status_write_changes_nothing_else() {
    let status = json!({"conditions": [{"type": "Dangling", "status": "True", "lastTransitionTime": null}]});
    let change = json!({"metadata": {"labels": {"a": "b"}}, "spec": {"matchingPrecedence": 5}, "status": status});
    let mut expected = schema().created(json!({}));
    expected["status"] = status;
    assert_eq!(schema().updated("status", json!({}), change), expected);
}

#[test]
fn the_members_of_a_union_are_checked_without_its_type_from_1_36() {
    let untyped = json!({"spec": {"type": null}});
    level().check_create(untyped.clone(), &["Required spec.type", "Forbidden spec.limited"]);
    level().at("1.35").check_create(untyped, &["Required spec.type"]);
}
