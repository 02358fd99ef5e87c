//! Deletes the objects of a deleted definition, and then lets the definition go.

use std::sync::Arc;

use coracle_kinds::custom::CLEANUP_FINALIZER;
use coracle_registry::{ApiError, Call, DeleteOptions, Endpoint, Exemption, Selectors, meta, unless_gone};
use coracle_runtime::informer::Informer;
use coracle_runtime::{Queue, Runtime, conditions};
use coracle_schema::Value;
use coracle_storage::{At, Selection, Start};

use super::Definition;

pub(super) async fn finish(
    runtime: &Runtime,
    definitions: &Endpoint,
    informer: &Informer<Definition>,
    queue: &Arc<Queue<String>>,
    exemption: Exemption,
    name: &str,
) -> Result<(), ApiError> {
    informer.synced().await?;
    if !informer.get(name).is_some_and(|definition| definition.awaits_cleanup) {
        return Ok(());
    }
    let edit = async |subresource: &str, change: &(dyn Fn(&mut Value) + Send + Sync)| {
        let call = Call { subresource: subresource.to_owned(), ..Call::system("", name) };
        let edit = |object: &mut Value| {
            if !meta(object, "deletionTimestamp").is_empty() {
                change(object);
            }
            Ok(())
        };
        unless_gone(definitions.edit(&call, edit).await)
    };

    // A definition that shadows a built-in resource was never served, and those objects are not its own.
    if let Some(objects) = definitions.registry().collection(name).filter(|objects| objects.resource().custom.is_some())
    {
        definitions.registry().settle_creates(name).await;
        // A webhook often goes before the definitions that it guards, and must not keep them alive.
        let (objects, call) = (objects.exempt(exemption), Call::system("", ""));
        let everything = objects.pages("", Selectors::default(), At::Present, None);
        let deleted = objects.delete_collection(&call, &DeleteOptions::default(), everything).await;
        let left = objects.stored().list(&Selection::all(), At::Present, Some(1)).await?;
        if !left.entries.is_empty() {
            let (reason, message) = match &deleted {
                Ok(_) => ("InstanceDeletionInProgress", "CustomResource deletion is in progress".to_owned()),
                Err(error) => ("InstanceDeletionFailed", format!("could not issue all deletes: {error}")),
            };
            edit("status", &|object| conditions::set(object, "Terminating", true, reason, &message)).await?;
            let watch = objects.stored().watch(Selection::all(), Start::After(left.revision)).await?;
            queue.add_on_change(runtime, name.to_owned(), vec![watch]);
            return deleted.map(drop);
        }
    }
    edit("status", &|object| {
        conditions::set(object, "Terminating", false, "InstanceDeletionCompleted", "removed all instances")
    })
    .await?;
    let release = |object: &mut Value| {
        object["metadata"]["finalizers"]
            .as_array_mut()
            .into_iter()
            .for_each(|all| all.retain(|other| other != CLEANUP_FINALIZER));
    };
    edit("", &release).await
}
