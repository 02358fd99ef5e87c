//! The HorizontalPodAutoscaler before `v2`.

use coracle_schema::{Editor, Quantity, Value};

use super::ANNOTATIONS;

const PREFIX: &str = "autoscaling.alpha.kubernetes.io";

/// Makes a v1 autoscaler of a v2beta1 one.
pub(super) fn pack_metrics(object: &mut Editor<'_>) {
    drop_tolerances(object);
    for (field, name) in
        [("spec.metrics", "metrics"), ("status.currentMetrics", "current-metrics"), ("status.conditions", "conditions")]
    {
        let key = format!("{PREFIX}/{name}");
        match object.remove(field) {
            Some(value) => object.insert(ANNOTATIONS, &key, value.to_string()),
            None => drop(object.remove_key(ANNOTATIONS, &key)),
        }
    }
}

/// Only v2beta2 has them in annotations of their own. The others have them in that of the behaviour.
pub(super) fn drop_tolerances(object: &mut Editor<'_>) {
    for name in ["up", "down"] {
        take_tolerance(object, name);
    }
}

fn take_tolerance(object: &mut Editor<'_>, direction: &str) -> Option<Value> {
    object.remove_key(ANNOTATIONS, &format!("{PREFIX}/scale-{direction}-tolerance"))
}

/// v2beta2 has no fields for them.
pub(super) fn unpack_tolerances(object: &mut Editor<'_>) {
    for (name, direction) in [("up", "scaleUp"), ("down", "scaleDown")] {
        let tolerance = take_tolerance(object, name);
        if let Some(tolerance) = tolerance.and_then(|text| text.as_str()?.parse::<Quantity>().ok()) {
            object.set(&format!("spec.behavior.{direction}.tolerance"), tolerance.to_string());
        }
    }
}
