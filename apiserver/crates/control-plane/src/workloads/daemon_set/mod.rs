//! DaemonSet: keeps one pod on each node that can have one.

mod placement;
mod steps;

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_cluster::{Cluster, Document, Identity, Node, Plan, Pod, Write, kinds};
use coracle_registry::ApiError;
use coracle_runtime::clock::Now;
use coracle_schema::{Text, Value};

use self::placement::{Fit, Placement};
pub(crate) use self::steps::Failures;
use super::history::{History, POD_LABEL};
use super::pods;
use crate::memory::Memory;
use crate::{Context, ownership};

pub(crate) fn start(context: &Context) {
    let (cluster, kind) = (&context.cluster, &kinds::DAEMON_SETS);
    let worker = context.worker(Identity::controller("daemonset", "daemon-set-controller", "daemonset-controller"));
    ownership::follow(&worker, kind, &cluster.pods());
    ownership::follow(&worker, kind, &cluster.outlines(&kinds::REVISIONS));
    let sets = cluster.outlines(kind);
    worker.on_change(&cluster.nodes(), move |trigger, old, new| {
        if old.zip(new).is_none_or(|(old, new)| old.labels != new.labels || old.taints != new.taints) {
            sets.all().iter().for_each(|set| trigger.soon(&set.key));
        }
    });
    let failures = Memory::new();
    worker.on_each(kind).start(move |cluster, key| gather(cluster, key, failures.clone()));
}

async fn gather(cluster: Cluster, key: Text, failures: Memory<Failures>) -> Result<Plan, ApiError> {
    let Some(set) = cluster.get(&kinds::DAEMON_SETS, &key).await? else {
        failures.forget(&key);
        return Ok(Plan::default());
    };
    let pods = match ownership::members(&set, &cluster.pods(), |_| true).await? {
        Ok(pods) => pods,
        Err(first) => return Ok(first),
    };
    let history = match History::gather(&cluster, &set, POD_LABEL).await? {
        Ok(history) => history,
        Err(first) => return Ok(first),
    };
    let (nodes, hash) =
        (cluster.nodes().synced().await?.all(), history.revisions[0].labels.get(POD_LABEL).unwrap_or_default());
    let mut plan = failures.with(&set, |failures| reconcile(&set, hash, &nodes, &pods, failures, cluster.now()));
    let is_in_use =
        |revision: &Document| pods.iter().any(|pod| pod.labels.get(POD_LABEL) == revision.labels.get(POD_LABEL));
    plan.write_all(history.prune(&set, is_in_use));
    Ok(plan)
}

/// One look at a DaemonSet.
struct Look<'a> {
    set: &'a Document,
    placement: Placement<'a>,
    /// By the node's name. A node that is gone is here while it has pods.
    sites: BTreeMap<&'a str, Site<'a>>,
    min_ready: i64,
    now: Now,
}

struct Site<'a> {
    /// `None` for a node that is gone.
    fit: Option<Fit>,
    /// Scheduled ones first, and then the oldest.
    pods: Vec<&'a Pod>,
}

/// `hash` is that of the revision that has the set's template.
pub(crate) fn reconcile(
    set: &Document,
    hash: &str,
    nodes: &[Arc<Node>],
    pods: &[Arc<Pod>],
    failures: &mut Failures,
    now: Now,
) -> Plan {
    let placement = Placement::new(set, hash);
    let sites = nodes.iter().map(|node| (node.name(), Site { fit: Some(placement.fit(node)), pods: Vec::new() }));
    let mut look =
        Look { sites: sites.collect(), placement, min_ready: set.get("spec.minReadySeconds").int(), set, now };
    for pod in pods.iter().filter(|pod| !(pod.is_deleted() && pod.has_ended())) {
        let node = if pod.node.is_empty() { &pod.spec.target_node } else { &pod.node };
        look.sites.entry(node).or_insert(Site { fit: None, pods: Vec::new() }).pods.push(pod);
    }
    look.sites.values_mut().for_each(|site| site.pods.sort_by_key(|pod| (pod.node.is_empty(), pod.created)));

    let mut plan = Plan::of(Write::status(set, look.with_status()));
    plan.wake_at(pods::becoming_available(pods, look.min_ready, now.wall));
    if !set.is_deleted() {
        look.advance(failures, &mut plan);
    }
    plan
}

impl Look<'_> {
    fn is_available(&self, pod: &Pod) -> bool {
        pod.is_available(self.min_ready, self.now.wall)
    }

    fn desired(&self) -> impl Iterator<Item = &Site<'_>> {
        self.sites.values().filter(|site| site.fit == Some(Fit::Wanted))
    }

    fn with_status(&self) -> Value {
        let count = |holds: &dyn Fn(&Pod) -> bool| {
            self.desired().filter(|site| site.pods.first().is_some_and(|pod| holds(pod))).count()
        };
        let is_misplaced = |site: &&Site<'_>| site.fit.is_some_and(|fit| fit != Fit::Wanted) && !site.pods.is_empty();
        let (desired, available) = (self.desired().count(), count(&|pod| self.is_available(pod)));
        let counts = [
            ("desiredNumberScheduled", desired),
            ("currentNumberScheduled", count(&|_| true)),
            ("numberMisscheduled", self.sites.values().filter(is_misplaced).count()),
            ("numberReady", count(&|pod| pod.is_ready)),
            ("updatedNumberScheduled", count(&|pod| self.placement.is_updated(pod))),
            ("numberAvailable", available),
            ("numberUnavailable", desired - available),
        ];
        let mut next = self.set.value.clone();
        counts.into_iter().for_each(|(field, count)| next["status"][field] = count.into());
        next["status"]["observedGeneration"] = self.set.generation.into();
        next
    }
}
