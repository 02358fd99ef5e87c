use coracle_schema::{Value, json};

use crate::harness::Kind;

const METRICS: &str = "autoscaling.alpha.kubernetes.io/metrics";

fn kind(version: &str) -> Kind {
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "d"});
    let valid = json!({"spec": {"scaleTargetRef": target, "maxReplicas": 3}});
    Kind::new(&format!("autoscaling/{version}"), "HorizontalPodAutoscaler", valid)
}

fn pods_metric() -> Value {
    json!({"type": "Pods", "pods": {"metric": {"name": "m"}, "target": {"type": "AverageValue", "averageValue": "1k"}}})
}

#[test]
fn v1_carries_what_it_has_no_field_for() {
    let cpu = json!({"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 50}});
    let metrics = json!([pods_metric(), {"type": "Resource", "resource": cpu}]);
    let stored = kind("v2").created(json!({"spec": {"metrics": metrics, "behavior": {}}}));
    let v1 = kind("v1").resource;
    let served = v1.to_served(stored.clone()).unwrap();
    assert_eq!(served["spec"]["targetCPUUtilizationPercentage"], 50);
    let packed = r#"[{"type":"Pods","pods":{"metricName":"m","targetAverageValue":"1k"}}]"#;
    assert_eq!(served["metadata"]["annotations"][METRICS], packed);
    assert_eq!(v1.to_stored(served).unwrap(), stored);
}

#[test]
fn an_unreadable_annotation_gives_way_to_the_default_metric() {
    for text in ["x", "{}", r#"[{"type":1}]"#] {
        let served = kind("v1").created(json!({"metadata": {"annotations": {METRICS: text}}}));
        assert_eq!(served["metadata"]["annotations"], Value::Null);
        assert_eq!(served["spec"]["targetCPUUtilizationPercentage"], 80);
    }
}

#[test]
fn a_metric_has_the_one_source_that_its_type_names() {
    let mut metric = pods_metric();
    metric["type"] = "External".into();
    kind("v2").check_create(json!({"spec": {"metrics": [metric]}}), &["Required spec.metrics[0].external"]);
    let zero = json!({"spec": {"targetCPUUtilizationPercentage": 0}});
    kind("v1").check_create(zero, &["Invalid spec.metrics[0].resource.target.averageUtilization"]);
    let bounds = json!({"spec": {"minReplicas": 4, "scaleTargetRef": {"apiVersion": "v1"}}});
    kind("v2").check_create(bounds, &["Invalid spec.maxReplicas", "Invalid spec.scaleTargetRef.apiVersion"]);
}

#[test]
fn a_row_shows_two_metrics() {
    assert_eq!(kind("v2").cells(json!({})), json!(["a", "Deployment/d", "cpu: <unknown>/80%", "1", 3, 0, "90s"]));
    let cells = kind("v2").cells(json!({"spec": {"metrics": [pods_metric(), pods_metric(), pods_metric()]}}));
    assert_eq!(cells[2], "<unknown>/1k, <unknown>/1k + 1 more...");
}
