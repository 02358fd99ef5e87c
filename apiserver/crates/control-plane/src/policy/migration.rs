//! Carries a StorageVersionMigration out: every object of a resource is written again, which stores it in the present
//! version and under the present encryption key.

use coracle_cluster::{Client, Document, Identity, Plan, Write, kinds};
use coracle_kinds::Feature;
use coracle_registry::{ApiError, Endpoint, Object, Reason, Selectors, split_key, unless_gone};
use coracle_runtime::clock::{Now, seconds_after};
use coracle_runtime::conditions;
use coracle_schema::{Text, Value};
use coracle_storage::At;
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::Context;

const ACCOUNT: &str = "storage-version-migrator-controller";
const MIGRATING: &str = "StorageMigrating";
/// A resource may be defined just after its migration is.
const PATIENCE_SECONDS: i64 = 60;
const CONCURRENCY: usize = 16;

pub(crate) fn start(context: &Context) {
    if context.cluster.has(Feature::StorageVersionMigrator) {
        let worker = context.worker(Identity {
            field_manager: ACCOUNT,
            ..Identity::controller("storage_version_migrator", ACCOUNT, ACCOUNT)
        });
        let client = worker.client.clone();
        super::on_resource_changes(context, &worker, &kinds::MIGRATIONS);
        worker.on_each(&kinds::MIGRATIONS).start(move |_, key| advance(client.clone(), key));
    }
}

/// The first step records the start, and its write brings the migration back for the second.
async fn advance(client: Client, key: Text) -> Result<Plan, ApiError> {
    let cluster = client.cluster();
    let migration =
        cluster.get(&kinds::MIGRATIONS, &key).await?.filter(|it| !it.holds("Succeeded") && !it.holds("Failed"));
    let Some(migration) = migration else { return Ok(Plan::default()) };
    let name = ["spec.resource.resource", "spec.resource.group"].map(|path| migration.get(path).str()).join(".");
    let is_named = |it: &Endpoint| [it.resource().plural.as_str(), it.resource().group()].join(".") == name;
    let collection = cluster
        .registry()
        .endpoints()
        .find(is_named)
        .and_then(|it| cluster.registry().collection(it.collection_name()));
    let Some(endpoint) = collection else {
        let mut plan = Plan::default();
        if !plan.is_past(seconds_after(migration.created, PATIENCE_SECONDS), cluster.now()) {
            return Ok(plan);
        }
        return Ok(finish(&migration, None, Err("resource does not exist in discovery".to_owned()), cluster.now()));
    };
    let definition = cluster.get(&kinds::DEFINITIONS, &name).await?;
    if migration.get("status.resourceVersion").is_empty() {
        return Ok(begin(&migration, definition.as_ref(), cluster.now()));
    }
    let outcome = match rewrite_all(&client, &endpoint).await {
        Err(error) if [Reason::Invalid, Reason::Forbidden, Reason::BadRequest].contains(&error.reason) => {
            Err(error.message)
        }
        outcome => Ok(outcome?),
    };
    Ok(finish(&migration, definition.as_ref(), outcome, cluster.now()))
}

async fn rewrite_all(client: &Client, endpoint: &Endpoint) -> Result<(), ApiError> {
    let (mut pages, mut keys) = (endpoint.pages("", Selectors::default(), At::Present, None), Vec::new());
    // All keys come first, since the list's revision could be compacted away during the writes.
    while !pages.is_done() {
        keys.extend(pages.next().await?.items.iter().filter_map(|item| match item {
            Object::Stored(entry) => Some(entry.key().to_owned()),
            _ => None,
        }));
    }
    let rewrite = |key: String| async move {
        let ((namespace, name), writing) = (split_key(&key), endpoint.clone());
        let write = client.update_any(endpoint, (namespace, name, ""), |call| {
            Box::pin(async move { writing.edit(call, |_| Ok(())).await.map(Some) })
        });
        unless_gone(write.await)
    };
    stream::iter(keys).map(rewrite).buffer_unordered(CONCURRENCY).try_collect().await
}

fn with(object: &Document, said: impl IntoIterator<Item = Value>, now: Now) -> Value {
    let mut next = object.value.clone();
    for mut condition in said {
        condition["observedGeneration"] = object.generation.into();
        conditions::put_at(&mut next, condition, now.wall);
    }
    next
}

fn begin(migration: &Document, definition: Option<&Document>, now: Now) -> Plan {
    let running =
        conditions::new(MIGRATING, true, "MigrationRunning", &format!("Migration {} is running", migration.name()));
    let mut plan = Plan::of(definition.and_then(|it| Write::status(it, with(it, [running], now))));
    let mut next =
        with(migration, [conditions::new("Running", true, "MigrationRunning", "The migration is running")], now);
    next["status"]["resourceVersion"] = migration.revision.to_string().into();
    plan.write_all(Write::status(migration, next));
    plan
}

fn finish(migration: &Document, definition: Option<&Document>, outcome: Result<(), String>, now: Now) -> Plan {
    let (kind, word) = if outcome.is_ok() { ("Succeeded", "succeeded") } else { ("Failed", "failed") };
    let mut plan = Plan::of(definition.and_then(|definition| {
        let ended =
            conditions::new(MIGRATING, false, &format!("Migration{kind}"), &format!("The migration has {word}"));
        let mut next = with(definition, [ended], now);
        // A definition that has changed meanwhile may have had objects stored in any of its versions.
        if outcome.is_ok()
            && conditions::find(&definition.value, MIGRATING)["observedGeneration"] == definition.generation
        {
            let stored = definition.get("spec.versions").items().filter(|version| version.get("storage").bool());
            next["status"]["storedVersions"] = stored.map(|version| version.get("name").str()).collect();
        }
        Write::status(definition, next)
    }));
    let said = [
        conditions::new("Running", false, "MigrationCompleted", "Migration completed"),
        conditions::new(
            kind,
            true,
            &format!("StorageVersionMigration{kind}"),
            outcome.as_ref().err().map_or("Migration completed", String::as_str),
        ),
    ];
    plan.write_all(Write::status(migration, with(migration, said, now)));
    plan
}
