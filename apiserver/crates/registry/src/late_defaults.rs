//! Built-in objects that were stored before the release had all of its defaults for them.

use coracle_schema::Value;

use crate::{ApiError, Endpoint, Object};

impl Endpoint {
    /// A built-in object in its stored version.
    pub(super) fn defaulted_value(&self, object: &Object) -> Result<Value, ApiError> {
        let mut value = object.stored_value(self.resource())?;
        if self.resource().defaults_on_read {
            self.resource().set_stored_defaults(&mut value).map_err(ApiError::internal)?;
        }
        Ok(value)
    }

    /// Each revision is looked at once. One that lacks nothing is still sent as it is stored.
    pub(super) async fn apply_late_defaults(&self, objects: &mut [Object]) -> Result<(), ApiError> {
        for object in objects.iter_mut().filter(|_| self.resource().defaults_on_read) {
            if !self.recall_conversion(object) {
                self.announce_parsing(object.bytes()).await;
                self.keep_conversion(object, Object::loose(self.resource(), self.defaulted_value(object)?))?;
            }
        }
        Ok(())
    }
}
