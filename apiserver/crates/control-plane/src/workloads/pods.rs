//! Makes and deletes a workload's pods.

use std::cmp::Reverse;
use std::sync::Arc;

use coracle_cluster::{Event, Meta, Pod, Write, kinds};
use coracle_schema::Value;
use foldhash::HashMap;
use jiff::Timestamp;

use crate::ownership::dependent_of;

/// The most pods that one plan makes or deletes.
pub(super) const BURST: usize = 500;

pub(super) fn from_template(owner: &Meta, template: &Value) -> Value {
    let mut metadata = dependent_of(owner);
    metadata["generateName"] = format!("{}-", owner.name()).into();
    for field in ["labels", "annotations", "finalizers"] {
        metadata[field] = template["metadata"][field].clone();
    }
    [("metadata", metadata), ("spec", template["spec"].clone())].into_iter().collect()
}

pub(super) fn create(owner: &Meta, pod: Value) -> Write {
    Write::create(&kinds::PODS, pod)
        .on_success(Event::normal(owner, "SuccessfulCreate", "Created pod: "))
        .on_failure(Event::warning(owner, "FailedCreate", "Error creating: "))
}

pub(super) fn delete(owner: &Meta, pod: &Pod) -> Write {
    Write::delete(pod)
        .on_success(Event::normal(owner, "SuccessfulDelete", format!("Deleted pod: {}", pod.name())))
        .on_failure(Event::warning(owner, "FailedDelete", "Error deleting: "))
}

/// Puts first the pods whose loss costs least. `neighbours` are those that they should be spread among.
pub(super) fn sort_by_expendability(pods: &mut [&Arc<Pod>], neighbours: &[Arc<Pod>], now: Timestamp) {
    let mut crowds = HashMap::<&str, usize>::default();
    neighbours.iter().filter(|pod| pod.is_active()).for_each(|pod| *crowds.entry(&pod.node).or_default() += 1);
    // Ages of the same power of two count as equal, so that the pods of one burst are not taken from one end.
    let age = |since: Timestamp| now.duration_since(since).as_nanos().checked_ilog2();
    pods.sort_by_cached_key(|pod| {
        let health = (!pod.node.is_empty(), pod.phase, pod.is_ready, pod.deletion_cost);
        let crowd = Reverse(crowds.get(pod.node.as_str()).copied());
        let ready_for = pod.readiness_changed.filter(|_| pod.is_ready).and_then(age);
        (health, crowd, ready_for, Reverse(pod.restarts), age(pod.created), pod.uid.clone())
    });
}

/// The times at which those of `pods` that are ready become available.
pub(super) fn becoming_available<'a>(
    pods: impl IntoIterator<Item = &'a Arc<Pod>>,
    min_ready_seconds: i64,
    now: Timestamp,
) -> impl Iterator<Item = Timestamp> {
    pods.into_iter().filter_map(move |pod| pod.available_at(min_ready_seconds)).filter(move |time| *time > now)
}
