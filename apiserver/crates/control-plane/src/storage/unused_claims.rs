//! Says on a PersistentVolumeClaim since when no pod has used it.

use coracle_cluster::{Identity, Index, Plan, Pod, Write, kinds};
use coracle_kinds::Feature;
use coracle_runtime::conditions;

use crate::Context;

const UNUSED: &str = "Unused";

pub(crate) fn start(context: &Context) {
    if !context.cluster.has(Feature::PersistentVolumeClaimUnusedSinceTime) {
        return;
    }
    let worker =
        context.worker(Identity::controller("pvc_usage", "pvc-protection-controller", "pvc-protection-controller"));
    worker.on_change(&context.cluster.pods(), |trigger, old, new| {
        let state = |pod: &Pod| (pod.uid.clone(), pod.has_ended());
        let changed = old.into_iter().chain(new).filter(|_| old.map(state) != new.map(state));
        changed.flat_map(Pod::volume_claim_keys).for_each(|claim| trigger.soon(&claim));
    });
    worker.on_each(&kinds::CLAIMS).start(|cluster, key| async move {
        let claim = cluster
            .get(&kinds::CLAIMS, &key)
            .await?
            .filter(|claim| !claim.is_deleted() && claim.get("status.phase").str() == "Bound");
        let is_unused = cluster.pods().synced().await?.find(Index::Claim, &key).iter().all(|pod| pod.has_ended());
        let Some(claim) = claim.filter(|claim| claim.holds(UNUSED) != is_unused) else { return Ok(Plan::default()) };
        let (reason, message) = match is_unused {
            true => ("NoPodsUsingPVC", "No pods are currently referencing this PVC"),
            false => ("PodUsingPVC", "A pod is currently referencing this PVC"),
        };
        let mut next = claim.value.clone();
        conditions::put_at(&mut next, conditions::new(UNUSED, is_unused, reason, message), cluster.now().wall);
        Ok(Plan::of(Write::status(&claim, next)))
    });
}
