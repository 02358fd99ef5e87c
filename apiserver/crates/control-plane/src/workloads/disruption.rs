//! PodDisruptionBudget: works out how many of its pods may be evicted.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use coracle_cluster::{Client, Cluster, Document, Event, Identity, Owner, Plan, Pod, Write, kinds};
use coracle_controllers::AggregatedApis;
use coracle_registry::{ApiError, Reason};
use coracle_runtime::clock::{Now, seconds_after};
use coracle_runtime::conditions;
use coracle_schema::{Text, Value};

use super::scale::Scalable;
use super::{Round, share};
use crate::Context;

const IDENTITY: Identity = Identity::controller("disruption", "disruption-controller", "controllermanager");
const ALLOWED: &str = "DisruptionAllowed";
/// A pod that is still there this long after its eviction began is not going to be deleted.
const DELETION_SECONDS: i64 = 120;
/// The size of a custom or aggregated workload is not watched.
const UNWATCHED_RECHECK: Duration = Duration::from_secs(30);

pub(crate) fn start(context: &Context) {
    let (worker, cluster) = (context.worker(IDENTITY), &context.cluster);
    let budgets = cluster.outlines(&kinds::DISRUPTION_BUDGETS);
    for kind in [&kinds::DEPLOYMENTS, &kinds::REPLICA_SETS, &kinds::REPLICATION_CONTROLLERS, &kinds::STATEFUL_SETS] {
        let budgets = budgets.clone();
        worker.on_change(&cluster.outlines(kind), move |trigger, old, new| {
            if let Some(resized) = new.or(old).filter(|_| old.map(|it| it.generation) != new.map(|it| it.generation)) {
                budgets.filter(resized.namespace(), |_| true).iter().for_each(|budget| trigger.soon(&budget.key));
            }
        });
    }
    worker.on_either(&cluster.pods(), move |trigger, pod| {
        budgets
            .filter(pod.namespace(), |budget| budget.selects(&pod.labels))
            .iter()
            .for_each(|budget| trigger.soon(&budget.key));
    });
    let (client, aggregator) = (worker.client.clone(), context.aggregator.clone());
    worker.on_each(&kinds::DISRUPTION_BUDGETS).start(move |_, key| gather(client.clone(), aggregator.clone(), key));

    let marks = context.worker(IDENTITY.with_queue("stale_pod_disruption"));
    marks.on_change(&cluster.pods(), |trigger, _, new| {
        new.filter(|pod| pod.disruption_marked.is_some() && pod.is_active())
            .into_iter()
            .for_each(|pod| trigger.now(&pod.key));
    });
    marks.start(async |cluster: Cluster, key: Text| {
        Ok(cluster
            .pods()
            .synced()
            .await?
            .get(&key)
            .map(|pod| withdraw_stale_mark(&pod, cluster.now()))
            .unwrap_or_default())
    });
}

/// Whoever marked the pod for a disruption has not gone on to delete it.
fn withdraw_stale_mark(pod: &Pod, now: Now) -> Plan {
    let mut plan = Plan::default();
    if pod.is_active()
        && pod.disruption_marked.is_some_and(|since| plan.is_past(seconds_after(since, DELETION_SECONDS), now))
    {
        let withdraw = move |pod: &mut Value| {
            conditions::put_at(pod, conditions::new("DisruptionTarget", false, "", ""), now.wall)
        };
        plan.write(Write::edit(pod, withdraw).through("status").pinned());
    }
    plan
}

async fn gather(client: Client, aggregator: Arc<dyn AggregatedApis>, key: Text) -> Result<Plan, ApiError> {
    let cluster = client.cluster();
    let Some(budget) = cluster.get(&kinds::DISRUPTION_BUDGETS, &key).await? else { return Ok(Plan::default()) };
    let selector = budget.selector();
    let is_selected = |pod: &Pod| selector.as_ref().is_some_and(|selector| pod.labels.satisfy(selector));
    let pods = cluster.pods().synced().await?.filter(budget.namespace(), is_selected);
    if budget.value["spec"]["minAvailable"].is_number() {
        return Ok(reconcile(&budget, &pods, Ok(pods.len() as i64), cluster.now()));
    }
    let owners: BTreeMap<&Text, (&Owner, &Pod)> =
        pods.iter().filter_map(|pod| pod.controller.as_deref().map(|owner| (&owner.uid, (owner, &**pod)))).collect();
    let expected = async {
        let mut sizes = BTreeMap::new();
        for (owner, pod) in owners.values() {
            let lost =
                || ApiError::new(Reason::NotFound, format_args!("found no controllers for pod {:?}", pod.name()));
            let (uid, size) =
                workload_size(&client, &*aggregator, budget.namespace(), owner).await?.ok_or_else(lost)?;
            sizes.insert(uid, size);
        }
        Ok(sizes.values().sum())
    };
    let mut plan = reconcile(&budget, &pods, expected.await, cluster.now());
    let is_watched = |owner: &Owner| ["", "apps"].contains(&kinds::group_of(&owner.api_version));
    plan.wake_after(owners.values().any(|(owner, _)| !is_watched(owner)).then_some(UNWATCHED_RECHECK));
    Ok(plan)
}

/// The uid and the replicas of a pod's workload. For a Deployment's ReplicaSet, that is the Deployment.
async fn workload_size(
    client: &Client,
    aggregator: &dyn AggregatedApis,
    namespace: &str,
    owner: &Owner,
) -> Result<Option<(Text, i64)>, ApiError> {
    let mut set = None;
    if owner.is_a(&kinds::REPLICA_SETS) {
        set = client.cluster().get(&kinds::REPLICA_SETS, &coracle_cluster::key(namespace, &owner.name)).await?;
    }
    let deployment = set.as_ref().filter(|set| set.uid == owner.uid).and_then(|set| set.controller.as_deref());
    let owner = deployment.filter(|it| it.is_a(&kinds::DEPLOYMENTS)).unwrap_or(owner);
    match Scalable::find(client, aggregator, &owner.api_version, &owner.kind)?.get(client, namespace, &owner.name).await
    {
        Ok(scale) if scale["metadata"]["uid"] == *owner.uid => {
            Ok(Some((owner.uid.clone(), scale["spec"]["replicas"].as_i64().unwrap_or_default())))
        }
        Err(error) if error.reason != Reason::NotFound => Err(error),
        _ => Ok(None),
    }
}

/// `expected` is how many pods there should be.
pub(crate) fn reconcile(budget: &Document, pods: &[Arc<Pod>], expected: Result<i64, ApiError>, now: Now) -> Plan {
    let (mut plan, mut next) = (Plan::default(), budget.value.clone());
    let judge = |next: &mut Value, allowed: i64, reason: &str, message: &str| {
        let mut condition = conditions::new(ALLOWED, allowed > 0, reason, message);
        condition["observedGeneration"] = next["status"]["observedGeneration"].clone();
        conditions::put_at(next, condition, now.wall);
        next["status"]["disruptionsAllowed"] = allowed.into();
    };
    let expected = match expected {
        Ok(expected) => expected,
        Err(error) => {
            let message = format!("Failed to calculate the number of expected pods: {}", error.message);
            plan.event(Event::warning(budget, "CalculateExpectedPodCountFailed", message));
            judge(&mut next, 0, "SyncFailed", &error.message);
            plan.write_all(Write::status(budget, next));
            return plan;
        }
    };
    if pods.is_empty() {
        plan.event(Event::normal(budget, "NoPods", "No matching pods found"));
    } else if !budget.value["spec"]["minAvailable"].is_number() && pods.iter().any(|pod| pod.controller.is_none()) {
        let message = "Some selected pods have no controller, so they are not expected. Give minAvailable as a number to protect them.";
        plan.event(Event::warning(budget, "UnmanagedPods", message));
    }

    // An eviction is recorded here before its pod is deleted, so that the pod does not count as healthy in between.
    let (mut disrupted, mut healthy) = (Vec::new(), 0);
    for pod in pods.iter().filter(|pod| !pod.is_deleted()) {
        let evicted = budget.get("status.disruptedPods").key(pod.name());
        match evicted.time().map(|since| plan.is_past(seconds_after(since, DELETION_SECONDS), now)) {
            Some(false) => {
                disrupted.push((pod.name(), evicted.value().clone()));
                continue;
            }
            Some(true) => plan.event(Event::warning(
                pod,
                "NotDeleted",
                format!("Pod was expected by PDB {} to be deleted but it wasn't", budget.key),
            )),
            None => {}
        }
        healthy += i64::from(pod.is_ready);
    }
    let (expected, desired) = match [budget.get("spec.maxUnavailable"), budget.get("spec.minAvailable")] {
        [most, _] if most.exists() => (expected, (expected - share(&most, expected, Round::Up)).max(0)),
        [_, least] if least.exists() => (expected, share(&least, expected, Round::Up)),
        _ => (0, 0),
    };
    let counts = [
        ("observedGeneration", budget.generation),
        ("expectedPods", expected),
        ("desiredHealthy", desired),
        ("currentHealthy", healthy),
    ];
    counts.into_iter().for_each(|(field, count)| next["status"][field] = count.into());
    next["status"]["disruptedPods"] = disrupted.into_iter().collect();
    let allowed = if expected > 0 { (healthy - desired).max(0) } else { 0 };
    judge(&mut next, allowed, if allowed > 0 { "SufficientPods" } else { "InsufficientPods" }, "");
    plan.write_all(Write::status(budget, next));
    plan
}
