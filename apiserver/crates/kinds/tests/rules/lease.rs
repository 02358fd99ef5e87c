use coracle_schema::json;

use crate::harness::Kind;

#[test]
fn a_lease_has_a_positive_duration_and_no_election_strategy() {
    let kind = Kind::new("coordination.k8s.io/v1", "Lease", json!({}));
    kind.check_create(
        json!({"metadata": {"finalizers": ["x"]}, "spec": {"leaseDurationSeconds": 0, "leaseTransitions": -1}}),
        &["Invalid spec.leaseDurationSeconds", "Invalid spec.leaseTransitions"],
    );
    assert_eq!(kind.created(json!({"spec": {"strategy": "x", "preferredHolder": "a"}}))["spec"], json!({}));
}
