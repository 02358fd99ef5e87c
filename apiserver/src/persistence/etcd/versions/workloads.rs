//! The workloads in `extensions/v1beta1` and `apps/v1beta1`.

use coracle_schema::{Editor, json};

use super::{ANNOTATIONS, EXTENSIONS};

pub(super) fn convert(api_version: &str, kind: &str, object: &mut Editor<'_>) {
    if let Some(labels) = object.get("spec.template.metadata.labels").present().map(|labels| labels.value().clone()) {
        object.default("spec.selector", json!({"matchLabels": labels}));
        object.default("metadata.labels", labels);
    }
    match kind {
        "Deployment" => convert_deployment(api_version, object),
        "DaemonSet" | "StatefulSet" => object.default("spec.updateStrategy.type", "OnDelete"),
        _ => {}
    }
    if kind == "DaemonSet" {
        let generation = object.remove("spec.templateGeneration").and_then(|number| number.as_i64());
        object.remove_key(ANNOTATIONS, TEMPLATE_GENERATION);
        count_templates(object, generation.unwrap_or(0));
    }
}

const TEMPLATE_GENERATION: &str = "deprecated.daemonset.template.generation";
const ROLLBACK: &str = "deprecated.deployment.rollback.to";

/// Every DaemonSet is served with the generation of its template. This gives one to those that have none.
pub(super) fn count_templates(object: &mut Editor<'_>, generation: i64) {
    if !object.get(ANNOTATIONS).key(TEMPLATE_GENERATION).exists() {
        object.insert(ANNOTATIONS, TEMPLATE_GENERATION, generation.to_string());
    }
}

fn convert_deployment(api_version: &str, object: &mut Editor<'_>) {
    match object.remove("spec.rollbackTo") {
        Some(target) => object.insert(ANNOTATIONS, ROLLBACK, target["revision"].as_i64().unwrap_or(0).to_string()),
        None => drop(object.remove_key(ANNOTATIONS, ROLLBACK)),
    }
    let mut spec = object.edit("spec");
    if api_version != EXTENSIONS {
        return spec.default("revisionHistoryLimit", 2);
    }
    // The largest number stands for no limit.
    spec.default("revisionHistoryLimit", i32::MAX);
    spec.default("progressDeadlineSeconds", i32::MAX);
    if ["", "RollingUpdate"].contains(&spec.get("strategy.type").str()) {
        spec.default("strategy.rollingUpdate.maxUnavailable", 1);
        spec.default("strategy.rollingUpdate.maxSurge", 1);
    }
}
