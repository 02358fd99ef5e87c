//! Removes a record that cannot be decoded. Such a record fails every list and watch that reaches it.

use coracle_storage::Error as StorageError;

use super::{Call, DeleteOptions, Endpoint};
use crate::{ApiError, MASTERS};

impl Endpoint {
    /// `false` if the record is readable or absent, which is for an ordinary deletion to deal with.
    ///
    /// Without an object there is nothing for admission or finalizers to go by, so only administrators may do this.
    pub async fn delete_undecodable(&self, call: &Call, options: &DeleteOptions) -> Result<bool, ApiError> {
        let (key, subject) = (self.key(&call.namespace, &call.name), self.subject(&call.name));
        let Err(StorageError::Undecodable { revision, .. }) = self.collection().get(&key, None).await else {
            return Ok(false);
        };
        if !call.user.groups.iter().any(|group| group == MASTERS) {
            return Err(ApiError::forbidden(subject, format_args!("only {MASTERS} may delete an undecodable record")));
        }
        if options.uid.is_some() || options.resource_version.as_ref().is_some_and(|text| *text != revision.to_string())
        {
            return Err(ApiError::conflict(subject, "the preconditions do not hold for the undecodable record"));
        }
        if call.dry_run {
            return Ok(true);
        }
        match self.collection().delete(&key, revision).await {
            Err(StorageError::Conflict | StorageError::NotFound) => return Ok(false),
            outcome => outcome?,
        };
        let (resource, user) = (self.collection_name(), &call.user.name);
        tracing::warn!(resource, key, user, "an undecodable record was deleted");
        Ok(true)
    }
}
