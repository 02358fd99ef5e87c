//! Deployment: keeps a ReplicaSet for each template, and moves the replicas to the newest.

mod progress;
mod proportional;
mod revision;
mod set;
mod strategy;

use coracle_cluster::{Cluster, Document, Identity, Index, Plan, Write, kinds};
use coracle_kinds::Feature;
use coracle_registry::ApiError;
use coracle_runtime::clock::Now;
use coracle_schema::{Text, Value};

use self::set::Set;
use super::{Round, at_most, share};
use crate::{Context, ownership};

pub(crate) fn start(context: &Context) {
    let worker = context.worker(Identity::controller("deployment", "deployment-controller", "deployment-controller"));
    let sets = context.cluster.outlines(&kinds::REPLICA_SETS);
    ownership::follow(&worker, &kinds::DEPLOYMENTS, &sets);
    // A Deployment that recreates its pods waits for the last of the old ones, of which no status need tell.
    worker.on_change(&context.cluster.pods(), move |trigger, old, new| {
        let ended = old.filter(|old| old.is_terminating() && new.is_none_or(|new| !new.is_terminating()));
        let set = ended.and_then(|pod| sets.get(&pod.controller_key(&kinds::REPLICA_SETS)?));
        set.and_then(|set| set.controller_key(&kinds::DEPLOYMENTS)).into_iter().for_each(|key| trigger.soon(&key));
    });
    worker.on_each(&kinds::DEPLOYMENTS).start(gather);
}

async fn gather(cluster: Cluster, key: Text) -> Result<Plan, ApiError> {
    let Some(deployment) = cluster.get(&kinds::DEPLOYMENTS, &key).await? else { return Ok(Plan::default()) };
    let sets = match ownership::members(&deployment, &cluster.outlines(&kinds::REPLICA_SETS), |_| true).await? {
        Ok(sets) => cluster.get_each(&sets).await?,
        Err(first) => return Ok(first),
    };
    let pods = cluster.pods();
    pods.synced().await?;
    let has_pods = |set: &Document| pods.find(Index::Controller, &set.uid).iter().any(|pod| !pod.has_ended());
    let counts_terminating = cluster.has(Feature::DeploymentReplicaSetTerminatingReplicas);
    Ok(reconcile(&deployment, sets, has_pods, counts_terminating, cluster.now()))
}

/// One look at a Deployment. Its parts change copies of the objects, and what differs at the end is written.
struct Rollout<'a> {
    deployment: &'a Document,
    next: Value,
    /// The oldest first.
    sets: Vec<Set>,
    /// The place of the one that has the Deployment's template.
    newest: Option<usize>,
    replicas: i64,
    surge: i64,
    unavailable: i64,
    plan: Plan,
    now: Now,
}

pub(crate) fn reconcile(
    deployment: &Document,
    mut sets: Vec<Document>,
    has_pods: impl Fn(&Document) -> bool,
    counts_terminating: bool,
    now: Now,
) -> Plan {
    sets.retain(|set| set.is_controlled_by(deployment));
    sets.sort_by(|one, other| (one.created, &one.key).cmp(&(other.created, &other.key)));
    let mut rollout = Rollout::new(deployment, sets.into_iter().map(Set::new).collect(), now);
    let is_paused = deployment.get("spec.paused").bool();
    let is_held = deployment.is_deleted() || is_paused || rollout.was_rescaled();
    if !deployment.is_deleted() {
        rollout.note_pause(is_paused);
        rollout.renumber_newest();
        match is_held {
            true => rollout.rescale(),
            false if rollout.is_rolling() => rollout.roll(),
            false => rollout.recreate(has_pods),
        }
    }
    let changes: Vec<Write> = rollout.sets.iter().filter_map(|set| set.write(deployment)).collect();
    rollout.plan.write_all(changes);
    rollout.count(counts_terminating);
    if !is_held {
        rollout.judge_progress();
    }
    if !deployment.is_deleted() && (is_paused || rollout.is_complete()) {
        rollout.prune_history();
    }
    // Through `status`, the revision's annotation does not count as a change of the Deployment.
    rollout.plan.write_all(Write::replace(deployment, rollout.next).map(|write| write.through("status")));
    rollout.plan
}

impl<'a> Rollout<'a> {
    fn new(deployment: &'a Document, sets: Vec<Set>, now: Now) -> Self {
        let (replicas, limits) = (deployment.get("spec.replicas").int(), deployment.get("spec.strategy.rollingUpdate"));
        let surge = share(&limits.get("maxSurge"), replicas, Round::Up).min(i64::from(i32::MAX) - replicas);
        let unavailable = share(&limits.get("maxUnavailable"), replicas, Round::Down);
        // Percentages can round both to nothing, and then nothing could ever move.
        let least = i64::from(limits.exists() && surge == 0);
        Rollout {
            newest: sets.iter().position(|set| set.has_template(deployment.get("spec.template").value())),
            unavailable: unavailable.max(least).min(replicas),
            next: deployment.value.clone(),
            plan: Plan::default(),
            deployment,
            sets,
            replicas,
            surge,
            now,
        }
    }

    fn is_rolling(&self) -> bool {
        self.deployment.get("spec.strategy.type").str() != "Recreate"
    }

    /// The places of the sets that have another template.
    fn older(&self) -> Vec<usize> {
        (0..self.sets.len()).filter(|place| Some(*place) != self.newest).collect()
    }

    fn sum(&self, count: impl Fn(&Set) -> i64) -> i64 {
        self.sets.iter().map(count).sum()
    }

    fn resize(&mut self, place: usize, replicas: i64) {
        self.sets[place].resize(replicas, self.replicas, self.replicas + self.surge);
    }

    fn prune_history(&mut self) {
        let mut older: Vec<&Set> = self.older().into_iter().map(|place| &self.sets[place]).collect();
        older.retain(|set| !set.stored.is_deleted());
        older.sort_by_key(|set| set.revision());
        let surplus = older.len().saturating_sub(at_most(self.deployment.get("spec.revisionHistoryLimit").int()));
        let unused = older[..surplus].iter().filter(|set| set.is_settled() && set.most_pods() == 0);
        self.plan.write_all(unused.map(|set| Write::delete(&set.stored)));
    }
}
