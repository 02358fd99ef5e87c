use coracle_schema::json;

use crate::harness::Kind;

fn kind() -> Kind {
    Kind::new("v1", "Namespace", json!({}))
}

#[test]
fn a_new_namespace_is_active_labelled_and_finalized() {
    let created = kind().created(json!({"spec": {"finalizers": ["a.io/b"]}, "status": {"phase": "X"}}));
    assert_eq!(created["metadata"]["labels"], json!({"kubernetes.io/metadata.name": "a"}));
    assert_eq!(created["spec"]["finalizers"], json!(["a.io/b", "kubernetes"]));
    assert_eq!(created["status"], json!({"phase": "Active"}));
    kind().check_create(json!({"metadata": {"name": "a.b"}}), &["Invalid metadata.name"]);
    kind().check_create(json!({"spec": {"finalizers": ["x"]}}), &["Invalid spec.finalizers"]);
}

#[test]
fn only_finalize_writes_the_finalizers() {
    for (via, expected) in [("", json!(["kubernetes"])), ("status", json!(["kubernetes"])), ("finalize", json!(null))] {
        assert_eq!(kind().updated(via, json!({}), json!({"spec": null}))["spec"]["finalizers"], expected);
    }
    kind().check_update("finalize", json!({}), json!({"spec": {"finalizers": ["x"]}}), &["Invalid spec.finalizers[0]"]);
}

#[test]
fn the_phase_follows_the_deletion() {
    let terminating = || json!({"status": {"phase": "Terminating"}});
    let deleted = || json!({"metadata": {"deletionTimestamp": "2025-01-01T00:00:00Z"}});
    kind().check_update("status", json!({}), terminating(), &["Invalid status.Phase"]);
    kind().check_update("status", deleted(), terminating(), &[]);
    kind().check_update("status", deleted(), json!({}), &["Invalid status.Phase"]);
}
