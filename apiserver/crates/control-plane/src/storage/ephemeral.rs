//! Makes the claim of each generic ephemeral volume of a pod.

use coracle_cluster::{Cluster, Event, Identity, Index, Plan, Write, kinds};
use coracle_registry::ApiError;
use coracle_schema::Text;

use crate::Context;
use crate::ownership::from_template;

pub(crate) fn start(context: &Context) {
    let worker =
        context.worker(Identity::controller("ephemeral_volume", "ephemeral-volume-controller", "ephemeral_volume"));
    let pods = context.cluster.pods();
    worker.on_change(&pods, |trigger, old, new| {
        let arrived = new.filter(|pod| old.is_none_or(|old| old.uid != pod.uid));
        arrived
            .filter(|pod| pod.volume_claims.iter().any(|it| it.is_ephemeral))
            .into_iter()
            .for_each(|pod| trigger.now(&pod.key));
    });
    worker.on_change(&context.cluster.outlines(&kinds::CLAIMS), move |trigger, old, new| {
        let gone = old.filter(|_| new.is_none());
        gone.iter().flat_map(|claim| pods.find(Index::Claim, &claim.key)).for_each(|pod| trigger.now(&pod.key));
    });
    worker.start(gather);
}

async fn gather(cluster: Cluster, key: Text) -> Result<Plan, ApiError> {
    let mut plan = Plan::default();
    let Some(pod) = cluster.get(&kinds::PODS, &key).await?.filter(|pod| !pod.is_deleted()) else { return Ok(plan) };
    let claims = cluster.outlines(&kinds::CLAIMS);
    claims.synced().await?;
    for volume in pod.get("spec.volumes").items() {
        let Some(template) = volume.get("ephemeral.volumeClaimTemplate").present() else { continue };
        let (name, volume) = (format!("{}-{}", pod.name(), volume.get("name").str()), volume.get("name").str());
        let failure = |why: &str| Event::warning(&pod, "FailedBinding", format!("ephemeral volume {volume}: {why}"));
        match claims.get(&pod.neighbour(&name)) {
            Some(claim) if claim.is_controlled_by(&pod) => {}
            Some(claim) => {
                plan.event(failure(&format!("PVC {} was not created for pod {key} (pod is not owner)", claim.key)))
            }
            None => {
                let mut claim = from_template(&pod, template.value());
                claim["metadata"]["name"] = name.as_str().into();
                plan.write(Write::create(&kinds::CLAIMS, claim).on_failure(failure(&format!("create PVC {name}: "))));
            }
        }
    }
    Ok(plan)
}
