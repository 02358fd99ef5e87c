//! TaintNodesByCondition: a new node takes no pods until the node controller has seen it ready.

use async_trait::async_trait;
use coracle_registry::{ApiError, Request};
use coracle_schema::{Cursor, Value, json};

use crate::access::admission::Plugin;

pub(super) const NOT_READY: &str = "node.kubernetes.io/not-ready";

pub(crate) struct TaintNodesByCondition;

#[async_trait]
impl Plugin for TaintNodesByCondition {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.creates("nodes")
    }

    async fn mutate(&self, request: &Request<'_>, node: &mut Value) -> Result<(), ApiError> {
        let mut node = request.editor(node);
        let is_it =
            |taint: Cursor<'_>| taint.get("key").str() == NOT_READY && taint.get("effect").str() == "NoSchedule";
        if !node.get("spec.taints").items().any(is_it) {
            node.push("spec.taints", json!({"key": NOT_READY, "effect": "NoSchedule"}));
        }
        Ok(())
    }
}
