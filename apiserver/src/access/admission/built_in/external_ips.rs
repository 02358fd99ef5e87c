//! DenyServiceExternalIPs: a Service cannot take the traffic for an address of its author's choice.

use std::collections::HashSet;

use async_trait::async_trait;
use coracle_registry::{ApiError, Request};
use coracle_schema::Value;

use crate::access::admission::Plugin;

pub(crate) struct DenyServiceExternalIps;

#[async_trait]
impl Plugin for DenyServiceExternalIps {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.writes() && request.target() == ("services", "")
    }

    async fn validate(&self, request: &Request<'_>, service: &Value) -> Result<(), ApiError> {
        let [new, old] = [service, request.before()]
            .map(|service| request.read(service).get("spec.externalIPs").strings().collect::<HashSet<_>>());
        if new.is_subset(&old) {
            return Ok(());
        }
        Err(request.forbid(service, "Use of external IPs is denied by admission control"))
    }
}
