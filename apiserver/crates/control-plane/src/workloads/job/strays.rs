//! Lets go of pods that have a Job's finalizer, and no Job to count them.

use coracle_cluster::{Cluster, Index, Plan, Pod, kinds};
use coracle_registry::ApiError;
use coracle_schema::Text;

use super::{IDENTITY, untrack};
use crate::Context;

pub(super) fn start(context: &Context) {
    let worker = context.worker(IDENTITY.with_queue("job_orphan_pod"));
    let (pods, jobs) = (context.cluster.pods(), context.cluster.outlines(&kinds::JOBS));
    let known = jobs.clone();
    worker.on_change(&pods, move |trigger, _, new| {
        let has_job = |pod: &Pod| {
            pod.controller_key(&kinds::JOBS)
                .and_then(|key| known.get(&key))
                .is_some_and(|job| pod.is_controlled_by(&job))
        };
        new.filter(|pod| pod.is_tracked() && !has_job(pod)).into_iter().for_each(|pod| trigger.now(&pod.key));
    });
    worker.on_change(&jobs, move |trigger, old, new| {
        if let Some(gone) = old.filter(|old| new.is_none_or(|new| new.uid != old.uid)) {
            pods.find(Index::Controller, &gone.uid)
                .iter()
                .filter(|pod| pod.is_tracked())
                .for_each(|pod| trigger.now(&pod.key));
        }
    });
    worker.start(gather);
}

async fn gather(cluster: Cluster, key: Text) -> Result<Plan, ApiError> {
    let Some(pod) = cluster.pods().synced().await?.get(&key).filter(|pod| pod.is_tracked()) else {
        return Ok(Plan::default());
    };
    let job = match pod.controller_key(&kinds::JOBS) {
        Some(key) => cluster.get(&kinds::JOBS, &key).await?,
        None => None,
    };
    let is_stray = job.is_none_or(|job| !pod.is_controlled_by(&job));
    Ok(Plan::of(is_stray.then(|| untrack(&pod).pinned())))
}
