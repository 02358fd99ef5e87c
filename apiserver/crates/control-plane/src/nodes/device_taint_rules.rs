//! Says on a DeviceTaintRule how far its evictions have come, or what they would be.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use coracle_cluster::taints::{NO_EXECUTE, Stay, Taint, Toleration};
use coracle_cluster::{Cluster, Document, Index, Plan, Pod, Write, kinds};
use coracle_registry::ApiError;
use coracle_runtime::conditions;
use coracle_schema::{Text, Value};

use super::device_taints::{IDENTITY, allocated, is_reserved_for};
use crate::Context;
use crate::memory::Memory;

const CONDITION: &str = "EvictionInProgress";

#[derive(Default)]
struct Progress {
    /// The uids of the pods that were waiting at the last look.
    pending: BTreeSet<Text>,
    evicted: usize,
}

/// `device` has the names of its driver, its pool and itself.
pub(super) fn selects(rule: &Document, device: [&str; 3]) -> bool {
    rule.get("spec.deviceSelector").present().is_some_and(|selector| {
        let wanted = ["driver", "pool", "device"].map(|field| selector.get(field).opt_str());
        wanted.into_iter().zip(device).all(|(wanted, own)| wanted.is_none_or(|wanted| wanted == own))
    })
}

pub(super) fn start(context: &Context) {
    let worker = context.worker(IDENTITY.with_queue("device_taint_rules"));
    let (rules, memory) = (context.cluster.outlines(&kinds::DEVICE_TAINT_RULES), Memory::new());
    let known = rules.clone();
    worker.on_either(&context.cluster.pods(), move |trigger, pod| {
        if !pod.device_claims.is_empty() {
            known.all().iter().for_each(|rule| trigger.soon(&rule.key));
        }
    });
    worker.on_each(&kinds::DEVICE_TAINT_RULES).start(move |cluster, key| gather(cluster, key, memory.clone()));
}

fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

fn namespaces(pods: &[Arc<Pod>]) -> String {
    counted(pods.iter().map(|pod| pod.namespace()).collect::<BTreeSet<_>>().len(), "namespace", "different namespaces")
}

/// The number of allocated devices that the rule selects, and the pods that it evicts if its effect is that.
async fn affected(cluster: &Cluster, rule: &Document) -> Result<(usize, Vec<Arc<Pod>>), ApiError> {
    let taint = Taint { effect: NO_EXECUTE.into(), ..Taint::read(rule.get("spec.taint").value()) };
    let (claims, pods) = (cluster.list(&kinds::DEVICE_CLAIMS, "").await?, cluster.pods());
    pods.synced().await?;
    let (mut devices, mut users) = (0, BTreeMap::new());
    for claim in &claims {
        for device in
            allocated(claim).filter(|it| selects(rule, ["driver", "pool", "device"].map(|field| it.get(field).str())))
        {
            devices += 1;
            if taint.stay(&Toleration::all(device.get("tolerations").value())) != Stay::Forever {
                let own = pods.find(Index::DeviceClaim, &claim.key).into_iter();
                let running = own.filter(|pod| !pod.node.is_empty() && is_reserved_for(claim, &pod.uid));
                users.extend(running.map(|pod| (pod.uid.clone(), pod)));
            }
        }
    }
    Ok((devices, users.into_values().collect()))
}

async fn gather(cluster: Cluster, key: Text, memory: Memory<Progress>) -> Result<Plan, ApiError> {
    let Some(rule) = cluster.get(&kinds::DEVICE_TAINT_RULES, &key).await? else {
        memory.forget(&key);
        return Ok(Plan::default());
    };
    let effect = rule.get("spec.taint.effect").str();
    if effect != NO_EXECUTE && conditions::find(&rule.value, CONDITION)["observedGeneration"] == rule.generation {
        return Ok(Plan::default());
    }
    let (devices, pods) = affected(&cluster, &rule).await?;
    let (pending, leaving): (Vec<_>, Vec<_>) = pods.into_iter().partition(|pod| pod.is_active());
    let mut condition = match effect {
        NO_EXECUTE => memory.with(&rule, |progress| progress.report(&pending, &leaving)),
        "None" => preview(&rule, &cluster.list(&kinds::DEVICE_SLICES, "").await?, devices, &pending),
        _ => conditions::new(CONDITION, false, "OtherEffect", "Eviction only happens for the NoExecute effect."),
    };
    condition["observedGeneration"] = rule.generation.into();
    let mut next = rule.value.clone();
    conditions::put_at(&mut next, condition, cluster.now().wall);
    Ok(Plan::of(Write::status(&rule, next)))
}

impl Progress {
    fn report(&mut self, pending: &[Arc<Pod>], leaving: &[Arc<Pod>]) -> Value {
        let before = std::mem::replace(&mut self.pending, pending.iter().map(|pod| pod.uid.clone()).collect());
        // A pod may be evicted before the first look, and then is seen only as it leaves.
        self.evicted = (self.evicted + before.difference(&self.pending).count())
            .max(leaving.iter().filter(|pod| pod.is_deleted()).count());
        let waiting = (!pending.is_empty()).then(|| {
            format!("{} to be evicted in {}.", counted(pending.len(), "pod needs", "pods need"), namespaces(pending))
        });
        let done = (self.evicted > 0)
            .then(|| format!("{} evicted since starting the controller.", counted(self.evicted, "pod", "pods")));
        let reason = match (&waiting, &done) {
            (Some(_), _) => "PodsPendingEviction",
            (None, Some(_)) => "Completed",
            (None, None) => "NotStarted",
        };
        conditions::new(
            CONDITION,
            !pending.is_empty(),
            reason,
            &waiting.into_iter().chain(done).collect::<Vec<_>>().join(" "),
        )
    }
}

fn preview(rule: &Document, slices: &[Document], allocated: usize, pods: &[Arc<Pod>]) -> Value {
    let selected_in = |slice: &Document| {
        let [driver, pool] = ["spec.driver", "spec.pool.name"].map(|path| slice.get(path).str());
        slice
            .get("spec.devices")
            .items()
            .filter(|device| selects(rule, [driver, pool, device.get("name").str()]))
            .count()
    };
    let mut message = format!(
        "{} selected. {} selected.",
        counted(slices.iter().map(selected_in).sum(), "published device", "published devices"),
        counted(allocated, "allocated device", "allocated devices"),
    );
    if !pods.is_empty() {
        let (pods, namespaces) = (counted(pods.len(), "pod", "pods"), namespaces(pods));
        message += &format!(" {pods} would be evicted in {namespaces} if the effect was NoExecute.");
    }
    message += " This information will not be updated again. Recreate the DeviceTaintRule to trigger an update.";
    conditions::new(CONDITION, false, "NoEffect", &message)
}
