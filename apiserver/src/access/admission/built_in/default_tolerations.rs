//! DefaultTolerationSeconds: a pod outlasts a short outage of its node.

use async_trait::async_trait;
use coracle_registry::{ApiError, Request};
use coracle_schema::{Cursor, Value, json, normalized_part};

use super::node_taint::NOT_READY;
use crate::access::admission::{AdmissionConfig, Plugin};

/// The toleration for each taint.
pub(crate) struct DefaultTolerationSeconds([(&'static str, Value); 2]);

impl DefaultTolerationSeconds {
    pub(crate) fn new(config: &AdmissionConfig) -> Self {
        let toleration = |key: &'static str, seconds: i64| {
            let toleration =
                json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": seconds});
            (key, normalized_part(toleration, "api.core.v1.Toleration"))
        };
        DefaultTolerationSeconds([
            toleration(NOT_READY, config.default_not_ready_toleration_seconds),
            toleration("node.kubernetes.io/unreachable", config.default_unreachable_toleration_seconds),
        ])
    }
}

#[async_trait]
impl Plugin for DefaultTolerationSeconds {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.writes() && request.target() == ("pods", "")
    }

    async fn mutate(&self, request: &Request<'_>, pod: &mut Value) -> Result<(), ApiError> {
        let mut pod = request.editor(pod);
        for &(key, ref toleration) in &self.0 {
            let covers = |own: Cursor<'_>| {
                ["", key].contains(&own.get("key").str()) && ["", "NoExecute"].contains(&own.get("effect").str())
            };
            if !pod.get("spec.tolerations").items().any(covers) {
                pod.push("spec.tolerations", toleration.clone());
            }
        }
        Ok(())
    }
}
