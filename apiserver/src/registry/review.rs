//! Hands a write to admission, in the form in which the client sent it.

use std::sync::Arc;

use coracle_schema::{Type, normalize};
use serde_json::Value;

use super::{Call, Endpoint, meta};
use crate::access::Access;
use crate::admission::{Operation, Request};
use crate::status::ApiError;

impl Endpoint {
    /// An update if there is an `old` object, and otherwise a create.
    pub(super) fn review<'a>(&'a self, call: &'a Call, name: &'a str, old: Option<&'a Value>) -> Request<'a> {
        let operation = if old.is_some() { Operation::Update } else { Operation::Create };
        Request { endpoint: self, call, operation, name, old, delete_options: None }
    }

    fn reviewers(&self, request: &Request<'_>) -> Option<Arc<Access>> {
        self.registry.access.read().clone().filter(|access| !request.call.admitted && access.admission.handles(request))
    }

    /// Puts a connection to a pod, node or Service before admission. `options` is such as a whole PodExecOptions.
    pub(crate) async fn admit_connection(&self, call: &Call, options: &mut Value) -> Result<(), ApiError> {
        self.admit(&Request { operation: Operation::Connect, ..self.review(call, &call.name, None) }, options).await
    }

    /// Lets plugins change an object of the served version, and completes what they added.
    pub(super) async fn mutate(&self, call: &Call, object: &mut Value, live: Option<&Value>) -> Result<(), ApiError> {
        let name = meta(object, "name").to_owned();
        let request = self.review(call, &name, live);
        if let Some(access) = self.reviewers(&request) {
            access.admission.mutate(&request, object).await?;
            normalize(object, &self.resource().ty).map_err(ApiError::internal)?;
            self.resource().set_defaults(object).map_err(ApiError::internal)?;
        }
        Ok(())
    }

    /// Lets plugins refuse a checked object. Both objects are in the stored version.
    pub(super) async fn approve(&self, call: &Call, object: &Value, old: Option<&Value>) -> Result<(), ApiError> {
        let request = self.review(call, meta(object, "name"), old);
        let Some(access) = self.reviewers(&request) else { return Ok(()) };
        let chain = &access.admission;
        if self.resource().conversion.is_none() {
            return chain.validate(&request, object).await;
        }
        let served = |object: &Value| self.resource().to_served(object.clone()).map_err(ApiError::internal);
        let old = old.map(served).transpose()?;
        chain.validate(&Request { old: old.as_ref(), ..request }, &served(object)?).await
    }

    /// Both phases at once, for what is not itself stored: a Scale, an action's body, or the null of a deletion.
    pub(super) async fn admit(&self, request: &Request<'_>, object: &mut Value) -> Result<(), ApiError> {
        let Some(access) = self.reviewers(request) else { return Ok(()) };
        let chain = &access.admission;
        chain.mutate(request, object).await?;
        let [api_version, kind] = ["apiVersion", "kind"].map(|field| object[field].as_str().unwrap_or_default());
        if let Some(ty) = Type::kind(api_version, kind) {
            normalize(object, ty).map_err(ApiError::internal)?;
        }
        chain.validate(request, object).await
    }
}
