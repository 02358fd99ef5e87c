use coracle_kinds::FieldErrors;
use coracle_schema::{Cursor, Value, json};

use crate::harness::Kind;

const RESOURCE: &str = "resource.k8s.io/v1";

fn claim() -> Kind {
    let requests = json!([{"name": "gpu", "firstAvailable": [{"name": "big", "deviceClassName": "a"}]}]);
    Kind::new(RESOURCE, "ResourceClaim", json!({"spec": {"devices": {"requests": requests}}}))
}

fn slice() -> Kind {
    let spec = json!({"driver": "example.com", "pool": {"name": "a/b", "resourceSliceCount": 1}, "nodeName": "n"});
    Kind::new(RESOURCE, "ResourceSlice", json!({"spec": spec}))
}

fn allocated(request: &str) -> Value {
    json!({"status": {
        "allocation": {"devices": {"results": [{"request": request, "driver": "d", "pool": "p", "device": "x"}]}},
        "devices": [{"driver": "d", "pool": "p", "device": "x"}],
    }})
}

#[test]
fn constraints_refer_to_requests() {
    let constraints = json!([{"requests": ["gpu", "gpu/big", "gpu/small", "gpu"], "matchAttribute": "numa"}]);
    claim().check_create(
        json!({"spec": {"devices": {"constraints": constraints}}}),
        &[
            "Invalid spec.devices.constraints[0].requests[2]",
            "Duplicate spec.devices.constraints[0].requests[3]",
            "Invalid spec.devices.constraints[0].matchAttribute",
        ],
    );
    claim().check_update("", json!({}), json!({"spec": {"devices": null}}), &["Invalid spec"]);
}

#[test]
fn an_allocation_is_made_and_released_but_never_changed() {
    claim().check_update("status", json!({}), allocated("gpu/big"), &[]);
    claim().check_update(
        "status",
        json!({}),
        allocated("x"),
        &["Invalid status.allocation.devices.results[0].request"],
    );
    claim().check_update("status", allocated("gpu"), allocated("gpu/big"), &["Invalid status.allocation"]);
    let released = claim().updated("status", allocated("gpu"), json!({"status": {"allocation": null}}));
    assert_eq!(released["status"], json!({}));
}

#[test]
fn a_share_is_kept_only_on_a_claim_that_uses_its_gate() {
    let mut shared = allocated("gpu");
    shared["status"]["devices"][0]["shareID"] = "x".into();
    claim().check_update("status", json!({}), shared.clone(), &[]);
    let distinct = json!({"spec": {"devices": {"constraints": [{"distinctAttribute": "a/b"}]}}});
    claim().check_update(
        "status",
        distinct,
        shared,
        &["Invalid status.devices[0]", "Invalid status.devices[0].shareID"],
    );
}

#[test]
fn only_a_live_allocated_claim_takes_consumers() {
    let reserve = || json!({"status": {"reservedFor": [{"resource": "pods", "name": "a", "uid": "1"}]}});
    let mut deleted = allocated("gpu");
    deleted["metadata"] = json!({"deletionTimestamp": "2025-01-01T00:00:00Z"});
    claim().check_update("status", allocated("gpu"), reserve(), &[]);
    claim().check_update("status", json!({}), reserve(), &["Forbidden status.reservedFor"]);
    claim().check_update("status", deleted.clone(), reserve(), &["Forbidden status.reservedFor"]);
    assert_eq!(claim().cells(deleted), json!(["a", "deleted,allocated", "90s"]));
}

#[test]
fn admin_access_needs_a_label_on_the_namespace() {
    let request = json!({"name": "a", "exactly": {"deviceClassName": "a", "adminAccess": true}});
    let object = claim().created(json!({"spec": {"devices": {"requests": [request]}}}));
    let gate = claim().resource.strategy.namespace_gate(&Cursor::untyped(&object), None).unwrap();
    for (label, expected) in [("true", vec![]), ("yes", vec!["spec.devices.requests[0].adminAccess"])] {
        let namespace = json!({"metadata": {"labels": {"resource.kubernetes.io/admin-access": label}}});
        let mut errors = FieldErrors::default();
        gate.validate(&Cursor::untyped(&namespace), &mut errors);
        assert_eq!(errors.iter().map(|error| &error.field).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_template_lends_only_labels_and_annotations() {
    Kind::new(RESOURCE, "ResourceClaimTemplate", json!({})).check_create(
        json!({"spec": {"metadata": {"name": "a", "uid": "1", "labels": {"a": "b"}}}}),
        &["Forbidden spec.metadata.name", "Forbidden spec.metadata.uID"],
    );
}

#[test]
fn a_slice_has_one_home_and_typed_attributes() {
    slice().check_create(json!({"spec": {"allNodes": true}}), &["Invalid spec"]);
    slice().check_create(json!({"spec": {"nodeName": null, "perDeviceNodeSelection": true}}), &["Required spec"]);
    slice().check_update("", json!({}), json!({"spec": {"nodeName": "m"}}), &["Invalid spec.nodeName"]);
    let attributes = json!({
        "a": {}, "b": {"int": 0, "bool": false}, "c": {"version": "1.0"}, "d": {"version": "99999999999999999999.0.0+01"},
    });
    slice().check_create(
        json!({"spec": {"devices": [{"name": "a", "attributes": attributes}]}}),
        &[
            "Required spec.devices[0].attributes[a]",
            "Invalid spec.devices[0].attributes[b]",
            "Invalid spec.devices[0].attributes[c].version",
        ],
    );
}
