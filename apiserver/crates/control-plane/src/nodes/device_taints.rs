//! Evicts the pods whose claims do not tolerate a `NoExecute` taint of a device, from its slice or from a rule.

use std::time::Instant;

use coracle_cluster::taints::{Stay, Taint, Toleration};
use coracle_cluster::{Cluster, Document, Identity, Index, Plan, Shared, Trigger, kinds};
use coracle_kinds::Feature;
use coracle_registry::ApiError;
use coracle_schema::{Cursor, Text, Value};

use super::device_taint_rules::{self, selects};
use super::eviction::{self, Wording};
use crate::Context;
use crate::memory::Memory;

pub(super) const IDENTITY: Identity = Identity::controller(
    "device_taint_eviction",
    "device-taint-eviction-controller",
    "device-taint-eviction-controller",
);

fn look_at_users(trigger: &Trigger, pods: &Shared<coracle_cluster::Pod>, claim: &str) {
    pods.find(Index::DeviceClaim, claim).iter().for_each(|pod| trigger.now(&pod.key));
}

pub(crate) fn start(context: &Context) {
    let cluster = &context.cluster;
    if !cluster.has(Feature::DRADeviceTaints) {
        return;
    }
    let (worker, claims, memory) = (context.worker(IDENTITY), cluster.outlines(&kinds::DEVICE_CLAIMS), Memory::new());
    worker.on_either(&cluster.pods(), |trigger, pod| {
        if !pod.device_claims.is_empty() {
            trigger.now(&pod.key);
        }
    });
    let pods = cluster.pods();
    worker.on_either(&claims, move |trigger, claim| look_at_users(trigger, &pods, &claim.key));
    let (pods, known) = (cluster.pods(), claims.clone());
    worker.on_either(&cluster.outlines(&kinds::DEVICE_SLICES), move |trigger, slice| {
        let of_pool = slice.references(Index::Pool).flat_map(|pool| known.find(Index::Pool, pool));
        of_pool.for_each(|claim| look_at_users(trigger, &pods, &claim.key));
    });
    if cluster.has(Feature::DRADeviceTaintRules) {
        let pods = cluster.pods();
        worker.on_change(&cluster.outlines(&kinds::DEVICE_TAINT_RULES), move |trigger, old, new| {
            if old.map(|rule| rule.generation) != new.map(|rule| rule.generation) {
                claims.all().iter().for_each(|claim| look_at_users(trigger, &pods, &claim.key));
            }
        });
        device_taint_rules::start(context);
    }
    worker.start(move |cluster, key| gather(cluster, key, memory.clone()));
}

/// The devices that a claim has been given.
pub(super) fn allocated(claim: &Document) -> impl Iterator<Item = Cursor<'_>> {
    claim.get("status.allocation.devices.results").items()
}

pub(super) fn is_reserved_for(claim: &Document, pod: &str) -> bool {
    claim.get("status.reservedFor").items().any(|user| user.get("uid").str() == pod)
}

async fn taints_of(cluster: &Cluster, device: &Value, rules: &[Document]) -> Result<Vec<Taint>, ApiError> {
    let [driver, pool, name] = ["driver", "pool", "device"].map(|field| device[field].as_str().unwrap_or_default());
    let of_pool = cluster.outlines(&kinds::DEVICE_SLICES).synced().await?.find(Index::Pool, pool);
    let mut slices = cluster.get_each(&of_pool).await?;
    slices.retain(|slice| slice.get("spec.driver").str() == driver);
    let newest = slices.iter().map(|slice| slice.get("spec.pool.generation").int()).max();
    let current = slices.iter().filter(|slice| Some(slice.get("spec.pool.generation").int()) == newest);
    let published =
        current.flat_map(|slice| slice.get("spec.devices").items()).filter(|it| it.get("name").str() == name);
    let by_rule = rules.iter().filter(|rule| selects(rule, [driver, pool, name])).map(|rule| rule.get("spec.taint"));
    Ok(published.flat_map(|it| it.get("taints").items()).chain(by_rule).map(|it| Taint::read(it.value())).collect())
}

async fn gather(cluster: Cluster, key: Text, memory: Memory<Option<Instant>>) -> Result<Plan, ApiError> {
    let Some(pod) = cluster.pods().synced().await?.get(&key).filter(|pod| pod.is_active() && !pod.node.is_empty())
    else {
        memory.forget(&key);
        return Ok(Plan::default());
    };
    let has_rules = cluster.has(Feature::DRADeviceTaintRules);
    let rules = if has_rules { cluster.list(&kinds::DEVICE_TAINT_RULES, "").await? } else { Vec::new() };
    let mut stay = Stay::Forever;
    let claims: Vec<String> = pod.device_claim_keys().collect();
    for claim in claims {
        let claim = cluster.get(&kinds::DEVICE_CLAIMS, &claim).await?.filter(|claim| is_reserved_for(claim, &pod.uid));
        let devices: Vec<&Value> = claim.iter().flat_map(allocated).map(|device| device.value()).collect();
        for device in devices {
            let tolerations = Toleration::all(&device["tolerations"]);
            stay =
                taints_of(&cluster, device, &rules).await?.iter().map(|it| it.stay(&tolerations)).fold(stay, Ord::min);
        }
    }
    let wording = Wording {
        condition_reason: "DeletionByDeviceTaintManager",
        condition_message: "Device Taint manager: deleting due to NoExecute taint",
        event_reason: "DeviceTaintManagerEviction",
        evicting: "Marking for deletion".to_owned(),
        cancelling: "Cancelling deletion".to_owned(),
    };
    Ok(memory.with(&pod, |since| eviction::plan(&pod, stay, since, wording, cluster.now())))
}
