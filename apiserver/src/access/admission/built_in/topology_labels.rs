//! PodTopologyLabels: a pod gets the zone and the region of its node as labels, which the downward API can show it.

use async_trait::async_trait;
use coracle_kinds::Feature;
use coracle_registry::{ApiError, Operation, Request};
use coracle_schema::Value;

use crate::access::admission::Plugin;
use crate::base::values::text;

const LABELS: [&str; 2] = ["topology.kubernetes.io/region", "topology.kubernetes.io/zone"];

pub(crate) struct PodTopologyLabels;

#[async_trait]
impl Plugin for PodTopologyLabels {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.operation == Operation::Create
            && matches!(request.target(), ("pods", "" | "binding"))
            && request.endpoint.registry().release().has(Feature::PodTopologyLabelsAdmission)
    }

    /// A Binding hands its labels on to its pod.
    async fn mutate(&self, request: &Request<'_>, object: &mut Value) -> Result<(), ApiError> {
        let name = match request.target().1 {
            "" => text(&object["spec"]["nodeName"]),
            _ if object["target"]["kind"] == "Node" => text(&object["target"]["name"]),
            _ => "",
        };
        if name.is_empty() {
            return Ok(());
        }
        // A Node is large, and its labels can be read without parsing it.
        let Some(node) = request.source(("v1", "nodes"))?.stored().get(name, None).await? else { return Ok(()) };
        for key in LABELS {
            if let Some(value) = node.attributes().label(key) {
                object["metadata"]["labels"][key] = value.into();
            }
        }
        Ok(())
    }
}
