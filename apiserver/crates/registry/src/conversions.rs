//! Lets field ownership, which is synchronous, see objects as a conversion webhook converts them.
//!
//! A change is resolved with the conversions that are known. The first one that it lacked is then fetched and it is
//! resolved again, until it lacks none. Only an object with managers in several versions needs any.

use coracle_schema::Value;
use parking_lot::Mutex;

use super::change::{View, with_owners_of};
use super::{Call, Change, Endpoint};
use crate::ApiError;

/// An apply needs about four for each version that has a manager.
const MAX_CONVERSIONS: usize = 64;

#[derive(Default)]
pub(super) struct Conversions(Mutex<State>);

#[derive(Default)]
struct State {
    /// Each object, and what it became.
    known: Vec<(Value, Value)>,
    /// An object, and the `apiVersion` that it is wanted in.
    lacking: Option<(Value, String)>,
}

impl Conversions {
    pub(super) fn get(&self, object: &Value, api_version: &str) -> Option<Value> {
        let State { known, lacking } = &mut *self.0.lock();
        let found = known.iter().find(|(source, converted)| converted["apiVersion"] == api_version && source == object);
        if found.is_none() {
            lacking.get_or_insert_with(|| (object.clone(), api_version.to_owned()));
        }
        found.map(|(_, converted)| converted.clone())
    }
}

impl Endpoint {
    /// [`Change::resolve`], with the conversion webhook if there is one.
    ///
    /// An apply fails with the webhook, since it could remove or overwrite the wrong fields. Other writes go on
    /// and leave the owners as they are, as in the reference.
    pub(super) async fn resolve(
        &self,
        change: &Change,
        view: View<'_>,
        call: &Call,
        live: Option<&Value>,
    ) -> Result<Value, ApiError> {
        if !self.custom().is_some_and(|custom| custom.has_webhook()) {
            return change.resolve(&view, call, live);
        }
        let conversions = Conversions::default();
        let view = View { conversions: Some(&conversions), ..view };
        for _ in 0..MAX_CONVERSIONS {
            let outcome = change.resolve(&view, call, live);
            let Some((source, api_version)) = conversions.0.lock().lacking.take() else { return outcome };
            let mut converted = source.clone();
            match self.convert(std::slice::from_mut(&mut converted), &api_version).await {
                Ok(()) => conversions.0.lock().known.push((source, converted)),
                Err(error) if matches!(change, Change::Apply { .. }) => return Err(error),
                Err(error) => {
                    call.warn(format!("this write is not recorded in managedFields: {error}"));
                    return Ok(with_owners_of(live.unwrap_or(&Value::Null), &outcome?));
                }
            }
        }
        Err(ApiError::internal("the object has managers in too many versions"))
    }
}
