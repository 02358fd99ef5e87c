//! Keeps an APIService for each group version that the server answers for itself.
//!
//! A label marks those that are the server's to change: `onstart` ones are put right once after each start, and
//! `true` ones, for custom resources, all the time.

use std::collections::BTreeSet;
use std::sync::Arc;

use coracle_registry::{ApiError, Call, DeleteOptions, Endpoint, Registry, meta, unless_gone};
use coracle_runtime::{Queue, Runtime};
use coracle_schema::{Value, json};
use futures_util::future::join_all;
use parking_lot::Mutex;

use super::api_service::{ApiService, Condition};
use super::ranking::{self, OWN_GROUP};

const LABEL: &str = "kube-aggregator.kubernetes.io/automanaged";
const ON_START: &str = "onstart";

struct Registrar {
    endpoint: Endpoint,
    /// The built-in group versions that have not been put right since the start.
    unsettled: Mutex<BTreeSet<String>>,
}

/// `queue` is told of each change to an APIService.
pub(super) async fn start(runtime: &Runtime, endpoint: Endpoint, queue: Arc<Queue<String>>, first_start: bool) {
    let (registry, mut changes) = (endpoint.registry().clone(), endpoint.registry().resource_changes());
    let built_in = served(&registry, false);
    let registrar = Arc::new(Registrar { endpoint, unsettled: Mutex::new(built_in.clone()) });
    // What fails here is tried again, and reported, by the queue.
    if first_start {
        join_all(built_in.iter().map(|name| registrar.reconcile(name))).await;
    }
    built_in.into_iter().for_each(|name| queue.add(name));
    queue.start(runtime, "apiservice-registration", move |name| {
        let registrar = registrar.clone();
        async move { registrar.reconcile(&name).await }
    });
    runtime.spawn(async move {
        let mut known = BTreeSet::new();
        loop {
            let now = served(&registry, true);
            now.symmetric_difference(&known).for_each(|name| queue.add(name.clone()));
            known = now;
            while let Some(change) = changes.next().await {
                for api_version in &change.api_versions {
                    let (name, is_served) = (name_of(api_version), registry.endpoint_in(api_version, None).is_some());
                    let is_news = if is_served { known.insert(name.clone()) } else { known.remove(&name) };
                    if is_news {
                        queue.add(name);
                    }
                }
            }
        }
    });
}

fn name_of(api_version: &str) -> String {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    format!("{version}.{group}")
}

/// The names of the APIServices of the custom resources, or of the built-in ones.
fn served(registry: &Arc<Registry>, custom: bool) -> BTreeSet<String> {
    let endpoints = registry.endpoints().filter(|endpoint| endpoint.custom().is_some() == custom);
    endpoints.map(|endpoint| name_of(&endpoint.resource().api_version)).collect()
}

impl Registrar {
    /// The APIService of this name that the served resources call for.
    fn wanted(&self, name: &str) -> Option<Value> {
        let (version, group) = name.split_once('.').filter(|(_, group)| *group != OWN_GROUP)?;
        let api_version = if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") };
        let served = self.endpoint.registry().endpoint_in(&api_version, None)?;
        let (label, priority) = match served.custom() {
            Some(_) => ("true", ranking::CUSTOM),
            None => (ON_START, ranking::built_in(group, version).unwrap_or(ranking::CUSTOM)),
        };
        let mut spec =
            json!({"version": version, "groupPriorityMinimum": priority.group, "versionPriority": priority.version});
        if !group.is_empty() {
            spec["group"] = group.into();
        }
        Some(json!({"metadata": {"name": name, "labels": {LABEL: label}}, "spec": spec}))
    }

    async fn reconcile(&self, name: &str) -> Result<(), ApiError> {
        let label = |object: &Value| object["metadata"]["labels"][LABEL].as_str().unwrap_or_default().to_owned();
        let is_ours = |object: &Value| match &*label(object) {
            ON_START => self.unsettled.lock().contains(name),
            other => other == "true",
        };
        let call = Call::system("", name);
        match (self.wanted(name), self.endpoint.find("", name).await?) {
            (Some(wanted), None) if is_ours(&wanted) => drop(self.endpoint.create(&call, wanted).await?),
            (Some(wanted), Some(stored)) if is_ours(&stored) && stored["spec"] != wanted["spec"] => {
                let edit = |object: &mut Value| {
                    if is_ours(object) {
                        object["spec"] = wanted["spec"].clone();
                    }
                    Ok(())
                };
                unless_gone(self.endpoint.edit(&call, edit).await)?;
            }
            (None, Some(stored)) if is_ours(&stored) => {
                let resource_version = Some(meta(&stored, "resourceVersion").to_owned());
                let options = DeleteOptions { resource_version, ..DeleteOptions::default() };
                unless_gone(self.endpoint.delete(&call, &options).await)?;
            }
            (_, Some(stored)) if ApiService::read(&stored).remote.is_none() => {
                let local = Condition::new(true, "Local", "Local APIServices are always available");
                local.write(&self.endpoint, name, None).await?;
            }
            _ => {}
        }
        self.unsettled.lock().remove(name);
        Ok(())
    }
}
