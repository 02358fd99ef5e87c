//! StatefulSet: keeps one pod for each ordinal, with its name and its claims.

mod claims;
mod member;
mod steps;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use coracle_cluster::{Cluster, Document, Identity, Outline, Plan, Pod, Write, kinds};
use coracle_kinds::Feature;
use coracle_registry::ApiError;
use coracle_runtime::clock::Now;
use coracle_schema::{Text, Value};

use super::history::{self, History, POD_LABEL};
use super::pods;
use crate::{Context, ownership};

const REVISION_LABEL: &str = "controller.kubernetes.io/hash";

pub(crate) fn start(context: &Context) {
    let (cluster, kind) = (&context.cluster, &kinds::STATEFUL_SETS);
    let worker =
        context.worker(Identity::controller("statefulset", "statefulset-controller", "statefulset-controller"));
    ownership::follow(&worker, kind, &cluster.pods());
    ownership::follow(&worker, kind, &cluster.outlines(&kinds::REVISIONS));
    let sets = cluster.outlines(kind);
    worker.on_change(&cluster.outlines(&kinds::CLAIMS), move |trigger, old, new| {
        let Some(claim) = old.filter(|old| new.is_none_or(|new| new.controller != old.controller)) else { return };
        let is_its_set =
            |set: &Outline| claim.name().rsplit_once('-').is_some_and(|(rest, _)| rest.ends_with(set.name()));
        sets.filter(claim.namespace(), is_its_set).iter().for_each(|set| trigger.soon(&set.key));
    });
    worker.on_each(kind).start(gather);
}

async fn gather(cluster: Cluster, key: Text) -> Result<Plan, ApiError> {
    let Some(set) = cluster.get(&kinds::STATEFUL_SETS, &key).await? else { return Ok(Plan::default()) };
    let pods = match ownership::members(&set, &cluster.pods(), |pod| member::ordinal(&set, pod).is_some()).await? {
        Ok(pods) => pods,
        Err(first) => return Ok(first),
    };
    let history = match History::gather(&cluster, &set, REVISION_LABEL).await? {
        Ok(history) => history,
        Err(first) => return Ok(first),
    };
    let (claims, endpoint) = (cluster.outlines(&kinds::CLAIMS), cluster.endpoint(set.kind));
    claims.synced().await?;
    let current = history.revisions.iter().find(|revision| revision.name() == set.get("status.currentRevision").str());
    let current = current.and_then(|it| Some((it.name(), history::template_of(it, &set, endpoint.resource())?)));
    let update = (history.revisions[0].name(), set.get("spec.template").value().clone());
    let look = Look {
        current: current.unwrap_or_else(|| update.clone()),
        update,
        pods: pods.iter().filter_map(|pod| Some((member::ordinal(&set, pod)?, pod))).collect(),
        claim: &|name| claims.get(&set.neighbour(name)),
        limits_unavailable: cluster.has(Feature::MaxUnavailableStatefulSet),
        set: &set,
        now: cluster.now(),
    };
    let mut plan = look.reconcile();
    let is_in_use = |revision: &Document| {
        revision.name() == look.current.0 || pods.iter().any(|pod| pod.labels.get(POD_LABEL) == Some(revision.name()))
    };
    plan.write_all(history.prune(&set, is_in_use));
    Ok(plan)
}

/// One look at a StatefulSet.
pub(crate) struct Look<'a> {
    pub(crate) set: &'a Document,
    /// The name and template of the revision from before the rollout, and of the one that it leads to.
    pub(crate) current: (&'a str, Value),
    pub(crate) update: (&'a str, Value),
    /// By their ordinals.
    pub(crate) pods: BTreeMap<i64, &'a Arc<Pod>>,
    /// Finds a claim by its name.
    pub(crate) claim: &'a dyn Fn(&str) -> Option<Arc<Outline>>,
    /// Whether `maxUnavailable` applies.
    pub(crate) limits_unavailable: bool,
    pub(crate) now: Now,
}

impl Look<'_> {
    pub(crate) fn reconcile(&self) -> Plan {
        let mut plan = Plan::default();
        plan.wake_at(pods::becoming_available(self.pods.values().copied(), self.min_ready(), self.now.wall));
        plan.write_all(Write::status(self.set, self.with_status()));
        if !self.set.is_deleted() {
            self.keep_retention(&mut plan);
            plan.write_all(self.pods.iter().filter_map(|(ordinal, pod)| member::relabel(self.set, *ordinal, pod)));
            self.advance(&mut plan);
        }
        plan
    }

    fn ordinals(&self) -> Range<i64> {
        let first = self.set.get("spec.ordinals.start").int();
        first..first + self.set.get("spec.replicas").int()
    }

    fn min_ready(&self) -> i64 {
        self.set.get("spec.minReadySeconds").int()
    }

    fn with_status(&self) -> Value {
        let count = |holds: &dyn Fn(&Pod) -> bool| self.pods.values().filter(|pod| holds(pod)).count() as i64;
        let of_revision = |name: &str| count(&|pod| !pod.is_deleted() && pod.labels.get(POD_LABEL) == Some(name));
        let (ready, updated) = (count(&steps::is_up), of_revision(self.update.0));
        let is_done = [count(&|_| true), ready, updated] == [self.set.get("spec.replicas").int(); 3];
        let current = if is_done { self.update.0 } else { self.current.0 };
        let mut next = self.set.value.clone();
        let counts = [
            ("observedGeneration", self.set.generation),
            ("replicas", self.pods.len() as i64),
            ("readyReplicas", ready),
            ("availableReplicas", count(&|pod| steps::is_up(pod) && pod.is_available(self.min_ready(), self.now.wall))),
            ("currentReplicas", of_revision(current)),
            ("updatedReplicas", updated),
            ("collisionCount", self.set.get("status.collisionCount").int()),
        ];
        counts.into_iter().for_each(|(field, count)| next["status"][field] = count.into());
        (next["status"]["currentRevision"], next["status"]["updateRevision"]) = (current.into(), self.update.0.into());
        next
    }
}
