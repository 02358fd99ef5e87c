//! ExtendedResourceToleration: a pod that asks for a GPU tolerates the taint that keeps other pods off such nodes.

use std::collections::BTreeSet;

use async_trait::async_trait;
use coracle_kinds::is_extended_resource;
use coracle_registry::{ApiError, Request};
use coracle_schema::{Value, json};

use super::pod_spec::containers;
use crate::access::admission::Plugin;

pub(crate) struct ExtendedResourceToleration;

#[async_trait]
impl Plugin for ExtendedResourceToleration {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.writes() && request.target() == ("pods", "")
    }

    async fn mutate(&self, request: &Request<'_>, pod: &mut Value) -> Result<(), ApiError> {
        let view = request.read(pod);
        let requested = containers(&view).flat_map(|container| container.get("resources.requests").keys());
        let mut wanted: BTreeSet<&str> = requested.filter(|name| is_extended_resource(name)).collect();
        for own in view.get("spec.tolerations").items() {
            if ["operator", "value", "effect"].map(|field| own.get(field).str()) == ["Exists", "", "NoSchedule"] {
                wanted.remove(own.get("key").str());
            }
        }
        let toleration = |key| json!({"key": key, "operator": "Exists", "effect": "NoSchedule"});
        for toleration in wanted.into_iter().map(toleration).collect::<Vec<_>>() {
            request.editor(pod).push("spec.tolerations", toleration);
        }
        Ok(())
    }
}
