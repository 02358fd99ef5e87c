//! One ReplicaSet of a Deployment, and the changes that are planned for it.

use coracle_cluster::{Document, Event, Meta, Write};
use coracle_schema::Value;

use crate::workloads::template;

pub(super) const HASH: &str = "pod-template-hash";
pub(super) const REVISION: &str = "deployment.kubernetes.io/revision";
/// The Deployment's replicas, and those with its surge, when the set was last resized.
pub(super) const DESIRED: &str = "deployment.kubernetes.io/desired-replicas";
pub(super) const MAX: &str = "deployment.kubernetes.io/max-replicas";

pub(super) struct Set {
    pub(super) stored: Document,
    pub(super) next: Value,
}

fn without_hash(template: &Value) -> Value {
    let mut template = template.clone();
    template["metadata"]["labels"].make_object().remove(HASH);
    template
}

/// Sizes a ReplicaSet, and notes for which size of its Deployment.
pub(super) fn resize(set: &mut Value, replicas: i64, desired: i64, max: i64) {
    set["spec"]["replicas"] = replicas.into();
    set["metadata"]["annotations"][DESIRED] = desired.to_string().into();
    set["metadata"]["annotations"][MAX] = max.to_string().into();
}

pub(super) fn scaling_event(deployment: &Meta, set: &str, from: i64, to: i64) -> Event {
    let way = if to > from { "up" } else { "down" };
    Event::normal(deployment, "ScalingReplicaSet", format!("Scaled {way} replica set {set} from {from} to {to}"))
}

impl Set {
    pub(super) fn new(stored: Document) -> Self {
        Set { next: stored.value.clone(), stored }
    }

    pub(super) fn has_template(&self, template: &Value) -> bool {
        template::same(&without_hash(self.stored.get("spec.template").value()), &without_hash(template))
    }

    pub(super) fn replicas(&self) -> i64 {
        self.next["spec"]["replicas"].as_i64().unwrap_or_default()
    }

    pub(super) fn number(&self, annotation: &str) -> Option<i64> {
        self.next["metadata"]["annotations"][annotation].as_str()?.parse().ok()
    }

    pub(super) fn revision(&self) -> i64 {
        self.number(REVISION).unwrap_or_default()
    }

    pub(super) fn status(&self, field: &str) -> i64 {
        self.stored.get("status").get(field).int()
    }

    /// Whether its status tells of its present size.
    pub(super) fn is_settled(&self) -> bool {
        self.status("observedGeneration") >= self.stored.generation
    }

    /// Pods that are yet to be deleted count too.
    pub(super) fn most_pods(&self) -> i64 {
        self.replicas().max(self.status("replicas"))
    }

    /// Pods that are about to be deleted do not count.
    pub(super) fn available(&self) -> i64 {
        self.replicas().min(self.status("availableReplicas"))
    }

    pub(super) fn resize(&mut self, replicas: i64, desired: i64, max: i64) {
        resize(&mut self.next, replicas, desired, max);
    }

    pub(super) fn write(&self, deployment: &Meta) -> Option<Write> {
        let (write, before) =
            (Write::replace(&self.stored, self.next.clone())?, self.stored.get("spec.replicas").int());
        Some(match before == self.replicas() {
            true => write,
            false => write.on_success(scaling_event(deployment, self.stored.name(), before, self.replicas())),
        })
    }
}
