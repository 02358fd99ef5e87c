//! An autoscaler in v1. It has fields for CPU utilization alone, and keeps the rest in annotations.

use coracle_schema::{Cursor, Editor, Value};

use super::annotations::{self, BEHAVIOR, CONDITIONS, CURRENT_METRICS, METRICS};
use super::metrics;
use crate::Conversion;

const TARGET_CPU: &str = "spec.targetCPUUtilizationPercentage";
const CURRENT_CPU: &str = "status.currentCPUUtilizationPercentage";

pub(super) struct V1;

impl Conversion for V1 {
    fn set_defaults(&self, served: &mut Editor<'_>) {
        served.default("spec.minReplicas", 1);
    }

    fn to_stored(&self, mut served: Value) -> Value {
        let mut object = Editor::new(&mut served, &coracle_schema::Type::Any);
        if let Some(percent) = object.remove(CURRENT_CPU) {
            let mut cpu = coracle_schema::json!({"type": "Resource", "resource": {"name": "cpu"}});
            cpu["resource"]["current"]["averageUtilization"] = percent;
            object.push(CURRENT_METRICS.path, cpu);
        }
        for annotation in [METRICS, CURRENT_METRICS, CONDITIONS, BEHAVIOR] {
            annotation.unpack(&mut object);
        }
        if let Some(percent) = object.remove(TARGET_CPU).and_then(|percent| percent.as_i64()) {
            object.push(METRICS.path, metrics::cpu_target(percent));
        }
        if object.get(METRICS.path).is_empty() {
            object.remove(METRICS.path);
            metrics::set_default(&mut object);
        }
        served
    }

    fn to_served(&self, mut stored: Value) -> Value {
        let mut object = Editor::new(&mut stored, &coracle_schema::Type::Any);
        annotations::remove_all(&mut object);
        let target = object.get(METRICS.path).items().find_map(|metric| cpu_utilization(&metric, "target"));
        let current =
            object.get(CURRENT_METRICS.path).items().rev().find_map(|metric| cpu_utilization(&metric, "current"));
        object.set(TARGET_CPU, target);
        object.set(CURRENT_CPU, current);
        object.retain(METRICS.path, |metric| cpu_utilization(metric, "target").is_none());
        for annotation in [METRICS, CURRENT_METRICS, CONDITIONS, BEHAVIOR] {
            annotation.pack(&mut object);
        }
        stored
    }
}

fn cpu_utilization(metric: &Cursor<'_>, amounts: &str) -> Option<i64> {
    let is_cpu = metric.get("type").str() == "Resource" && metric.get("resource.name").str() == "cpu";
    metric.get("resource").get(amounts).get("averageUtilization").opt_int().filter(|_| is_cpu)
}
