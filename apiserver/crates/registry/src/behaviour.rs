//! What a kind does that needs the store: allocating, acting on other objects, being computed.
//!
//! Rules that need only the object are its `Strategy`, in the kinds crate.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use coracle_schema::Value;

use crate::{ApiError, Call, Endpoint};

/// Objects are in the stored version. A `Cursor` cannot be held across an `await`.
#[async_trait]
#[allow(unused_variables)]
pub trait Behaviour: Send + Sync {
    /// Runs before the kind's rules prepare and validate a write, and again if the write is retried.
    /// `old` is set on updates, which include those through subresources.
    async fn begin(
        &self,
        endpoint: &Endpoint,
        call: &Call,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Transaction>>, ApiError> {
        Ok(None)
    }

    /// Runs after an object has left the store.
    async fn removed(&self, endpoint: &Endpoint, object: &Value) {}

    /// Completes the body of an action, before it is compared with its URL and put before admission.
    fn receive(&self, call: &Call, body: &mut Value) -> Result<(), ApiError> {
        Ok(())
    }

    /// Fills in what the server chooses for the body of an action: after mutation, and in time for validation to see it.
    fn fill_in(&self, endpoint: &Endpoint, body: &mut Value) -> Result<(), ApiError> {
        Ok(())
    }

    /// Serves a POST to the action subresource that `call` names, or to a resource that cannot be read back.
    /// The answer, usually a Status, goes out with 201.
    async fn act(&self, endpoint: &Endpoint, call: &Call, body: Value) -> Result<Value, ApiError> {
        Err(ApiError::method_not_allowed())
    }

    /// All the objects of a resource that is worked out on request instead of stored.
    fn computed(&self, endpoint: &Endpoint) -> Result<Option<Vec<Value>>, ApiError> {
        Ok(None)
    }

    /// Whether a first deletion only marks the object, even if nothing holds it.
    fn terminates_first(&self) -> bool {
        false
    }
}

/// What [`Behaviour::begin`] has claimed for a write.
#[async_trait]
pub trait Transaction: Send {
    /// `committed` is false after a refusal, a lost race or a dry run.
    async fn finish(self: Box<Self>, committed: bool);
}

/// The behaviours, by the name of their collection: `pods`, `deployments.apps`.
#[derive(Default)]
pub struct Behaviours(HashMap<&'static str, Arc<dyn Behaviour>>);

impl Behaviours {
    pub fn add(&mut self, collection: &'static str, behaviour: Arc<dyn Behaviour>) {
        self.0.insert(collection, behaviour);
    }

    pub(crate) fn get(&self, collection: &str) -> Option<Arc<dyn Behaviour>> {
        self.0.get(collection).cloned()
    }
}
