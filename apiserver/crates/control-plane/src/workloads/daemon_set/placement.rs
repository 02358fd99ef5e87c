//! Which nodes a DaemonSet's pods belong on, and the pod for one of them.

use coracle_cluster::taints::{NO_EXECUTE, NO_SCHEDULE, Toleration};
use coracle_cluster::{Document, Node, Pod, node_selector};
use coracle_schema::{Value, json};

use crate::workloads::history::POD_LABEL;
use crate::workloads::pods;

const GENERATION: &str = "deprecated.daemonset.template.generation";
const GENERATION_LABEL: &str = "pod-template-generation";
/// A node's own trouble does not keep its daemons away. The last is only for those on the host's network.
const TOLERATED: [(&str, &str); 7] = [
    ("node.kubernetes.io/not-ready", NO_EXECUTE),
    ("node.kubernetes.io/unreachable", NO_EXECUTE),
    ("node.kubernetes.io/disk-pressure", NO_SCHEDULE),
    ("node.kubernetes.io/memory-pressure", NO_SCHEDULE),
    ("node.kubernetes.io/pid-pressure", NO_SCHEDULE),
    ("node.kubernetes.io/unschedulable", NO_SCHEDULE),
    ("node.kubernetes.io/network-unavailable", NO_SCHEDULE),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fit {
    Wanted,
    /// A pod that is there may stay.
    Tolerated,
    Barred,
}

pub(super) struct Placement<'a> {
    /// For any node.
    pod: Value,
    tolerations: Box<[Toleration]>,
    hash: &'a str,
    generation: Option<&'a str>,
}

impl<'a> Placement<'a> {
    pub(super) fn new(set: &'a Document, hash: &'a str) -> Self {
        let (mut pod, generation) =
            (pods::from_template(set, set.get("spec.template").value()), set.annotation(GENERATION));
        pod["metadata"]["labels"][POD_LABEL] = hash.into();
        generation.into_iter().for_each(|number| pod["metadata"]["labels"][GENERATION_LABEL] = number.into());
        let count = TOLERATED.len() - usize::from(pod["spec"]["hostNetwork"] != true);
        let tolerations = pod["spec"]["tolerations"].make_array();
        for (key, effect) in &TOLERATED[..count] {
            let always: Value = [("key", *key), ("operator", "Exists"), ("effect", effect)].into_iter().collect();
            match tolerations
                .iter_mut()
                .find(|own| ["key", "operator", "effect"].iter().all(|it| own[it] == always[it]))
            {
                Some(own) => *own = always,
                None => tolerations.push(always),
            }
        }
        Placement { tolerations: Toleration::all(&pod["spec"]["tolerations"]), pod, hash, generation }
    }

    pub(super) fn fit(&self, node: &Node) -> Fit {
        let spec = &self.pod["spec"];
        let repels =
            |effect: &str| node.taints.iter().any(|it| it.effect == effect && !it.is_tolerated(&self.tolerations));
        let is_chosen = spec["nodeName"].as_str().is_none_or(|name| name == node.name())
            && node_selector::has_labels(&spec["nodeSelector"], node)
            && node_selector::allows(node_selector::required_affinity(spec), node);
        match is_chosen && !repels(NO_EXECUTE) {
            false => Fit::Barred,
            true if repels(NO_SCHEDULE) => Fit::Tolerated,
            true => Fit::Wanted,
        }
    }

    pub(super) fn is_updated(&self, pod: &Pod) -> bool {
        pod.labels.get(POD_LABEL) == Some(self.hash)
            || self.generation.is_some_and(|it| pod.labels.get(GENERATION_LABEL) == Some(it))
    }

    /// The scheduler places it, so that priorities and resources apply.
    pub(super) fn pod_for(&self, node: &str) -> Value {
        let mut pod = self.pod.clone();
        let term = json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]});
        pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"] =
            [term].into();
        pod
    }
}
