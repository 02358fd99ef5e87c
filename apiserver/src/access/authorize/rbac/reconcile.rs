//! At each start, gives the default roles and bindings whatever they lack. It takes away no rule and no subject, so
//! what a later minor added stays when the version is lowered.

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_registry::{ApiError, Call, DeleteOptions, Endpoint, Object, Reason, Registry, Rule, missing_rights};
use coracle_schema::{Value, json};
use coracle_storage::{At, Entry, Error as StorageError, Selection};
use futures_util::future::try_join_all;
use serde::Deserialize;

use super::bindings::{RoleRef, Subject};
use super::defaults::{self, Content, DefaultObject};

use super::API_VERSION;

/// An object on which this is "false" is left as it is.
const AUTO_UPDATE: &str = "rbac.authorization.kubernetes.io/autoupdate";
const BOOTSTRAPPING: &str = "kubernetes.io/bootstrapping";
/// Another server on the same store may be doing the same.
const RACES: [Reason; 3] = [Reason::AlreadyExists, Reason::Conflict, Reason::NotFound];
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
    let all = defaults::all(registry.release());
    let install = |plural| install_resource(registry, plural, &all);
    let namespaced = async {
        namespaces.await?;
        try_join_all(["roles", "rolebindings"].map(install)).await
    };
    tokio::try_join!(namespaced, try_join_all(["clusterroles", "clusterrolebindings"].map(install))).map(drop)
}

async fn install_resource(registry: &Arc<Registry>, plural: &str, all: &[DefaultObject]) -> Result<(), ApiError> {
    let endpoint = registry.endpoint(API_VERSION, plural)?;
    // The cache is still cold, so one list is far cheaper than a read of each. If it fails, each is read after all.
    let selection = Selection::prefix(if endpoint.resource().namespaced { "kube-" } else { "" });
    let listed = endpoint.stored().list(&selection, At::Present, None).await.ok();
    let listed = listed.as_ref().map(|page| page.entries.as_slice());
    let defaults = all.iter().filter(|default| default.plural() == plural);
    try_join_all(defaults.map(|default| default.install(&endpoint, listed)).collect::<Vec<_>>()).await.map(drop)
}

impl DefaultObject {
    fn plural(&self) -> &'static str {
        match (&self.content, self.namespace) {
            (Content::Role { .. }, "") => "clusterroles",
            (Content::Role { .. }, _) => "roles",
            (Content::Binding { .. }, "") => "clusterrolebindings",
            (Content::Binding { .. }, _) => "rolebindings",
        }
    }

    async fn install(&self, endpoint: &Endpoint, mut listed: Option<&[Arc<Entry>]>) -> Result<(), ApiError> {
        let key = match self.namespace {
            "" => self.name.to_owned(),
            namespace => format!("{namespace}/{}", self.name),
        };
        let mut attempts = 1;
        loop {
            let entry = match listed.take() {
                Some(all) => all.binary_search_by(|entry| entry.key().cmp(&key)).ok().map(|at| all[at].clone()),
                None => match endpoint.stored().get(&key, None).await {
                    // Its informer reports it, and only a running server can remove it.
                    Err(StorageError::Undecodable { .. }) => return Ok(()),
                    found => found?,
                },
            };
            match self.reconcile(endpoint, entry.map(Object::Stored)).await {
                Err(error) if RACES.contains(&error.reason) && attempts < ATTEMPTS => attempts += 1,
                outcome => return outcome,
            }
        }
    }

    async fn reconcile(&self, endpoint: &Endpoint, object: Option<Object>) -> Result<(), ApiError> {
        let Some(object) = object else { return Box::pin(self.create(endpoint)).await };
        let stored: Stored = object.read()?;
        if stored.metadata.annotations.get(AUTO_UPDATE).is_some_and(|value| value == "false") {
            return Ok(());
        }
        let patch = self.lacking(&stored);
        match &self.content {
            // A binding's role cannot be changed.
            Content::Binding { role, .. } if *role != stored.role_ref => Box::pin(self.replace(endpoint)).await,
            _ if patch.is_null() => Ok(()),
            _ => Box::pin(self.amend(endpoint, &object, &patch)).await,
        }
    }

    async fn create(&self, endpoint: &Endpoint) -> Result<(), ApiError> {
        let mut object = self.lacking(&Stored::default());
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
    fn lacking(&self, stored: &Stored) -> Value {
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
                    // A role that is too large to compare must not stop the start.
                    let absent = match missing_rights(held, rules) {
                        Ok(rights) => rights.into_iter().map(Rule::from).collect(),
                        Err(_) => rules.clone(),
                    };
                    if !absent.is_empty() {
                        patch["rules"] = json!([held, &absent].concat());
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
        patch
    }
}
