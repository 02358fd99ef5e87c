//! Follows the FlowSchemas and priority levels: puts them in force, says which schemas dangle, and keeps the defaults.

use std::sync::Arc;
use std::time::Duration;

use coracle_registry::{ApiError, Call, Change, Object, Registry, unless_gone};
use coracle_runtime::informer::{Informer, Subscription};
use coracle_runtime::{Queue, Runtime, conditions};
use coracle_schema::{json, time};
use futures_util::future::join_all;
use serde::de::DeserializeOwned;

use super::Fairness;
use super::schema::Schema;
use super::shares::Configuration;
use crate::apis::flow_defaults::{self, API_VERSION, LEVELS, SCHEMAS};

const OWNER: &str = "priority-and-fairness";
const MANAGER: &str = "api-priority-and-fairness-config-consumer-v1";
/// Keeps the start free of this work, and slows a contest with another writer.
const BEFORE_RESTORING: Duration = Duration::from_secs(1);

/// Each runs by itself, so a write that waits for a webhook keeps no change from taking effect.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Task {
    Enforce,
    Conditions,
    Defaults,
}

pub(super) struct Objects {
    registry: Arc<Registry>,
    queue: Arc<Queue<Task>>,
    pub(super) schemas: Informer<Schema>,
    pub(super) levels: Informer<Configuration>,
}

fn follow<T: DeserializeOwned + Send + Sync + 'static>(
    runtime: &Runtime,
    registry: &Arc<Registry>,
    plural: &str,
    queue: &Arc<Queue<Task>>,
) -> Result<Informer<T>, ApiError> {
    let (endpoint, queue) = (registry.endpoint(API_VERSION, plural)?, queue.clone());
    let subscription =
        Subscription::unparsed(OWNER, endpoint, |_, entry| Object::Stored(entry.clone()).read().map(Some));
    let tell = move |_: &str, _: Option<&Arc<T>>, _: Option<&Arc<T>>| {
        queue.add(Task::Enforce);
        queue.add_after(Task::Defaults, BEFORE_RESTORING);
    };
    Ok(subscription.on_change(tell).start(runtime))
}

impl Objects {
    pub(super) fn follow(runtime: &Runtime, registry: &Arc<Registry>) -> Result<Self, ApiError> {
        let queue = Queue::new();
        let (schemas, levels) =
            (follow(runtime, registry, SCHEMAS, &queue)?, follow(runtime, registry, LEVELS, &queue)?);
        Ok(Objects { registry: registry.clone(), queue, schemas, levels })
    }

    pub(super) fn serve(&self, runtime: &Runtime, fairness: Arc<Fairness>) {
        self.queue.add(Task::Enforce);
        self.queue.start(runtime, OWNER, move |task| {
            let fairness = fairness.clone();
            async move {
                let objects = &fairness.objects;
                match task {
                    Task::Enforce if fairness.is_enabled => {
                        fairness.enforce().await;
                        objects.queue.add(Task::Conditions);
                        Ok(())
                    }
                    Task::Enforce => Ok(()),
                    Task::Conditions => objects.write_conditions().await,
                    Task::Defaults => flow_defaults::restore(&objects.registry).await,
                }
            }
        });
    }

    pub(super) async fn synced(&self) -> Result<(), ApiError> {
        let (schemas, levels) = tokio::join!(self.schemas.synced(), self.levels.synced());
        schemas.and(levels)
    }

    async fn write_conditions(&self) -> Result<(), ApiError> {
        self.synced().await?;
        let schemas: Vec<_> = self.schemas.items().values().cloned().collect();
        join_all(schemas.into_iter().map(|schema| self.write_condition(schema))).await.into_iter().collect()
    }

    async fn write_condition(&self, schema: Arc<Schema>) -> Result<(), ApiError> {
        let (name, level) = (&schema.metadata.name, schema.level());
        let dangles = self.levels.get(level).is_none();
        let (status, reason, ending) = match dangles {
            true => ("True", "NotFound", "but there is no such object"),
            false => ("False", "Found", "and it exists"),
        };
        // Word for word, since a kube-apiserver on the same etcd would put its own back.
        let message =
            format!("This FlowSchema references the PriorityLevelConfiguration object named {level:?} {ending}");
        let known = schema.dangling().filter(|known| known.status == status);
        if known.is_some_and(|known| known.reason == reason && known.message == message) {
            return Ok(());
        }
        let mut condition = conditions::new("Dangling", dangles, reason, &message);
        let since = known.and_then(|known| known.since.clone());
        condition["lastTransitionTime"] = since.map_or_else(|| time::format(jiff::Timestamp::now()).into(), Into::into);
        let status = json!({"conditions": [condition]});
        let config =
            json!({"apiVersion": API_VERSION, "kind": "FlowSchema", "metadata": {"name": name}, "status": status});
        let call =
            Call { subresource: "status".to_owned(), field_manager: MANAGER.to_owned(), ..Call::system("", name) };
        let (endpoint, change) = (
            self.registry.endpoint(API_VERSION, SCHEMAS)?,
            Change::Apply { config, force: true, repeated: Vec::new() },
        );
        unless_gone(Box::pin(endpoint.update(&call, &change)).await)
    }
}
