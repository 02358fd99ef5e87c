//! Create, and the subresources that take an object and act on it.

use std::sync::Arc;

use coracle_kinds::{Context, SubresourceHandler};
use coracle_schema::{Value, normalize};
use coracle_storage::{Error as StorageError, Revision};

use super::change::{drop_repeated_owners, match_url};
use super::commit::Limit;
use super::{Call, Endpoint, Object, meta};
use crate::{ApiError, Reason, Registry};

/// No vowels and no look-alike digits, so that a suffix spells no word.
const SUFFIX_ALPHABET: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
const SUFFIX_LENGTH: usize = 5;
const MAX_GENERATED_LENGTH: usize = 63;
const NAME_ATTEMPTS: usize = 8;
const SERVER_FIELDS: [&str; 5] =
    ["uid", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "selfLink"];

impl Endpoint {
    pub async fn create(&self, call: &Call, mut object: Value) -> Result<Object, ApiError> {
        normalize(&mut object, &self.resource().ty).map_err(ApiError::bad_request)?;
        self.create_decoded(call, object).await
    }

    /// For an object that decoding has normalized.
    pub async fn create_decoded(&self, call: &Call, mut object: Value) -> Result<Object, ApiError> {
        let resource = self.resource();
        match_url(resource, call, &mut object)?;
        drop_repeated_owners(call, &mut object);
        // Admission must not take the client's word for these.
        if let Some(metadata) = object["metadata"].as_object_mut() {
            SERVER_FIELDS.iter().for_each(|field| drop(metadata.remove(field)));
        }
        let mut object = self.view(resource.strategy.as_ref()).track(call, None, object)?;
        self.mutate(call, &mut object, None).await?;
        match_url(resource, call, &mut object)?;
        drop_repeated_owners(call, &mut object);
        let object = resource.to_stored(object).map_err(ApiError::bad_request)?;

        let prefix = meta(&object, "generateName");
        if prefix.is_empty() || !meta(&object, "name").is_empty() {
            return self.insert(call, object).await;
        }
        let mut attempts = 1;
        loop {
            let mut named = object.clone();
            named["metadata"]["name"] = generate_name(prefix).into();
            match self.insert(call, named).await {
                Err(error) if error.reason == Reason::AlreadyExists && attempts < NAME_ATTEMPTS => attempts += 1,
                Err(error) if error.reason == Reason::AlreadyExists => return Err(error.with_retry_after(1)),
                outcome => return outcome,
            }
        }
    }

    /// Runs an action such as `eviction`, or a resource that is nothing but one, and returns its answer.
    pub async fn act(&self, call: &Call, mut body: Value) -> Result<Value, ApiError> {
        let behaviour = self.served.behaviour.as_ref().ok_or_else(ApiError::method_not_allowed)?;
        behaviour.receive(call, &mut body)?;
        let handler = self.resource().subresource(&call.subresource).map(|subresource| &subresource.handler);
        if let Some(SubresourceHandler::Action { kind, .. }) = handler
            && meta(&body, "name") != call.name
        {
            return Err(ApiError::bad_request(format_args!("name in URL does not match name in {kind} object")));
        }
        match_url(self.resource(), call, &mut body)?;
        let resource = self.resource();
        let own_kind = (resource.api_version.as_str(), resource.kind.as_str());
        let (api_version, kind) =
            resource.subresource(&call.subresource).map_or(own_kind, |action| resource.kind_of(action));
        body["apiVersion"] = api_version.into();
        body["kind"] = kind.into();
        let name = meta(&body, "name").to_owned();
        self.admit(&self.review(call, &name, None), &mut body).await?;
        // The request was authorized for this name, so a mutation cannot point it at another object.
        match_url(resource, &Call { name, ..call.clone() }, &mut body)?;
        behaviour.act(self, call, body).await
    }

    /// Stores a named object of the stored version.
    pub(super) async fn insert(&self, call: &Call, mut object: Value) -> Result<Object, ApiError> {
        let name = meta(&object, "name").to_owned();
        let _definition_held = self.admit_custom(&name).await?;
        // NamespaceLifecycle takes its last look at the namespace while this is held.
        let _in_flight = self.resource().namespaced.then(|| self.registry.creates.enter(&call.namespace));
        let transaction = self.begin(call, &mut object, None).await?;
        let outcome = self.commit_new(call, &name, object).await;
        if let Some(transaction) = transaction.filter(|_| is_known(&outcome)) {
            transaction.finish(outcome.is_ok() && !call.dry_run).await;
        }
        outcome
    }

    async fn commit_new(&self, call: &Call, name: &str, mut object: Value) -> Result<Object, ApiError> {
        let resource = self.resource();
        let context = Context::new(jiff::Timestamp::now(), &call.user, self.resource().release);
        resource.arrival_warnings(&object).into_iter().for_each(|warning| call.warn(warning));
        resource
            .prepare_create(
                &mut object,
                uuid::Uuid::new_v4().hyphenated().encode_lower(&mut uuid::Uuid::encode_buffer()),
                &context,
            )
            .map_err(self.rejected(name))?;
        // A kind may give a nameless object its name.
        let name = &meta(&object, "name").to_owned();
        let warnings =
            resource.check(self.rules(resource.strategy.as_ref()), &mut object, None).map_err(self.rejected(name))?;
        warnings.into_iter().for_each(|warning| call.warn(warning));
        self.approve(call, &object, None).await?;

        let revision = meta(&object, "resourceVersion").parse::<Revision>().ok();
        if call.dry_run {
            return match self.find(&call.namespace, name).await? {
                Some(existing) => Err(self.name_taken(name, Some(existing))),
                None => Ok(Object::Loose { record: self.record_for(object).await?, revision }),
            };
        }
        if revision.is_some_and(|revision| revision.get() != 0) {
            return Err(ApiError::bad_request("resourceVersion should not be set on objects to be created"));
        }
        let put = self.prepare_put(object, None).await?;
        match self.commit(call, &self.key(&call.namespace, name), None, put, Limit::NEW).await {
            Err(StorageError::AlreadyExists) => Err(self.name_taken(name, self.find(&call.namespace, name).await?)),
            outcome => Ok(Object::Stored(outcome?)),
        }
    }

    fn name_taken(&self, name: &str, existing: Option<Value>) -> ApiError {
        let mut error = ApiError::already_exists(self.subject(name));
        if existing.is_some_and(|existing| !meta(&existing, "deletionTimestamp").is_empty()) {
            error.message.insert_str(0, "object is being deleted: ");
        }
        error
    }
}

/// A write that timed out may still land, so what was set aside for it must not be given back.
pub(super) fn is_known<T>(outcome: &Result<T, ApiError>) -> bool {
    !outcome.as_ref().is_err_and(|error| error.reason == Reason::Timeout)
}

pub fn generate_name(prefix: &str) -> String {
    let mut name = prefix[..prefix.floor_char_boundary(MAX_GENERATED_LENGTH - SUFFIX_LENGTH)].to_owned();
    name.extend((0..SUFFIX_LENGTH).map(|_| char::from(SUFFIX_ALPHABET[fastrand::usize(..SUFFIX_ALPHABET.len())])));
    name
}

/// Creates an object unless one of its name exists.
pub async fn ensure(registry: &Arc<Registry>, api_version: &str, plural: &str, object: Value) -> Result<(), ApiError> {
    let endpoint = registry.endpoint(api_version, plural)?;
    let call = Call::system(meta(&object, "namespace"), meta(&object, "name"));
    if endpoint.find(&call.namespace, &call.name).await?.is_some() {
        return Ok(());
    }
    match endpoint.create(&call, object).await {
        Err(error) if error.reason != Reason::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}
