//! How writes that come through no listener reach the audit log.

use async_trait::async_trait;
use coracle_schema::Value;

use crate::{AccessRequest, ApiError, Call, Endpoint, ResourceAttributes};

pub trait Audit: Send + Sync {
    /// `None` if the policy does not want the request. Admission's annotations reach the trail through `call`.
    fn open(&self, request: &AccessRequest<'_>, call: &mut Call) -> Option<Box<dyn AuditTrail>>;
}

#[async_trait]
pub trait AuditTrail: Send + Sync {
    /// An error refuses the request.
    async fn begin(&self) -> Result<(), ApiError>;

    /// `outcome` has the HTTP code and the object of a success.
    async fn end(&self, sent: Option<Value>, outcome: Result<(u16, Option<Value>), &ApiError>);
}

impl Endpoint {
    /// [`Audit::open`] for a call on this resource.
    pub fn audit_trail(&self, audit: &dyn Audit, verb: &str, call: &mut Call) -> Option<Box<dyn AuditTrail>> {
        let (resource, Call { user, namespace, name, subresource, .. }) = (self.resource(), &call.clone());
        let (group, version, resource) = (resource.group(), resource.version(), &resource.plural);
        let about = ResourceAttributes { group, version, resource, subresource, namespace, name, ..Default::default() };
        audit.open(&AccessRequest::resource(user, verb, about), call)
    }
}
