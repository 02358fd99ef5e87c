//! What is special about serving a custom resource.
//!
//! Its records may be in any of its versions, and its schema may have changed since they were written. So an object
//! is *presented* in the endpoint's version before anything reads it, and converted to the storage version last.

use std::sync::Arc;

use bytes::Bytes;
use coracle_kinds::Resource;
use coracle_kinds::custom::CustomVersion;
use serde_json::Value;
use tokio::sync::OwnedRwLockReadGuard;
use tokio_util::sync::CancellationToken;

use super::{Endpoint, Object, Registry, Served, record};
use crate::custom::Webhook;
use crate::status::{ApiError, Reason};

/// How many objects go to a conversion webhook at once.
const BATCH: usize = 250;

/// What all the versions of a custom resource share.
#[derive(Clone)]
pub(crate) struct CustomResource {
    /// Changes whenever the definition changes in a way that clients can see.
    pub(crate) identity: String,
    webhook: Option<Arc<Webhook>>,
    terminating: bool,
    /// Cancelled when this identity is no longer served.
    pub(crate) retired: CancellationToken,
}

impl CustomResource {
    pub(crate) fn new(identity: String, webhook: Option<Arc<Webhook>>, terminating: bool) -> Self {
        CustomResource { identity, webhook, terminating, retired: CancellationToken::new() }
    }

    pub(super) fn has_webhook(&self) -> bool {
        self.webhook.is_some()
    }
}

impl Registry {
    /// Serves the versions of the definition `name` in place of its earlier ones, or stops serving it.
    pub(crate) fn set_custom(&self, name: &str, definition: Option<(Vec<Resource>, CustomResource)>) {
        self.table.send_if_modified(|table| {
            let (old, mut resources): (Vec<_>, Vec<_>) = table
                .resources
                .iter()
                .cloned()
                .partition(|served| served.custom.is_some() && served.collection_name == name);
            let old = old.first().and_then(|served| served.custom.clone());
            let shadows = |resource: &Resource| {
                let is_rival = |served: &Arc<Served>| {
                    served.collection_name == name || served.resource.api_version == resource.api_version
                };
                resources.iter().any(|served| served.custom.is_none() && is_rival(served))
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
                return false;
            }
            old.filter(|_| retired.is_none()).inspect(|old| old.retired.cancel());
            if let Some((versions, custom)) = definition {
                let custom = CustomResource { retired: retired.unwrap_or(custom.retired), ..custom };
                let faces: Vec<Arc<Resource>> = versions.into_iter().map(Arc::new).collect();
                let served = faces.iter().map(|face| Served {
                    custom: Some(custom.clone()),
                    ..Served::new(&self.store, name, face, &faces)
                });
                resources.extend(served.map(Arc::new));
            }
            *table = Arc::new(super::Table::new(resources, table.generation + 1));
            true
        });
    }
}

impl Endpoint {
    pub(crate) fn custom(&self) -> Option<&CustomResource> {
        self.served.custom.as_ref()
    }

    /// Brings objects into this endpoint's version. Those of a built-in resource are left as they are.
    pub(crate) async fn present_all(&self, objects: &mut [Object]) -> Result<(), ApiError> {
        if self.custom().is_none() {
            return Ok(());
        }
        for batch in objects.chunks_mut(BATCH) {
            let mut values =
                batch.iter().map(|object| as_written(&self.served.faces, object)).collect::<Result<Vec<_>, _>>()?;
            self.convert(&mut values, &self.resource().api_version).await?;
            for (object, value) in batch.iter_mut().zip(values) {
                *object = Object::loose(self.resource(), value)?;
            }
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    pub(crate) async fn present(&self, mut object: Object) -> Result<Object, ApiError> {
        self.present_all(std::slice::from_mut(&mut object)).await?;
        Ok(object)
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
            version(&self.served.faces, api_version)
                .map(|version| version.prune(object))
                .transpose()
                .map_err(ApiError::internal)?;
        }
        Ok(())
    }

    /// The record for a checked object.
    pub(super) async fn seal(&self, mut object: Value) -> Result<Bytes, ApiError> {
        let resource = self.resource();
        let Some(version) = &resource.custom else {
            return record::encode(resource, &resource.stored_api_version, object);
        };
        self.convert(std::slice::from_mut(&mut object), &version.storage_api_version).await?;
        record::encode(resource, &version.storage_api_version, object)
    }

    /// Refuses a new object of a definition that is being deleted. While the guard lives, its clean-up waits.
    pub(super) async fn admit_custom(&self, name: &str) -> Result<Option<OwnedRwLockReadGuard<()>>, ApiError> {
        if self.custom().is_none() {
            return Ok(None);
        }
        let guard = self.registry.creates.enter(self.collection_name()).await;
        let present = self.registry.collection(self.collection_name()).ok_or_else(ApiError::no_route)?;
        if present.custom().is_some_and(|custom| custom.terminating) {
            let why = "create not allowed while custom resource definition is terminating";
            return Err(ApiError::forbidden(self.subject(name), why));
        }
        Ok(Some(guard))
    }
}

fn version<'a>(faces: &'a [Arc<Resource>], api_version: &str) -> Option<&'a CustomVersion> {
    faces.iter().find(|face| face.api_version == api_version)?.custom.as_deref()
}

/// A custom object in the version of its record, under that version's present schema.
pub(super) fn as_written(faces: &[Arc<Resource>], object: &Object) -> Result<Value, ApiError> {
    let mut value = object.stored_value(faces.first().ok_or_else(ApiError::no_route)?)?;
    let api_version = object.api_version()?;
    value["apiVersion"] = api_version.into();
    if let Some(version) = version(faces, api_version) {
        version.prune(&mut value).map_err(ApiError::internal)?;
        version.set_defaults(&mut value);
    }
    Ok(value)
}
