//! What a kubelet may write in its Node: nothing that would draw other people's pods to it.

use std::collections::BTreeSet;

use coracle_registry::{Operation, Request};
use coracle_schema::Value;

use super::{Refusal, refuse};

const KUBELET_LABELS: [&str; 10] = [
    "kubernetes.io/hostname",
    "kubernetes.io/os",
    "kubernetes.io/arch",
    "topology.kubernetes.io/zone",
    "topology.kubernetes.io/region",
    "beta.kubernetes.io/os",
    "beta.kubernetes.io/arch",
    "beta.kubernetes.io/instance-type",
    "failure-domain.beta.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
];

pub(super) fn judge(request: &Request<'_>, object: &Value, node: &str) -> Result<(), Refusal> {
    let not_allowed = |what: &str| refuse(format!("node {node:?} is not allowed to {what}"));
    let (new, old) = (request.read(object), request.read(request.before()));
    let changed = |field: &str| !new.get(field).same(&old.get(field));
    let sets_config_source = new.get("spec.configSource").exists() && changed("spec.configSource");
    let (labels, old_labels) = (new.get("metadata.labels"), old.get("metadata.labels"));
    let touched = labels.keys().chain(old_labels.keys()).filter(|key| labels.value()[key] != old_labels.value()[key]);
    let reserved = Vec::from_iter(touched.filter(|key| is_reserved(key)).collect::<BTreeSet<_>>()).join(", ");

    match request.operation {
        _ if request.name != node => not_allowed(&format!("modify node {:?}", request.name)),
        Operation::Create if sets_config_source => not_allowed("create pods with a non-nil configSource"),
        Operation::Create if !reserved.is_empty() => not_allowed(&format!("set the following labels: {reserved}")),
        Operation::Update if sets_config_source => not_allowed("update configSource to a new non-nil configSource"),
        Operation::Update if changed("spec.taints") => not_allowed("modify taints"),
        // With an owner that is gone, it would be deleted and could register again without its taints.
        Operation::Update if changed("metadata.ownerReferences") => not_allowed("modify ownerReferences"),
        Operation::Update if !reserved.is_empty() => refuse(format!("is not allowed to modify labels: {reserved}")),
        _ => Ok(()),
    }
}

/// Whether the label is Kubernetes' own, and not one of those that kubelets report.
fn is_reserved(label: &str) -> bool {
    let Some((domain, _)) = label.split_once('/') else { return false };
    let is_under =
        |parent: &str| domain.strip_suffix(parent).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
    (is_under("kubernetes.io") || is_under("k8s.io"))
        && !(is_under("kubelet.kubernetes.io") || is_under("node.kubernetes.io") || KUBELET_LABELS.contains(&label))
}
