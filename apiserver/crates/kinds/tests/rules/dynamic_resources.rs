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
    let causes = ["Invalid status.devices[0]", "Invalid status.devices[0].shareID"];
    claim().check_update("status", json!({}), shared.clone(), &causes);
    claim().at("1.35").check_update("status", json!({}), shared.clone(), &[]);
    let distinct = json!({"spec": {"devices": {"constraints": [{"distinctAttribute": "a/b"}]}}});
    claim().at("1.35").check_update("status", distinct, shared, &causes);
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
    let per_device = json!({"spec": {"nodeName": null, "perDeviceNodeSelection": true}});
    slice().check_create(per_device.clone(), &[]);
    slice().at("1.35").check_create(per_device, &["Required spec"]);
    slice().check_update("", json!({}), json!({"spec": {"nodeName": "m"}}), &["Invalid spec.nodeName"]);
    let attributes = json!({
        "a": {}, "b": {"int": 0, "bool": false}, "c": {"version": "1.0"}, "d": {"version": "99999999999999999999.0.0+01"},
    });
    slice().check_create(
        json!({"spec": {"devices": [{"name": "a", "attributes": attributes}]}}),
        &[
            "Invalid spec.devices[0].attributes[a]",
            "Invalid spec.devices[0].attributes[b]",
            "Invalid spec.devices[0].attributes[c].version",
        ],
    );
}

#[test]
fn taints_and_counters_halve_the_devices_of_a_slice() {
    let devices = |first: Value| {
        let others = (0..64).map(|index| json!({"name": format!("d{index}")}));
        json!({"spec": {"devices": others.chain([first]).collect::<Value>()}})
    };
    slice().check_create(devices(json!({"name": "a"})), &[]);
    let tainted = devices(json!({"name": "a", "taints": [{"key": "a", "effect": "None"}]}));
    slice().check_create(tainted.clone(), &["TooMany spec.devices"]);
    slice().at("1.35").check_create(tainted, &[]);
    let sets = json!([{"name": "a", "counters": {"A": {"value": "1"}}}]);
    slice().check_create(
        json!({"spec": {"sharedCounters": sets, "devices": [{"name": "a"}]}}),
        &["Invalid spec", "Invalid spec.sharedCounters[0].counters"],
    );
}

#[test]
fn a_range_counts_fractions_only_under_its_gate() {
    let policy = |default: &str, step: &str| {
        let policy = json!({"default": default, "validRange": {"min": "100m", "step": step}});
        let device = json!({"name": "a", "allowMultipleAllocations": true, "capacity": {"c": {"value": "9", "requestPolicy": policy}}});
        json!({"spec": {"devices": [device]}})
    };
    let off_step = ["Invalid spec.devices[0].capacity[c].requestPolicy.validRange.step"];
    slice().check_create(policy("400m", "200m"), &[]);
    slice().check_create(policy("400m", "0"), &off_step);
    let exact = slice().with_gates("1.37", &[("DRAFractionalCapacityRange", true)]);
    exact.check_create(policy("300m", "200m"), &[]);
    exact.check_create(policy("400m", "200m"), &off_step);
    exact.check_create(policy("300m", "100u"), &off_step);
}

#[test]
fn a_stored_selector_may_ask_about_sharing_in_any_minor() {
    let sharing = json!({"spec": {"selectors": [{"cel": {"expression": "device.allowMultipleAllocations"}}]}});
    let class = Kind::new(RESOURCE, "DeviceClass", json!({}));
    class.check_create(sharing.clone(), &[]);
    let class = class.at("1.35");
    class.check_create(sharing.clone(), &["Invalid spec.selectors[0].cel.expression"]);
    class.check_update("", sharing, json!({"metadata": {"labels": {"a": "b"}}}), &[]);
}

#[test]
fn a_rule_dates_its_taint_from_the_last_change_of_effect() {
    const THEN: &str = "2024-01-01T00:00:00Z";
    let taint = |taint: Value| json!({"spec": {"taint": taint}});
    let rule = Kind::new(RESOURCE, "DeviceTaintRule", taint(json!({"key": "a", "effect": "None", "timeAdded": THEN})));
    let added = |change| rule.updated("", json!({}), taint(change))["spec"]["taint"]["timeAdded"].take();
    assert_eq!(added(json!({"key": "b"})), THEN);
    assert_eq!(added(json!({"effect": "NoExecute"})), "2025-01-01T00:00:00Z");
    assert_eq!(rule.cells(json!({})), json!(["a", "a", "", "None", "366d", "90s"]));
}

#[test]
fn alpha_fields_are_dropped_unless_they_are_stored() {
    let device = json!({"name": "a", "attributes": {"a": {"ints": [1]}}, "nodeAllocatableResources": {"cpu": {}}});
    let alpha = json!({"spec": {"skipNodeOperations": ["*"], "devices": [device]}});
    slice().check_create(alpha.clone(), &["Invalid spec.devices[0].attributes[a]"]);
    assert_eq!(slice().created(json!({"spec": {"skipNodeOperations": ["*"]}})), slice().created(json!({})));
    let kept = slice().at("1.34").updated("", alpha.clone(), json!({"metadata": {"labels": {"a": "b"}}}));
    for field in ["skipNodeOperations", "devices"] {
        assert_eq!(kept["spec"][field], alpha["spec"][field]);
    }
}

#[test]
fn rules_are_served_from_1_37_whatever_their_gate_says() {
    let rule = || Kind::new(RESOURCE, "DeviceTaintRule", json!({}));
    assert!(rule().with_gates("1.37", &[("DRADeviceTaintRules", false)]).resource.served);
    assert!(!rule().at("1.36").resource.served);
}
