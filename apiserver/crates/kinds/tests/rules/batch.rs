use coracle_schema::{Value, json};

use crate::harness::Kind;

fn job_spec() -> Value {
    json!({"template": {
        "metadata": {"labels": {"app": "a"}},
        "spec": {"restartPolicy": "Never", "containers": [{"name": "c", "image": "i"}]},
    }})
}

fn job() -> Kind {
    Kind::new("batch/v1", "Job", json!({"spec": job_spec()}))
}

fn cron_job() -> Kind {
    Kind::new("batch/v1", "CronJob", json!({"spec": {"schedule": "@daily", "jobTemplate": {"spec": job_spec()}}}))
}

#[test]
fn only_inherited_labels_get_the_generated_ones() {
    let stored = job().created(json!({}));
    assert_eq!(stored["spec"]["selector"], json!({"matchLabels": {"batch.kubernetes.io/controller-uid": "uid"}}));
    assert_eq!(stored["metadata"]["labels"]["job-name"], "a");
    let own = job().created(json!({"metadata": {"labels": {"app": "a"}}}));
    assert_eq!(own["metadata"]["labels"], json!({"app": "a"}));
    job().check_create(json!({"spec": {"selector": {"matchLabels": {"app": "a"}}}}), &["Invalid spec.selector"]);
}

#[test]
fn indexes_rise_and_stay_below_the_completions() {
    for (indexes, valid) in [("0,2-4,9", true), ("10", false), ("1-1", false), ("1-3,3", false), ("1,", false)] {
        let policy = json!({"rules": [{"succeededIndexes": indexes}]});
        let patch = json!({"spec": {"completionMode": "Indexed", "completions": 10, "successPolicy": policy}});
        job().check_create(patch, if valid { &[] } else { &["Invalid spec.successPolicy.rules[0].succeededIndexes"] });
    }
    let indexed = json!({"spec": {"completionMode": "Indexed", "completions": 10, "backoffLimitPerIndex": 1}});
    let overlapping = json!({"status": {"completedIndexes": "0,3-5", "failedIndexes": "1,5"}});
    job().check_update("status", indexed, overlapping, &["Invalid status.failedIndexes"]);
}

#[test]
fn a_failure_rule_has_one_sound_test() {
    let at = |cause: &str, field: &str| format!("{cause} spec.podFailurePolicy.rules[0]{field}");
    let codes = |values: Value| json!({"action": "Count", "onExitCodes": {"operator": "In", "values": values}});
    for (rule, cause) in [
        (json!({"action": "Count"}), at("Invalid", "")),
        (json!({"action": "FailIndex", "onPodConditions": [{"type": "A"}]}), at("Invalid", ".action")),
        (codes(json!([2, 1])), at("Invalid", ".onExitCodes.values")),
        (codes(json!([0])), at("Invalid", ".onExitCodes.values[0]")),
        (codes(json!([1, 1])), at("Duplicate", ".onExitCodes.values[1]")),
    ] {
        job().check_create(json!({"spec": {"podFailurePolicy": {"rules": [rule]}}}), &[&cause]);
    }
}

#[test]
fn a_job_can_be_moved_until_it_starts() {
    let moved = || json!({"spec": {"template": {"spec": {"nodeSelector": {"pool": "a"}}}}});
    job().check_update("", json!({"spec": {"suspend": true}}), moved(), &[]);
    let started = json!({"spec": {"suspend": true}, "status": {"startTime": "2025-01-01T00:00:00Z"}});
    job().check_update("", started, moved(), &["Invalid spec.template"]);
    job().check_update("", json!({}), moved(), &["Invalid spec.template"]);
}

#[test]
fn a_job_finishes_in_order_and_for_good() {
    let condition = |name: &str| json!({"type": name, "status": "True"});
    let complete = json!({"status": {
        "conditions": [condition("SuccessCriteriaMet"), condition("Complete")],
        "startTime": "2025-01-01T00:00:00Z",
        "completionTime": "2025-01-01T00:01:00Z",
        "succeeded": 1,
    }});
    job().check_update("status", json!({}), complete.clone(), &[]);
    let sudden = json!({"status": {"conditions": [condition("Failed")], "active": 1}});
    let causes = ["Invalid status.conditions", "Invalid status.active", "Required status.startTime"];
    job().check_update("status", json!({}), sudden, &causes);
    let undone = json!({"status": {"conditions": null, "completionTime": null}});
    job().check_update("status", complete.clone(), undone, &["Invalid status.conditions"]);
    assert_eq!(job().cells(complete).as_array().unwrap()[1..4], ["Complete", "1/1", "60s"]);
}

#[test]
fn a_job_starts_anew_only_as_it_resumes() {
    let status = |suspended: &str, start: &str| json!({"status": {"conditions": [{"type": "Suspended", "status": suspended}], "startTime": start}});
    let (first, second) = ("2025-01-01T00:00:00Z", "2025-01-01T00:01:00Z");
    job().check_update("status", status("True", first), status("False", second), &[]);
    job().check_update("status", status("True", first), status("True", second), &["Invalid status.startTime"]);
    job().check_update("status", status("False", first), status("False", second), &["Invalid status.startTime"]);
}

#[test]
fn schedules_are_in_the_controllers_dialect() {
    for schedule in ["*/5 0-23/2 ? JAN-jun sun,6", "1,,2 * * * *", "*-5 * * * *", "@every 1h30m", " * * * * * "] {
        cron_job().check_create(json!({"spec": {"schedule": schedule}}), &[]);
    }
    for schedule in ["* * * *", "* * * * 7", "5-1 * * * *", "*/0 * * * *", "@reboot", "@every 5", "TZ=UTC @daily"] {
        cron_job().check_create(json!({"spec": {"schedule": schedule}}), &["Invalid spec.schedule"]);
    }
}

#[test]
fn time_zones_are_spelt_exactly() {
    for (zone, valid) in [("America/New_York", true), ("UTC", true), ("utc", false), ("Local", false), ("", false)] {
        let causes: &[&str] = if valid { &[] } else { &["Invalid spec.timeZone"] };
        cron_job().check_create(json!({"spec": {"timeZone": zone}}), causes);
    }
}

#[test]
fn from_1_36_a_job_at_rest_is_moved_and_resized() {
    let suspended = |active: i32| {
        let conditions = json!([{"type": "Suspended", "status": "True"}]);
        json!({"spec": {"suspend": true}, "status": {"startTime": "2025-01-01T00:00:00Z", "active": active, "conditions": conditions}})
    };
    let change = |image: &str| {
        let containers = json!([{"name": "c", "image": image, "resources": {"requests": {"cpu": "1"}}}]);
        json!({"spec": {"template": {"spec": {"nodeSelector": {"a": "b"}, "containers": containers}}}})
    };
    job().check_update("", suspended(0), change("i"), &[]);
    job().check_update("", suspended(0), change("other"), &["Invalid spec.template.spec"]);
    job().check_update("", suspended(1), change("i"), &["Invalid spec.template"]);
    job().at("1.35").check_update("", suspended(0), change("i"), &["Invalid spec.template"]);
}
