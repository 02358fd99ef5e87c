//! Takes in an object that a webhook or a policy has changed.

use coracle_registry::{ApiError, complete};
use coracle_schema::{Value, managed};

use super::View;

impl View<'_> {
    /// Prunes and defaults a changed copy of the view's object. `author` names who changed it, for a warning.
    pub(in crate::access::admission) fn complete(&self, mut object: Value, author: &str) -> Result<Value, String> {
        let before = &*self.object;
        for field in ["apiVersion", "kind"] {
            if object[field].as_str().is_some_and(|changed| before[field] != changed) {
                return Err(format!("{field} must stay {}", before[field]));
            }
            object[field] = before[field].clone();
        }
        complete(self.version, &mut object).map_err(|error| error.to_string())?;
        let owners = &before["metadata"]["managedFields"];
        if object["metadata"]["managedFields"] != *owners && !managed::has_valid_entries(&object) {
            object["metadata"]["managedFields"] = owners.clone();
            self.request.call.warn(format!(
                ".metadata.managedFields was in an invalid state after admission; this could be caused by an outdated \
                 mutating admission controller; please fix your requests: the change by {author} is ignored"
            ));
        }
        Ok(object)
    }

    /// An object of the view's version, in that of the request.
    pub(in crate::access::admission) async fn translate_back(&self, object: &Value) -> Result<Value, ApiError> {
        let endpoint = self.request.endpoint;
        Ok(endpoint.translate(object, self.version, endpoint.resource()).await?.into_owned())
    }
}
