//! At each start, gives the default roles and bindings whatever they lack. It takes away no rule and no subject.

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_storage::Error as StorageError;
use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::{Value, json};

use super::bindings::{RoleRef, Subject};
use super::defaults::{self, Content, DefaultObject};
use super::rule::missing;
use super::{API_VERSION, Rule};
use crate::registry::{Call, DeleteOptions, Endpoint, Object, Registry};
use crate::status::{ApiError, Reason};

/// An object on which this is "false" is left as it is.
const AUTO_UPDATE: &str = "rbac.authorization.kubernetes.io/autoupdate";
const BOOTSTRAPPING: &str = "kubernetes.io/bootstrapping";
/// Another server on the same store may be doing the same.
const ATTEMPTS: usize = 4;

/// What matters here of a stored role or binding.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Stored {
    metadata: Metadata,
    rules: Option<Vec<Rule>>,
    aggregation_rule: Value,
    role_ref: RoleRef,
    subjects: Vec<Subject>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
}

/// Everything is written at once, to share synced writes. Only what is in a namespace waits for `namespaces`.
pub(crate) async fn install_defaults(
    registry: &Arc<Registry>,
    namespaces: impl Future<Output = Result<(), ApiError>>,
) -> Result<(), ApiError> {
    let (cluster, namespaced): (Vec<_>, Vec<_>) = defaults::all().into_iter().partition(|it| it.namespace.is_empty());
    let namespaced = async {
        namespaces.await?;
        try_join_all(namespaced.iter().map(|default| default.install(registry))).await
    };
    tokio::try_join!(namespaced, try_join_all(cluster.iter().map(|default| default.install(registry)))).map(drop)
}

impl DefaultObject {
    async fn install(&self, registry: &Arc<Registry>) -> Result<(), ApiError> {
        let plural = match (&self.content, self.namespace) {
            (Content::Role { .. }, "") => "clusterroles",
            (Content::Role { .. }, _) => "roles",
            (Content::Binding { .. }, "") => "clusterrolebindings",
            (Content::Binding { .. }, _) => "rolebindings",
        };
        let endpoint = registry.endpoint(API_VERSION, plural)?;
        let mut attempts = 1;
        loop {
            match self.reconcile(&endpoint).await {
                Err(error)
                    if [Reason::AlreadyExists, Reason::Conflict, Reason::NotFound].contains(&error.reason)
                        && attempts < ATTEMPTS =>
                {
                    attempts += 1
                }
                outcome => return outcome,
            }
        }
    }

    async fn reconcile(&self, endpoint: &Endpoint) -> Result<(), ApiError> {
        let key =
            if self.namespace.is_empty() { self.name.into() } else { format!("{}/{}", self.namespace, self.name) };
        let object = match endpoint.collection().get(&key, None).await {
            // Its informer reports it, and only a running server can remove it.
            Err(StorageError::Undecodable { .. }) => return Ok(()),
            found => found?.map(Object::Stored),
        };
        let Some(object) = object else { return Box::pin(self.create(endpoint)).await };
        let stored: Stored = object.read()?;
        if stored.metadata.annotations.get(AUTO_UPDATE).is_some_and(|value| value == "false") {
            return Ok(());
        }
        let patch = self.lacking(&stored)?;
        match &self.content {
            // A binding's role cannot be changed.
            Content::Binding { role, .. } if *role != stored.role_ref => Box::pin(self.replace(endpoint)).await,
            _ if patch.is_null() => Ok(()),
            _ => Box::pin(self.amend(endpoint, &object, &patch)).await,
        }
    }

    async fn create(&self, endpoint: &Endpoint) -> Result<(), ApiError> {
        let mut object = self.lacking(&Stored::default())?;
        object["metadata"]["name"] = self.name.into();
        if let Content::Binding { role, .. } = &self.content {
            object["roleRef"] = json!(role);
        }
        endpoint.create(&Call::system(self.namespace, self.name), object).await.map(drop)
    }

    async fn replace(&self, endpoint: &Endpoint) -> Result<(), ApiError> {
        endpoint.delete(&Call::system(self.namespace, self.name), &DeleteOptions::default()).await?;
        self.create(endpoint).await
    }

    async fn amend(&self, endpoint: &Endpoint, object: &Object, patch: &Value) -> Result<(), ApiError> {
        let (resource, namespace, name) = (endpoint.collection_name(), self.namespace, self.name);
        tracing::info!(resource, namespace, name, "restoring what a default lacks");
        let version = object.revision().map(|revision| revision.to_string());
        let edit = |live: &mut Value| {
            live["metadata"]["resourceVersion"] = json!(version);
            Ok(coracle_schema::patch::merge(live, patch)?)
        };
        endpoint.edit(&Call::system(namespace, name), edit).await.map(drop)
    }

    /// A merge patch, or null.
    fn lacking(&self, stored: &Stored) -> Result<Value, ApiError> {
        let mut patch = Value::Null;
        let Metadata { labels, annotations } = &stored.metadata;
        if !annotations.contains_key(AUTO_UPDATE) {
            patch["metadata"]["annotations"][AUTO_UPDATE] = "true".into();
        }
        if !labels.contains_key(BOOTSTRAPPING) {
            patch["metadata"]["labels"][BOOTSTRAPPING] = "rbac-defaults".into();
        }
        match &self.content {
            Content::Binding { subjects, .. } => {
                let absent: Vec<_> = subjects.iter().filter(|subject| !stored.subjects.contains(subject)).collect();
                if !absent.is_empty() {
                    patch["subjects"] = json!(stored.subjects.iter().chain(absent).collect::<Vec<_>>());
                }
            }
            Content::Role { rules, gathers, joins } => {
                if let Some(label) = joins.as_ref().filter(|label| !labels.contains_key(*label)) {
                    patch["metadata"]["labels"][label] = "true".into();
                }
                let held = stored.rules.as_deref().unwrap_or_default();
                if held.is_empty() && !rules.is_empty() {
                    patch["rules"] = json!(rules);
                } else if held != rules {
                    let absent = missing(held, rules).map_err(ApiError::internal)?;
                    if !absent.is_empty() {
                        let all = held.iter().cloned().chain(absent.into_iter().map(Rule::from));
                        patch["rules"] = json!(all.collect::<Vec<_>>());
                    }
                }
                let selectors = stored.aggregation_rule["clusterRoleSelectors"].as_array().map_or(&[][..], |it| it);
                match gathers.as_deref().map(|label| json!({"matchLabels": {label: "true"}})) {
                    Some(own) if !selectors.contains(&own) => {
                        patch["aggregationRule"]["clusterRoleSelectors"] = [selectors, &[own]].concat().into();
                    }
                    // Aggregation would overwrite the default rules.
                    None if !stored.aggregation_rule.is_null() => patch["aggregationRule"] = Value::Null,
                    _ => {}
                }
            }
        }
        Ok(patch)
    }
}
