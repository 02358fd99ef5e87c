//! The two betas of the HorizontalPodAutoscaler's second version.

use coracle_schema::{Editor, Quantity};

use super::ANNOTATIONS;

const PREFIX: &str = "autoscaling.alpha.kubernetes.io";

/// Makes a v1 autoscaler of a v2beta1 one.
pub(super) fn pack_metrics(object: &mut Editor<'_>) {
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

/// v2beta2 has no fields for them.
pub(super) fn unpack_tolerances(object: &mut Editor<'_>) {
    for (name, direction) in [("up", "scaleUp"), ("down", "scaleDown")] {
        let tolerance = object.remove_key(ANNOTATIONS, &format!("{PREFIX}/scale-{name}-tolerance"));
        if let Some(tolerance) =
            tolerance.filter(|text| text.as_str().is_some_and(|text| text.parse::<Quantity>().is_ok()))
        {
            object.set(&format!("spec.behavior.{direction}.tolerance"), tolerance);
        }
    }
}
