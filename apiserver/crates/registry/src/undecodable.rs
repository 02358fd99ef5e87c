//! Removes a record that cannot be decoded. Such a record fails every list and watch that reaches it.

use coracle_kinds::{Feature, FieldErrors};
use coracle_storage::Error as StorageError;

use super::{Call, DeleteOptions, Endpoint};
use crate::{AccessRequest, ApiError, MASTERS, ResourceAttributes, is_master};

const VERB: &str = "unsafe-delete-ignore-read-errors";

impl DeleteOptions {
    /// The other options need an object to go by.
    pub fn validate_ignoring_read_error(&self, of_collection: bool, errors: &mut FieldErrors) {
        let given = [
            ("propagationPolicy", self.propagation_policy.is_some()),
            ("orphanDependents", self.orphan_dependents.is_some()),
            ("gracePeriodSeconds", self.grace_period_seconds.is_some()),
            ("preconditions", self.uid.is_some() || self.resource_version.is_some()),
        ];
        let rivals = given.iter().filter(|(_, is_given)| *is_given);
        let mut problems: Vec<_> = rivals.map(|(name, _)| format!("cannot be set together with .{name}")).collect();
        if of_collection && problems.is_empty() {
            problems.push("is not allowed with DELETECOLLECTION, try again after removing the option".to_owned());
        }
        for problem in problems.iter().filter(|_| self.ignore_read_error) {
            errors.invalid_value(Self::IGNORE_READ_ERROR, true, problem);
        }
    }
}

impl Endpoint {
    /// `false` if an ordinary deletion is to deal with the record.
    ///
    /// Without an object there is nothing for admission or finalizers to go by. So this takes a verb of its own, or in a
    /// release without that verb an administrator.
    pub async fn delete_undecodable(&self, call: &Call, options: &DeleteOptions) -> Result<bool, ApiError> {
        let (key, subject) = (self.key(&call.namespace, &call.name), self.subject(&call.name));
        let has_verb = self.resource().release.has(Feature::AllowUnsafeMalformedObjectDeletion);
        if has_verb {
            self.authorize_unsafe_deletion(call).await?;
        }
        let revision = match self.collection().get(&key, None).await {
            Err(StorageError::Undecodable { revision, .. }) => revision,
            Ok(Some(_)) if has_verb => {
                let why = "unsafe deletion is not allowed because the object is decodable from storage";
                return Err(ApiError::conflict(subject, why));
            }
            other => return Ok(other.map(|_| false)?),
        };
        if !has_verb && !is_master(&call.user) {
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
            Err(StorageError::Conflict) => {
                return Err(ApiError::conflict(subject, "the record has just been replaced"));
            }
            Err(StorageError::NotFound) => return Ok(false),
            outcome => outcome?,
        };
        let (resource, user) = (self.collection_name(), &call.user.name);
        tracing::warn!(resource, key, user, "an undecodable record was deleted");
        Ok(true)
    }

    async fn authorize_unsafe_deletion(&self, call: &Call) -> Result<(), ApiError> {
        let resource = self.resource();
        let attributes = ResourceAttributes {
            group: resource.group(),
            version: resource.version(),
            resource: &resource.plural,
            namespace: &call.namespace,
            name: &call.name,
            ..ResourceAttributes::default()
        };
        let request = AccessRequest::resource(&call.user, VERB, attributes);
        let decision = self.registry.authorizer()?.decide(&request).await;
        if decision.allowed() { Ok(()) } else { Err(request.refusal(&decision)) }
    }
}
