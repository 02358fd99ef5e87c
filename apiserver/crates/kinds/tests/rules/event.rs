use coracle_schema::json;

use crate::harness::Kind;

const TIME: &str = "2025-01-01T00:00:00.000000Z";

fn core() -> Kind {
    Kind::new("v1", "Event", json!({}))
}

fn modern() -> Kind {
    let valid = json!({
        "eventTime": TIME, "regarding": {"kind": "Pod", "name": "p"}, "note": " n\n", "type": "Normal",
        "reportingController": "c", "reportingInstance": "i", "action": "a", "reason": "r",
    });
    Kind::new("events.k8s.io/v1", "Event", valid)
}

#[test]
fn a_core_event_needs_a_reporter_only_if_it_has_a_time() {
    core().check_create(json!({"metadata": {"name": "A:b"}}), &[]);
    let nameless = |subject: &str| json!({"metadata": {"name": null}, "involvedObject": {"namespace": subject}});
    core().check_create(nameless("x"), &["Invalid involvedObject.namespace"]);
    core().check_create(nameless("default"), &["Required metadata.name"]);
    core().check_create(
        json!({"eventTime": TIME, "involvedObject": {"namespace": "x"}, "reportingComponent": "c"}),
        &["Required reportingInstance", "Required action", "Required reason"],
    );
}

#[test]
fn the_newer_api_is_stricter_and_names_causes_as_stored() {
    modern().check_create(
        json!({"type": "X", "series": {}, "deprecatedCount": 1, "note": "x".repeat(1025)}),
        &[
            "Invalid type",
            "Invalid series.count",
            "Required series.lastObservedTime",
            "Invalid count",
            "Invalid message",
        ],
    );
    modern().check_update("", json!({}), json!({"series": {"count": 2, "lastObservedTime": TIME}}), &[]);
    modern().check_update("", json!({"series": {"count": 1}}), json!({}), &[]);
    modern().check_update(
        "",
        json!({}),
        json!({"note": "b", "regarding": {"name": "b"}, "reportingController": "b"}),
        &["Invalid message", "Invalid involvedObject", "Invalid reportingController"],
    );
}

#[test]
fn both_apis_show_one_object() {
    let resource = modern().resource;
    let served = modern().created(json!({}));
    let stored = resource.to_stored(served.clone()).unwrap();
    assert_eq!((&stored["involvedObject"]["name"], &stored["reportingComponent"]), (&json!("p"), &json!("c")));
    assert_eq!(resource.to_served(stored).unwrap(), served);
    assert_eq!(resource.selectable("regarding.name"), Ok("involvedObject.name"));
    assert!(resource.selectable("involvedObject.name").is_err());
    assert_eq!(modern().cells(json!({})), json!(["90s", "Normal", "r", "pod/p", "", "c, i", "n", "90s", 1, "a"]));
}
