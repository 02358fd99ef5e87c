//! Hands a write to admission, in the form in which the client sent it.

use std::borrow::Cow;
use std::sync::Arc;

use coracle_kinds::{Rejection, Resource};
use coracle_schema::{Cursor, Type, Value, normalize};

use super::{Call, DeleteOptions, Endpoint, meta};
use crate::exemption::Skips;
use crate::{Admission, ApiError, Operation, Request};

fn is_own_kind(resource: &Resource, object: &Value) -> bool {
    object["apiVersion"] == resource.api_version && object["kind"] == resource.kind
}

/// Prunes and defaults what admission has changed: an object of `resource`, or one that its subresources take.
pub fn complete(resource: &Resource, object: &mut Value) -> Result<(), Rejection> {
    if is_own_kind(resource, object) {
        normalize(object, &resource.ty)?;
        return resource.set_defaults(object);
    }
    let [api_version, kind] = ["apiVersion", "kind"].map(|field| object[field].as_str().unwrap_or_default());
    Ok(Type::kind(api_version, kind).map_or(Ok(()), |ty| normalize(object, ty))?)
}

impl Endpoint {
    /// An update if there is an `old` object, and otherwise a create.
    pub(super) fn review<'a>(&'a self, call: &'a Call, name: &'a str, old: Option<&'a Value>) -> Request<'a> {
        let operation = if old.is_some() { Operation::Update } else { Operation::Create };
        Request { endpoint: self, call, operation, name, old, delete_options: None }
    }

    /// All the resources that share this one's objects, itself included.
    pub fn versions(&self) -> &[Arc<Resource>] {
        &self.served.versions
    }

    /// Takes an object from one of [`Self::versions`] to another. A Scale, or a null, is the same in all.
    pub async fn translate<'a>(
        &self,
        object: &'a Value,
        from: &Resource,
        to: &Resource,
    ) -> Result<Cow<'a, Value>, ApiError> {
        if from.api_version == to.api_version || !is_own_kind(from, object) {
            return Ok(Cow::Borrowed(object));
        }
        let mut object = object.clone();
        if self.custom().is_some() {
            self.convert(std::slice::from_mut(&mut object), &to.api_version).await?;
            return Ok(Cow::Owned(object));
        }
        from.to_stored(object).and_then(|stored| to.to_served(stored)).map(Cow::Owned).map_err(ApiError::internal)
    }

    fn admission(&self) -> Result<Option<Arc<dyn Admission>>, ApiError> {
        if self.skips == Skips::Admission { Ok(None) } else { self.registry.admission() }
    }

    /// Puts a connection to a pod, node or Service before admission. `options` is such as a whole PodExecOptions.
    pub async fn admit_connection(&self, call: &Call, options: &mut Value) -> Result<(), ApiError> {
        self.admit(&Request { operation: Operation::Connect, ..self.review(call, &call.name, None) }, options).await
    }

    /// `old` is in the stored version. The options are shown as the kind completes them: a pod's have its grace period.
    pub(super) async fn admit_deletion(
        &self,
        call: &Call,
        options: &DeleteOptions,
        name: &str,
        old: &Value,
    ) -> Result<(), ApiError> {
        let (resource, mut options) = (self.resource(), options.clone());
        let grace =
            resource.strategy.grace_period(&Cursor::unnamed(old, &resource.stored_ty), options.grace_period_seconds);
        options.grace_period_seconds = grace.or(options.grace_period_seconds);
        if self.served.behaviour.as_ref().is_some_and(|behaviour| behaviour.terminates_first()) {
            options.uid = Some(meta(old, "uid").to_owned());
        }
        let converted = resource.conversion.as_ref().map(|_| resource.to_served(old.clone()));
        let converted = converted.transpose().map_err(ApiError::internal)?;
        let request = self.review(call, name, converted.as_ref().or(Some(old)));
        self.admit(
            &Request { operation: Operation::Delete, delete_options: Some(&options), ..request },
            &mut Value::Null,
        )
        .await
    }

    /// The first phase: lets plugins change an object of the served version.
    pub(super) async fn mutate(&self, call: &Call, object: &mut Value, live: Option<&Value>) -> Result<(), ApiError> {
        let name = meta(object, "name").to_owned();
        self.mutate_for(&self.review(call, &name, live), object).await
    }

    async fn mutate_for(&self, request: &Request<'_>, object: &mut Value) -> Result<(), ApiError> {
        let Some(admission) = self.admission()? else { return Ok(()) };
        admission.mutate(request, object).await
    }

    /// The second phase: lets plugins refuse a checked object. Both objects are in the stored version.
    pub(super) async fn approve(&self, call: &Call, object: &Value, old: Option<&Value>) -> Result<(), ApiError> {
        let request = self.review(call, meta(object, "name"), old);
        let Some(admission) = self.admission()? else { return Ok(()) };
        let scaled = call.subresource == "scale";
        if self.resource().conversion.is_none() && !scaled {
            return admission.validate(&request, object).await;
        }
        if !admission.handles(&request) {
            return Ok(());
        }
        let as_sent = |object: &Value| {
            let served = self.resource().to_served(object.clone()).map_err(ApiError::internal)?;
            if scaled { self.scale_view(&served) } else { Ok(served) }
        };
        let old = old.map(as_sent).transpose()?;
        admission.validate(&Request { old: old.as_ref(), ..request }, &as_sent(object)?).await
    }

    /// Both phases at once, for what is not itself stored: an action's body, or the null of a deletion.
    pub(super) async fn admit(&self, request: &Request<'_>, object: &mut Value) -> Result<(), ApiError> {
        self.mutate_for(request, object).await?;
        if let (Some(behaviour), Operation::Create) = (&self.served.behaviour, request.operation) {
            behaviour.fill_in(self, object)?;
        }
        let Some(admission) = self.admission()? else { return Ok(()) };
        admission.validate(request, object).await
    }
}
