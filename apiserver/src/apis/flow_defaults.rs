//! Keeps the default FlowSchemas and priority levels.
//!
//! A missing one is made again. The spec of one is put back unless its annotation says `false`, and an object whose
//! annotation says `true`, and that is no default, is taken for the default of another release and deleted.

use std::sync::Arc;

use coracle_kinds::flow_defaults::{self, MANDATORY};
use coracle_registry::{ApiError, Call, DeleteOptions, Endpoint, Object, Reason, Registry, meta, unless_gone};
use coracle_schema::{Cursor, Value, json};
use coracle_storage::{At, Entry, Selection};
use futures_util::future::{join_all, try_join_all};

pub(crate) const API_VERSION: &str = "flowcontrol.apiserver.k8s.io/v1";
pub(crate) const LEVELS: &str = "prioritylevelconfigurations";
pub(crate) const SCHEMAS: &str = "flowschemas";
const AUTO_UPDATE: &str = "apf.kubernetes.io/autoupdate-spec";
const MANAGER: &str = "api-priority-and-fairness-config-producer-v1";

/// One of the two resources, with its records as they were a moment ago.
struct Keeper {
    endpoint: Endpoint,
    defaults: Vec<(&'static str, Value)>,
    entries: Vec<Arc<Entry>>,
}

/// Creates those that are missing, all at once, so that they share a synced write.
pub(crate) async fn install(registry: &Arc<Registry>) -> Result<(), ApiError> {
    let installs = [LEVELS, SCHEMAS].map(async |plural| match Keeper::read(registry, plural).await {
        Ok(keeper) => keeper.create_missing().await,
        // Its informer reports that, and only a running server can remove a damaged record.
        Err(_) => Ok(()),
    });
    try_join_all(installs).await.map(drop)
}

pub(crate) async fn restore(registry: &Arc<Registry>) -> Result<(), ApiError> {
    let passes = [LEVELS, SCHEMAS].map(async |plural| {
        let keeper = Keeper::read(registry, plural).await?;
        let mut outcome = keeper.create_missing().await;
        for entry in &keeper.entries {
            outcome = outcome.and(keeper.mend(entry).await);
        }
        outcome
    });
    join_all(passes).await.into_iter().collect()
}

fn call(name: &str) -> Call {
    Call { field_manager: MANAGER.to_owned(), ..Call::system("", name) }
}

/// The annotation, in any of Go's spellings of a truth value.
fn auto_update(object: &Value) -> Option<bool> {
    match object["metadata"]["annotations"][AUTO_UPDATE].as_str()? {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

impl Keeper {
    async fn read(registry: &Arc<Registry>, plural: &str) -> Result<Self, ApiError> {
        let endpoint = registry.endpoint(API_VERSION, plural)?;
        let entries = endpoint.stored().list(&Selection::all(), At::Present, None).await?.entries;
        let defaults = if plural == LEVELS { flow_defaults::levels() } else { flow_defaults::schemas() };
        Ok(Keeper { endpoint, defaults, entries })
    }

    async fn create_missing(&self) -> Result<(), ApiError> {
        let mut creates = Vec::new();
        for (name, spec) in &self.defaults {
            if !self.entries.iter().any(|entry| entry.key() == *name) {
                creates.push(self.create(name, spec));
            }
        }
        join_all(creates).await.into_iter().collect()
    }

    async fn create(&self, name: &str, spec: &Value) -> Result<(), ApiError> {
        let mut object = json!({"metadata": {"name": name, "annotations": {AUTO_UPDATE: "true"}}});
        object["spec"] = spec.clone();
        match Box::pin(self.endpoint.create(&call(name), object)).await {
            Err(error) if error.reason != Reason::AlreadyExists => Err(error),
            _ => Ok(()),
        }
    }

    async fn mend(&self, entry: &Arc<Entry>) -> Result<(), ApiError> {
        let (name, resource) = (entry.key(), self.endpoint.collection_name());
        let mut object = self.endpoint.value(&Object::Stored(entry.clone()))?;
        match self.defaults.iter().find(|(default, _)| *default == name) {
            Some((_, spec)) if self.revise(&mut object, spec) => {
                tracing::info!(resource, name, annotation = AUTO_UPDATE, "bringing a default up to date");
                let edit = |live: &mut Value| {
                    self.revise(live, spec);
                    Ok(())
                };
                unless_gone(self.endpoint.edit(&call(name), edit).await)
            }
            None if auto_update(&object) == Some(true) => {
                tracing::warn!(resource, name, annotation = AUTO_UPDATE, "deleting what only claims to be a default");
                let resource_version = Some(meta(&object, "resourceVersion").to_owned());
                let options = DeleteOptions { resource_version, ..DeleteOptions::default() };
                unless_gone(self.endpoint.delete(&call(name), &options).await)
            }
            _ => Ok(()),
        }
    }

    /// Returns whether that changed anything.
    fn revise(&self, object: &mut Value, spec: &Value) -> bool {
        // Without the annotation, a spec that was ever changed is the administrator's.
        let is_ours = MANDATORY.contains(&meta(object, "name"))
            || auto_update(object).unwrap_or(object["metadata"]["generation"].as_i64() == Some(1));
        let stored = Cursor::new(object, &self.endpoint.resource().ty).get("spec");
        // Validation fixes the exempt level but for its shares, which are the administrator's.
        let restores = is_ours && spec["type"] != "Exempt" && !stored.same(&Cursor::new(spec, stored.ty()));
        if restores {
            object["spec"] = spec.clone();
        }
        let annotation = Value::from(is_ours.to_string());
        let old = std::mem::replace(&mut object["metadata"]["annotations"][AUTO_UPDATE], annotation.clone());
        restores || old != annotation
    }
}
