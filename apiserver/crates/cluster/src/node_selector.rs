//! Whether a node is one that a pod, a volume or a device can be on.

use coracle_schema::Value;

use crate::Meta;

/// The required affinity of a pod's spec, or null.
pub fn required_affinity(pod_spec: &Value) -> &Value {
    &pod_spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
}

/// For a plain map of labels, such as `nodeSelector`.
pub fn has_labels(labels: &Value, node: &Meta) -> bool {
    labels.as_object().into_iter().flatten().all(|(name, value)| node.labels.get(name) == value.as_str())
}

/// For a NodeSelector. Null allows every node.
pub fn allows(selector: &Value, node: &Meta) -> bool {
    selector.is_null() || selector["nodeSelectorTerms"].items().iter().any(|term| term_allows(term, node))
}

/// An empty term allows none.
pub fn term_allows(term: &Value, node: &Meta) -> bool {
    let (on_labels, on_fields) = (term["matchExpressions"].items(), term["matchFields"].items());
    on_labels.len() + on_fields.len() > 0
        && on_labels.iter().all(|it| is_met(it, node.labels.get(it["key"].as_str().unwrap_or_default())))
        && on_fields.iter().all(|it| is_met(it, Some(node.name())))
}

fn is_met(requirement: &Value, actual: Option<&str>) -> bool {
    let values = requirement["values"].items();
    let is_listed = || actual.is_some_and(|actual| values.iter().any(|value| value == actual));
    let order = || Some(actual?.parse::<i64>().ok()?.cmp(&values.first()?.as_str()?.parse().ok()?));
    match requirement["operator"].as_str().unwrap_or_default() {
        "In" => is_listed(),
        "NotIn" => !is_listed(),
        "Exists" => actual.is_some(),
        "DoesNotExist" => actual.is_none(),
        "Gt" => order().is_some_and(|order| order.is_gt()),
        "Lt" => order().is_some_and(|order| order.is_lt()),
        _ => false,
    }
}
