use coracle_schema::{Value, json};

use crate::harness::Kind;

fn migration() -> Kind {
    let spec = json!({"resource": {"group": "apps", "resource": "deployments"}});
    Kind::new("storagemigration.k8s.io/v1", "StorageVersionMigration", json!({"spec": spec}))
}

fn status(revision: &str, condition: &str) -> Value {
    let condition =
        json!({"type": condition, "status": "True", "reason": "R", "lastTransitionTime": "2025-01-01T00:00:00Z"});
    json!({"status": {"resourceVersion": revision, "conditions": [condition]}})
}

#[test]
fn a_migration_keeps_its_revision_and_its_end() {
    migration().check_update("status", status("5", "Running"), status("5", "Failed"), &[]);
    migration().check_update("status", json!({}), status("05", "Running"), &["Invalid status.resourceVersion"]);
    migration().check_update(
        "status",
        status("5", "Failed"),
        status("6", "Succeeded"),
        &["Invalid status.resourceVersion", "Invalid status.conditions"],
    );
    assert_eq!(migration().cells(status("5", "Running")), json!(["a", "deployments.apps", "Running"]));
}
