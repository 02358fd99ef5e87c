//! The controllers that report on quotas and admission policies, and rewrite stored objects.

mod consumption;
pub(crate) mod migration;
pub(crate) mod quota;
pub(crate) mod type_checking;

use coracle_cluster::{Kind, Worker};

use crate::Context;

/// Looks at every object of a kind whenever a resource begins or ceases to be served, or changes its schema.
fn on_resource_changes(context: &Context, worker: &Worker, kind: &'static Kind) {
    let (mut changes, trigger) = (context.cluster.registry().resource_changes(), worker.trigger.clone());
    let objects = context.cluster.outlines(kind);
    context.runtime.spawn(async move {
        loop {
            changes.next().await;
            objects.all().iter().for_each(|object| trigger.soon(&object.key));
        }
    });
}
