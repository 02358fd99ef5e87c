//! ReplicaSet and ReplicationController: keep a number of pods of one template.

use std::sync::Arc;

use coracle_cluster::{Cluster, Document, Identity, Index, Kind, Plan, Pod, Write, kinds};
use coracle_kinds::Feature;
use coracle_registry::ApiError;
use coracle_runtime::clock::Now;
use coracle_runtime::conditions;
use coracle_schema::{Text, Value};

use super::{at_most, pods};
use crate::{Context, ownership};

pub(super) const FAILURE: &str = "ReplicaFailure";

pub(crate) fn start(context: &Context) {
    let identity = Identity::controller("replicaset", "replicaset-controller", "replicaset-controller");
    start_for(context, &kinds::REPLICA_SETS, identity);
}

pub(crate) fn start_for_replication_controllers(context: &Context) {
    let identity = Identity::controller("replicationmanager", "replication-controller", "replication-controller");
    start_for(context, &kinds::REPLICATION_CONTROLLERS, identity);
}

fn start_for(context: &Context, kind: &'static Kind, identity: Identity) {
    let worker = context.worker(identity);
    ownership::follow(&worker, kind, &context.cluster.pods());
    worker.on_each(kind).start(move |cluster, key| gather(cluster, kind, key));
}

async fn gather(cluster: Cluster, kind: &'static Kind, key: Text) -> Result<Plan, ApiError> {
    let Some(set) = cluster.get(kind, &key).await? else { return Ok(Plan::default()) };
    // A pod that has ended is not adopted, so it does not go with the set.
    let fits = |pod: &Pod| !pod.has_ended() || pod.controller.is_some();
    let mut pods = match ownership::members(&set, &cluster.pods(), fits).await? {
        Ok(pods) => pods,
        Err(first) => return Ok(first),
    };
    pods.retain(|pod| !pod.has_ended());
    // The other revisions of a Deployment share the nodes.
    let has_too_many = pods.len() > at_most(set.get("spec.replicas").int());
    let owner = set.controller.as_ref().filter(|_| has_too_many);
    let siblings = owner.map(|owner| cluster.outlines(kind).find(Index::Controller, &owner.uid)).unwrap_or_default();
    let neighbours: Vec<_> = siblings.iter().flat_map(|it| cluster.pods().find(Index::Controller, &it.uid)).collect();
    let counts_terminating =
        *kind == kinds::REPLICA_SETS && cluster.has(Feature::DeploymentReplicaSetTerminatingReplicas);
    Ok(reconcile(&set, &pods, &neighbours, counts_terminating, cluster.now()))
}

pub(crate) fn reconcile(
    set: &Document,
    pods: &[Arc<Pod>],
    neighbours: &[Arc<Pod>],
    counts_terminating: bool,
    now: Now,
) -> Plan {
    let mut active: Vec<&Arc<Pod>> = pods.iter().filter(|pod| pod.is_active()).collect();
    let wanted = if set.is_deleted() { active.len() } else { at_most(set.get("spec.replicas").int()) };
    let terminating = counts_terminating.then(|| pods.iter().filter(|pod| pod.is_terminating()).count());
    let mut plan = Plan::default();
    plan.wake_at(pods::becoming_available(pods, set.get("spec.minReadySeconds").int(), now.wall));
    let mut unchanged = with_status(set, &active, 0, terminating, now);

    let missing = wanted.saturating_sub(active.len()).min(pods::BURST);
    let excess = active.len().saturating_sub(wanted).min(pods::BURST);
    if missing > 0 {
        let pod = pods::from_template(set, set.get("spec.template").value());
        plan.write_all((0..missing).map(|_| pods::create(set, pod.clone())));
    } else if excess > 0 {
        pods::sort_by_expendability(&mut active, neighbours, now.wall);
        plan.write_all(active[..excess].iter().map(|pod| pods::delete(set, pod)));
    }

    // The status is that after these writes, which spares the next look one of its own.
    let lingering = active.drain(..excess).filter(|pod| !pod.node.is_empty()).count();
    let mut settled = with_status(set, &active, missing, terminating.map(|count| count + lingering), now);
    conditions::remove(&mut settled, FAILURE);
    plan.write_all(Write::status(set, settled));
    if missing + excess > 0 {
        let (set, reason) = (set.clone(), if missing > 0 { "FailedCreate" } else { "FailedDelete" });
        plan.otherwise(move |error| {
            // The first refusal stands. Each names another pod, and would be written in its turn.
            if !set.holds(FAILURE) {
                conditions::put_at(&mut unchanged, conditions::new(FAILURE, true, reason, &error.message), now.wall);
            }
            Plan::of(Write::status(&set, unchanged))
        });
    }
    plan
}

fn with_status(set: &Document, active: &[&Arc<Pod>], new: usize, terminating: Option<usize>, now: Now) -> Value {
    let (labels, min_ready) = (set.get("spec.template.metadata.labels"), set.get("spec.minReadySeconds").int());
    let count = |holds: &dyn Fn(&Pod) -> bool| active.iter().filter(|pod| holds(pod)).count();
    let is_fully_labelled = |pod: &Pod| labels.entries().all(|(name, value)| pod.labels.get(name) == value.opt_str());
    let mut next = set.value.clone();
    let status = &mut next["status"];
    status["observedGeneration"] = set.generation.into();
    status["replicas"] = (active.len() + new).into();
    status["fullyLabeledReplicas"] = (count(&is_fully_labelled) + new).into();
    status["readyReplicas"] = count(&|pod| pod.is_ready).into();
    status["availableReplicas"] = count(&|pod| pod.is_available(min_ready, now.wall)).into();
    status["terminatingReplicas"] = terminating.into();
    next
}
