//! Deletes a finished Job once its `ttlSecondsAfterFinished` have passed.

use coracle_cluster::{Document, Identity, Plan, Write, kinds};
use coracle_runtime::clock::{Now, seconds_after};

use super::job;
use crate::Context;

pub(crate) fn start(context: &Context) {
    let identity =
        Identity::controller("ttl_jobs_to_delete", "ttl-after-finished-controller", "ttl-after-finished-controller");
    context.for_each(identity, &kinds::JOBS, reconcile);
}

fn reconcile(job: &Document, now: Now) -> Plan {
    let mut plan = Plan::default();
    if let Some((seconds, (_, finished))) = job.get("spec.ttlSecondsAfterFinished").opt_int().zip(job::ending(job))
        && !job.is_deleted()
        && plan.is_past(seconds_after(finished, seconds), now)
    {
        plan.write(Write::delete_with_dependents(job, "Foreground").pinned());
    }
    plan
}
