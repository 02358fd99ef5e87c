//! Refuses a write that needs its namespace's consent and does not have it.

use async_trait::async_trait;
use coracle_kinds::{Context, FieldErrors, Rejection};
use coracle_registry::{ApiError, Behaviour, Call, Endpoint, Transaction, meta};
use coracle_schema::{Cursor, Value};

pub(super) struct NamespaceGated;

#[async_trait]
impl Behaviour for NamespaceGated {
    async fn begin(
        &self,
        endpoint: &Endpoint,
        call: &Call,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Transaction>>, ApiError> {
        let (resource, strategy) = (endpoint.resource(), endpoint.strategy(call)?);
        let view = |object| Cursor::new(object, &resource.stored_ty);
        let Some(gate) = strategy.namespace_gate(&view(&*object), old.map(view).as_ref()) else { return Ok(None) };

        let namespace = endpoint.registry().endpoint("v1", "namespaces")?.find("", &call.namespace).await?;
        let mut errors = FieldErrors::default();
        gate.validate(&Cursor::untyped(&namespace.unwrap_or_default()), &mut errors);
        if errors.is_empty() {
            return Ok(None);
        }

        // The refusal lists the object's other faults too.
        let context = Context::new(jiff::Timestamp::now(), &call.user, endpoint.resource().release);
        let prepared = match old {
            Some(old) => resource.prepare_update(strategy, object, old, &context),
            None => resource.prepare_create(object, "", &context),
        };
        if let Err(Rejection::Invalid(others)) = prepared.and_then(|()| resource.check(strategy, object, old)) {
            errors.append(others);
        }
        Err(ApiError::rejected(resource, meta(object, "name"), errors.into()))
    }
}
