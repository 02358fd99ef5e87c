use coracle_schema::json;

use crate::harness::Kind;

fn kind() -> Kind {
    Kind::new("v1", "ResourceQuota", json!({}))
}

#[test]
fn scopes_must_fit_the_resources_and_each_other() {
    let check = |spec, causes: &[&str]| kind().check_create(json!({"spec": spec}), causes);
    check(json!({"hard": {"pods": "500m", "storage": 1}}), &["Invalid spec.hard[pods]", "Invalid spec.hard[storage]"]);
    check(json!({"hard": {"pods": "9999999E"}}), &[]);
    check(json!({"hard": {"pods": 1, "count/pods": 1}, "scopes": ["BestEffort"]}), &[]);
    check(json!({"hard": {"cpu": 1}, "scopes": ["BestEffort"]}), &["Invalid spec.scopes"]);
    check(json!({"scopes": ["Terminating", "NotTerminating"]}), &["Invalid spec.scopes"]);
    check(
        json!({"scopeSelector": {"matchExpressions": [{"scopeName": "BestEffort", "operator": "In"}]}}),
        &[
            "Invalid spec.scopeSelector.matchExpressions.operator",
            "Required spec.scopeSelector.matchExpressions.values",
        ],
    );
}

#[test]
fn the_set_of_scopes_never_changes() {
    let scopes = |scopes: &[&str]| json!({"spec": {"scopes": scopes}});
    kind().check_update("", scopes(&["BestEffort", "Terminating"]), scopes(&["Terminating", "BestEffort"]), &[]);
    kind().check_update("", scopes(&["BestEffort"]), scopes(&[]), &["Invalid spec.scopes"]);
}

#[test]
fn the_row_parts_limits_from_the_rest() {
    let status = json!({"status": {"hard": {"cpu": 1, "limits.cpu": 2, "pods": 4}, "used": {"cpu": "500m"}}});
    assert_eq!(kind().cells(status), json!(["a", "cpu: 500m/1, pods: 0/4", "limits.cpu: 0/2", "90s"]));
}
