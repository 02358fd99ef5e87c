//! What is special about serving a custom resource.
//!
//! Its records may be in any of its versions, and its schema may have changed since they were written. So an object
//! is converted to the endpoint's version before anything reads it, and to the storage version last.

use std::sync::Arc;

use bytes::Bytes;
use coracle_kinds::Resource;
use coracle_kinds::custom::{CustomVersion, Origin, same_content};
use coracle_schema::Value;
use coracle_storage::Entry;
use futures_util::future::BoxFuture;
use tokio::sync::OwnedRwLockReadGuard;
use tokio_util::sync::CancellationToken;

use super::{Derivation, Endpoint, Object, Registry, Served, meta, record};
use crate::{ApiError, Reason};

/// How many objects go to a conversion webhook at once, and the bytes after which a batch takes no more.
const BATCH: usize = 250;
const BATCH_BYTES: usize = 2 << 20;

/// Takes custom objects into another version, where changing their `apiVersion` is not enough.
pub trait Converter: Send + Sync {
    fn convert<'a>(&'a self, objects: &'a mut [&mut Value], api_version: &'a str) -> BoxFuture<'a, Result<(), String>>;
}

/// What all the versions of a custom resource share.
#[derive(Clone)]
pub struct CustomResource {
    /// Changes whenever the definition changes in a way that clients can see.
    pub identity: String,
    webhook: Option<Arc<dyn Converter>>,
    terminating: bool,
    /// Cancelled when this identity is no longer served.
    pub retired: CancellationToken,
}

impl CustomResource {
    pub fn new(identity: String, webhook: Option<Arc<dyn Converter>>, terminating: bool) -> Self {
        CustomResource { identity, webhook, terminating, retired: CancellationToken::new() }
    }

    pub fn is_terminating(&self) -> bool {
        self.terminating
    }

    pub fn has_webhook(&self) -> bool {
        self.webhook.is_some()
    }
}

impl Registry {
    /// Serves the versions of the definition `name` in place of its earlier ones, or stops serving it.
    pub fn set_custom(&self, name: &str, definition: Option<(Vec<Resource>, CustomResource)>) {
        let mut table = self.table.write();
        let old = table.collection(name).and_then(|served| served.custom.clone());
        let shadows = |resource: &Resource| {
            let is_rival = |served: &Arc<Served>| {
                served.collection_name == name || served.resource.api_version == resource.api_version
            };
            table.built_in().iter().any(is_rival)
        };
        let definition = definition.filter(|(versions, _)| {
            let shadowing = versions.iter().any(shadows);
            if shadowing {
                tracing::warn!(name, "a CustomResourceDefinition is not served, since it overlaps a built-in API");
            }
            !shadowing
        });
        let kept = old.as_ref().zip(definition.as_ref()).filter(|(old, (_, new))| old.identity == new.identity);
        let retired = kept.map(|(old, _)| old.retired.clone());
        if kept.is_some_and(|(old, (_, new))| old.terminating == new.terminating)
            || (old.is_none() && definition.is_none())
        {
            return;
        }
        old.filter(|_| retired.is_none()).inspect(|old| old.retired.cancel());
        let served = definition.map(|(versions, custom)| {
            let custom = CustomResource { retired: retired.unwrap_or(custom.retired), ..custom };
            let versions: Vec<Arc<Resource>> = versions.into_iter().map(Arc::new).collect();
            let served = versions.iter().map(|version| Served {
                custom: Some(custom.clone()),
                ..Served::new(&self.store, &self.editions, name, version, &versions)
            });
            served.map(Arc::new).collect()
        });
        let _ = self.changes.send(Arc::new(table.replace(name, served.unwrap_or_default())));
    }
}

impl Endpoint {
    pub fn custom(&self) -> Option<&CustomResource> {
        self.served.custom.as_ref()
    }

    /// Brings objects into this endpoint's version. Those of a built-in resource only get the defaults that they lack.
    pub async fn convert_all(&self, objects: &mut [Object]) -> Result<(), ApiError> {
        let Some(custom) = self.custom() else { return self.apply_late_defaults(objects).await };
        let (mut batch, mut values, mut bytes) = (Vec::new(), Vec::new(), 0);
        for object in objects {
            if self.recall_conversion(object) {
                continue;
            }
            self.announce_parsing(object.bytes()).await;
            let (mut value, added) = defaulted(&self.served.versions, object)?;
            bytes += object.bytes() + added;
            if custom.has_webhook() && value["apiVersion"] != *self.resource().api_version {
                batch.push(object);
                values.push(value);
            } else {
                self.convert(std::slice::from_mut(&mut value), &self.resource().api_version).await?;
                self.keep_conversion(object, Object::loose(self.resource(), value))?;
            }
            if batch.len() == BATCH || bytes >= BATCH_BYTES {
                self.convert_batch(std::mem::take(&mut batch), std::mem::take(&mut values)).await?;
                bytes = 0;
                tokio::task::yield_now().await;
            }
        }
        self.convert_batch(batch, values).await
    }

    /// A webhook's answers are not kept, since it may answer otherwise the next time.
    async fn convert_batch(&self, objects: Vec<&mut Object>, mut values: Vec<Value>) -> Result<(), ApiError> {
        self.convert(&mut values, &self.resource().api_version).await?;
        objects.into_iter().zip(values).for_each(|(object, value)| *object = Object::loose(self.resource(), value));
        Ok(())
    }

    /// An object that the schema leaves alone stays the stored one, and an empty record notes that.
    pub(super) fn keep_conversion(&self, object: &mut Object, converted: Object) -> Result<(), ApiError> {
        if let Object::Stored(entry) = object {
            let is_same = record::body(entry.value()).ok() == Some(converted.body()?);
            entry.remember(self.slot(Derivation::Record), if is_same { b"" } else { converted.record() });
            if is_same {
                return Ok(());
            }
        }
        *object = converted;
        Ok(())
    }

    /// Whether an earlier reader has converted the object. If so, it is converted after this.
    pub(super) fn recall_conversion(&self, object: &mut Object) -> bool {
        let Object::Stored(entry) = object else { return false };
        let Some(record) = entry.remembered(self.slot(Derivation::Record)) else { return false };
        if !record.is_empty() {
            *object = Object::Loose { record, revision: Some(entry.revision()) };
        }
        true
    }

    pub async fn converted(&self, mut object: Object) -> Result<Object, ApiError> {
        self.convert_all(std::slice::from_mut(&mut object)).await?;
        Ok(object)
    }

    /// A stored object as a write finds it: in the stored version, which for a custom one is the endpoint's.
    pub(super) async fn live_value(&self, entry: &Arc<Entry>) -> Result<Value, ApiError> {
        self.announce_parsing(entry.value_len()).await;
        let object = Object::Stored(entry.clone());
        if self.custom().is_none() {
            return self.defaulted_value(&object);
        }
        let mut value = as_written(&self.served.versions, &object)?;
        self.convert(std::slice::from_mut(&mut value), &self.resource().api_version).await?;
        value["metadata"]["resourceVersion"] = entry.revision().to_string().into();
        Ok(value)
    }

    pub(super) async fn convert(&self, objects: &mut [Value], api_version: &str) -> Result<(), ApiError> {
        let mut others: Vec<&mut Value> =
            objects.iter_mut().filter(|object| object["apiVersion"] != api_version).collect();
        let Some(source) = others.first().map(|object| object["apiVersion"].as_str().unwrap_or_default().to_owned())
        else {
            return Ok(());
        };
        if let Some(webhook) = self.custom().and_then(|custom| custom.webhook.as_ref()) {
            webhook.convert(&mut others, api_version).await.map_err(|why| {
                let kind = &self.resource().kind;
                ApiError::new(
                    Reason::InternalError,
                    format_args!("conversion webhook for {source}, Kind={kind} failed: {why}"),
                )
            })?;
        }
        for object in others {
            object["apiVersion"] = api_version.into();
            coracle_schema::normalize(object, &self.resource().ty).map_err(ApiError::internal)?;
            version(&self.served.versions, api_version)
                .map(|version| version.prune_from(object, Origin::Stored))
                .transpose()
                .map_err(ApiError::internal)?;
        }
        Ok(())
    }

    /// The record for a checked object, of any size.
    pub(super) async fn record_for(&self, mut object: Value) -> Result<Bytes, ApiError> {
        let resource = self.resource();
        if let Some(version) = &resource.custom {
            self.convert(std::slice::from_mut(&mut object), &version.storage_api_version).await?;
        }
        Ok(record::assemble(&resource.stored_ty, resource.storage_api_version(), object))
    }

    /// A smaller record for a custom object, if `new_record` differs from `entry` only in its metadata.
    ///
    /// New defaults or a conversion may have made the object too large to be written. With the content as it is
    /// stored, it can still be marked, orphaned and released.
    pub(super) async fn with_stored_content(
        &self,
        entry: &Entry,
        new_record: &Bytes,
    ) -> Result<Option<Bytes>, ApiError> {
        if self.custom().is_none() {
            return Ok(None);
        }
        let loose = |record: &Bytes| Object::Loose { record: record.clone(), revision: None };
        let (resource, stored) = (self.resource(), loose(entry.value()));
        let unchanged = self.record_for(self.converted(stored.clone()).await?.stored_value(resource)?).await?;
        // A write that changes nothing is meant to move the object to the storage version, and must not seem to.
        let is_move = *new_record == unchanged && stored.api_version()? != resource.storage_api_version();
        let mut new = in_own_version(resource, &loose(new_record))?;
        if is_move || !same_content(&new, &in_own_version(resource, &loose(&unchanged))?) {
            return Ok(None);
        }
        self.convert(std::slice::from_mut(&mut new), stored.api_version()?).await?;
        let mut kept = stored.stored_value(resource)?;
        kept["metadata"] = new["metadata"].take();
        Ok(Some(record::assemble(&resource.stored_ty, stored.api_version()?, kept)))
    }

    /// Refuses a new object of a definition that is being deleted. While the guard lives, its clean-up waits.
    pub(super) async fn admit_custom(&self, name: &str) -> Result<Option<OwnedRwLockReadGuard<()>>, ApiError> {
        if self.custom().is_none() {
            return Ok(None);
        }
        let guard = self.registry.creates.enter(self.collection_name());
        let present = self.registry.collection(self.collection_name()).ok_or_else(ApiError::no_route)?;
        if present.custom().is_some_and(|custom| custom.terminating) {
            let why = "create not allowed while custom resource definition is terminating";
            return Err(ApiError::forbidden(self.subject(name), why));
        }
        Ok(Some(guard))
    }
}

fn version<'a>(versions: &'a [Arc<Resource>], api_version: &str) -> Option<&'a CustomVersion> {
    versions.iter().find(|version| version.api_version == api_version)?.custom.as_deref()
}

fn in_own_version(resource: &Resource, object: &Object) -> Result<Value, ApiError> {
    let mut value = object.stored_value(resource)?;
    value["apiVersion"] = object.api_version()?.into();
    Ok(value)
}

/// A custom object in the version of its record, under that version's present schema.
pub(super) fn as_written(versions: &[Arc<Resource>], object: &Object) -> Result<Value, ApiError> {
    Ok(defaulted(versions, object)?.0)
}

/// [`as_written`], with the bytes that defaults have added.
fn defaulted(versions: &[Arc<Resource>], object: &Object) -> Result<(Value, usize), ApiError> {
    let resource = versions.first().ok_or_else(ApiError::no_route)?;
    let Some(version) = version(versions, object.api_version()?) else {
        return Ok((in_own_version(resource, object)?, 0));
    };
    let pruned = || {
        let mut value = in_own_version(resource, object)?;
        version.prune_from(&mut value, Origin::Stored).map_err(ApiError::internal)?;
        Ok::<Value, ApiError>(value)
    };
    let mut value = pruned()?;
    match version.set_stored_defaults(&mut value) {
        Ok(added) => Ok((value, added)),
        // Failing would take every list and watch along, and leave no way to delete the object.
        Err(error) => {
            let [namespace, name] = ["namespace", "name"].map(|field| meta(&value, field));
            tracing::warn!(kind = resource.kind, namespace, name, "an object is read without its defaults: {error}");
            Ok((pruned()?, 0))
        }
    }
}
