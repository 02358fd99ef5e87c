//! Keeps a shouting copy of each ConfigMap that has the label `example.com/shout`.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{ObjectMeta, Patch, PatchParams};
use kube::runtime::controller::Action;
use kube::runtime::{Controller, watcher};
use kube::{Api, Client, Resource, ResourceExt};

pub const LABEL: &str = "example.com/shout";

pub async fn run(client: Client) {
    let maps: Api<ConfigMap> = Api::all(client.clone());
    Controller::new(maps.clone(), watcher::Config::default().labels(LABEL))
        .owns(maps, watcher::Config::default())
        .run(reconcile, |_, _, _| Action::requeue(Duration::from_secs(1)), Arc::new(client))
        .for_each(async |outcome| outcome.err().iter().for_each(|error| eprintln!("{error}")))
        .await;
}

async fn reconcile(source: Arc<ConfigMap>, client: Arc<Client>) -> Result<Action, kube::Error> {
    let name = format!("{}-loud", source.name_any());
    let owner_references = Some(source.controller_owner_ref(&()).into_iter().collect());
    let copy = ConfigMap {
        metadata: ObjectMeta { name: Some(name.clone()), owner_references, ..ObjectMeta::default() },
        data: Some(source.data.iter().flatten().map(|(key, value)| (key.clone(), value.to_uppercase())).collect()),
        ..ConfigMap::default()
    };
    let maps: Api<ConfigMap> = Api::namespaced(Client::clone(&client), &source.namespace().unwrap_or_default());
    maps.patch(&name, &PatchParams::apply("shouter").force(), &Patch::Apply(copy)).await?;
    Ok(Action::await_change())
}
