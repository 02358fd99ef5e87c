//! LimitPodHardAntiAffinityTopology: one pod cannot keep others out of more than its own node.

use async_trait::async_trait;
use coracle_registry::{ApiError, Request};
use coracle_schema::Value;

use crate::access::admission::Plugin;

const HOSTNAME: &str = "kubernetes.io/hostname";

pub(crate) struct LimitPodHardAntiAffinityTopology;

#[async_trait]
impl Plugin for LimitPodHardAntiAffinityTopology {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.writes() && request.target() == ("pods", "")
    }

    async fn validate(&self, request: &Request<'_>, pod: &Value) -> Result<(), ApiError> {
        let terms =
            request.read(pod).get("spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution");
        let Some(key) = terms.items().map(|term| term.get("topologyKey").str()).find(|key| *key != HOSTNAME) else {
            return Ok(());
        };
        let field = "affinity.PodAntiAffinity.RequiredDuringScheduling";
        Err(request.forbid(pod, format_args!("{field} has TopologyKey {key} but only key {HOSTNAME} is allowed")))
    }
}
