use coracle_schema::json;

use crate::harness::Kind;

fn kind() -> Kind {
    Kind::new("policy/v1", "PodDisruptionBudget", json!({}))
}

#[test]
fn one_bound_is_a_count_or_a_percentage() {
    for bound in [json!(-1), json!("1"), json!("101%"), json!("-1%")] {
        kind().check_create(json!({"spec": {"minAvailable": bound}}), &["Invalid spec.minAvailable"]);
    }
    kind().check_create(json!({"spec": {"minAvailable": 1, "maxUnavailable": "100%"}}), &["Invalid spec"]);
    assert_eq!(kind().cells(json!({"spec": {"minAvailable": 1}})), json!(["a", "1", "N/A", 0, "90s"]));
}

#[test]
fn metadata_is_judged_leniently_and_last() {
    kind().check_create(json!({"metadata": {"name": "A b", "finalizers": ["mine"]}}), &[]);
    kind().check_create(json!({"metadata": {"name": null}}), &["Required metadata.name"]);
    kind().check_create(
        json!({"metadata": {"name": null}, "spec": {"minAvailable": -1}}),
        &["Invalid spec.minAvailable"],
    );
}

#[test]
fn counts_in_the_status_are_not_negative() {
    let negative = json!({"status": {"observedGeneration": -1, "disruptionsAllowed": -1}});
    kind().check_update("status", json!({}), negative, &["Invalid status.disruptionsAllowed"]);
}
