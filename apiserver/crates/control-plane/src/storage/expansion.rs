//! Says who is awaited when a claim asks for more than it has. A CSI driver's resizer does the work.

use coracle_cluster::{Document, Event, Identity, Plan, kinds};
use coracle_runtime::clock::Now;

use crate::Context;

pub(crate) fn start(context: &Context) {
    context.for_each(
        Identity::controller("volume_expand", "expand-controller", "volume_expand"),
        &kinds::CLAIMS,
        reconcile,
    );
}

fn reconcile(claim: &Document, _: Now) -> Plan {
    let [wanted, given] =
        ["spec.resources.requests", "status.capacity"].map(|path| claim.get(path).key("storage").quantity());
    let mut plan = Plan::default();
    if claim.get("status.phase").str() == "Bound"
        && wanted > given
        && !claim.get("status.allocatedResourceStatuses").exists()
    {
        plan.event(Event::normal(claim, "ExternalExpanding", "waiting for an external controller to expand this PVC"));
    }
    plan
}
