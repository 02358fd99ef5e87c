//! A write as its kind's rules will leave it, for a behaviour that has to judge it before they run.

use coracle_kinds::{Context, FieldErrors, Rejection, Strategy};
use coracle_registry::{ApiError, Call, Endpoint, meta};
use coracle_schema::Value;

pub(super) struct Trial<'a> {
    endpoint: &'a Endpoint,
    strategy: &'a dyn Strategy,
    old: Option<&'a Value>,
    pub(super) object: Value,
}

impl<'a> Trial<'a> {
    pub(super) fn new(
        endpoint: &'a Endpoint,
        call: &Call,
        object: &Value,
        old: Option<&'a Value>,
    ) -> Result<Self, ApiError> {
        let (resource, strategy, mut object) = (endpoint.resource(), endpoint.strategy(call)?, object.clone());
        let context = Context::new(jiff::Timestamp::now(), &call.user, resource.release);
        let prepared = match old {
            Some(old) => resource.prepare_update(strategy, &mut object, old, &context),
            None => resource.prepare_create(&mut object, "", &context),
        };
        prepared.map_err(|rejection| ApiError::rejected(resource, meta(&object, "name"), rejection))?;
        Ok(Trial { endpoint, strategy, old, object })
    }

    /// What the kind's own rules find.
    pub(super) fn faults(&self) -> FieldErrors {
        match self.endpoint.resource().check(self.strategy, &mut self.object.clone(), self.old) {
            Err(Rejection::Invalid(errors)) => errors,
            _ => FieldErrors::default(),
        }
    }

    pub(super) fn refusal(&self, errors: FieldErrors) -> ApiError {
        ApiError::rejected(self.endpoint.resource(), meta(&self.object, "name"), errors.into())
    }
}
