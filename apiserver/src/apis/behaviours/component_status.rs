//! ComponentStatus: the health of the store, under the name that clients know etcd by.

use coracle_registry::{ApiError, Behaviour, Endpoint};
use coracle_schema::{Value, json};

pub(super) struct ComponentStatus;

impl Behaviour for ComponentStatus {
    fn computed(&self, endpoint: &Endpoint) -> Result<Option<Vec<Value>>, ApiError> {
        let condition = match endpoint.registry().store().health() {
            Ok(()) => json!({"type": "Healthy", "status": "True", "message": "ok"}),
            Err(error) => json!({"type": "Healthy", "status": "False", "error": error.to_string()}),
        };
        Ok(Some(vec![json!({"metadata": {"name": "etcd-0"}, "conditions": [condition]})]))
    }
}
