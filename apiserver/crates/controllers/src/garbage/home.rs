//! Reads and writes an object for the collector, whether it is stored here or behind an aggregated API.

use std::sync::Arc;

use coracle_kinds::User;
use coracle_registry::{ApiError, Call, DeleteOptions, Endpoint, Object, meta, split_key, unless_gone};
use coracle_schema::{Items, Value, json};
use serde::Deserialize;

use super::graph::Node;
use super::remote::Remote;
use crate::{Place, call_as};

pub(super) enum Home {
    Local(Endpoint),
    Remote(Arc<Remote>),
}

fn call(key: &str) -> Call {
    let (namespace, name) = split_key(key);
    call_as("generic-garbage-collector", namespace, name)
}

pub(super) fn collector_user() -> User {
    call("").user
}

impl Remote {
    async fn metadata(&self, key: &str) -> Result<Option<Value>, ApiError> {
        let (namespace, name) = split_key(key);
        self.backend.metadata(&collector_user(), &self.resource, namespace, name).await
    }

    fn place(&self, key: &str) -> Place {
        let (namespace, name) = split_key(key);
        Place::namespaced(namespace, &[&self.resource.plural, name])
    }
}

impl Home {
    /// With its `resourceVersion`.
    pub(super) async fn read(&self, key: &str) -> Result<Option<(Node, String)>, ApiError> {
        match self {
            Home::Local(endpoint) => {
                let Some(entry) = endpoint.stored().get(key, None).await? else { return Ok(None) };
                let resource_version = entry.revision().to_string();
                Ok(Some((Object::Stored(entry).metadata()?, resource_version)))
            }
            Home::Remote(remote) => {
                let Some(metadata) = remote.metadata(key).await? else { return Ok(None) };
                let resource_version = metadata["resourceVersion"].as_str().unwrap_or_default().to_owned();
                Ok(Some((Node::deserialize(&metadata).map_err(ApiError::internal)?, resource_version)))
            }
        }
    }

    /// With the version as a precondition, an object that has been adopted or orphaned meanwhile stays.
    pub(super) async fn delete(
        &self,
        key: &str,
        uid: &str,
        resource_version: String,
        policy: &str,
    ) -> Result<(), ApiError> {
        match self {
            Home::Local(endpoint) => {
                let options = DeleteOptions {
                    uid: Some(uid.to_owned()),
                    resource_version: Some(resource_version),
                    propagation_policy: Some(policy.to_owned()),
                    ..DeleteOptions::default()
                };
                unless_gone(endpoint.delete(&call(key), &options).await)
            }
            Home::Remote(remote) => {
                let options = json!({"propagationPolicy": policy, "preconditions": {"uid": uid, "resourceVersion": resource_version}});
                remote.backend.delete_one(&collector_user(), &remote.place(key), options).await
            }
        }
    }

    /// Changes a list in an object's metadata, unless a namesake has taken the object's place.
    pub(super) async fn edit_list(
        &self,
        key: &str,
        uid: &str,
        field: &str,
        change: impl Fn(&mut Items) + Send + Sync,
    ) -> Result<(), ApiError> {
        match self {
            Home::Local(endpoint) => {
                let edit = |object: &mut Value| {
                    if meta(object, "uid") == uid {
                        object["metadata"][field].as_array_mut().map(&change);
                    }
                    Ok(())
                };
                unless_gone(endpoint.edit(&call(key), edit).await)
            }
            Home::Remote(remote) => {
                let Some(mut metadata) = remote.metadata(key).await?.filter(|it| it["uid"] == uid) else {
                    return Ok(());
                };
                change(metadata[field].make_array());
                metadata.make_object().retain(|name, _| [field, "uid", "resourceVersion"].contains(&name.as_str()));
                remote.backend.patch(&collector_user(), &remote.place(key), &json!({"metadata": metadata})).await
            }
        }
    }
}
