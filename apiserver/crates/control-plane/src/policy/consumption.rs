//! What the objects of each collection count as in a quota. A collection is watched once a quota names it.

use std::collections::VecDeque;
use std::sync::Arc;

use coracle_cluster::{Cluster, kinds};
use coracle_kinds::amounts::Amounts;
use coracle_kinds::quota::scopes::Traits;
use coracle_kinds::quota::{pod_usage, usage};
use coracle_registry::{ApiError, Endpoint, Object, meta, split_key};
use coracle_runtime::Runtime;
use coracle_runtime::informer::{Informer, Subscription};
use coracle_schema::{Cursor, Value};
use coracle_storage::Entry;
use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::Mutex;

/// How many recent amounts an object's may be shared with. Siblings come together.
const RECENT: usize = 8;

#[derive(PartialEq)]
pub(super) struct Consumer {
    pub(super) amounts: Arc<Amounts>,
    pub(super) traits: Traits,
    /// When a pod that is stuck in its deletion stops counting for more than its number.
    pub(super) overdue_at: Option<Timestamp>,
    /// The pod that has asked for a claim's devices as an extended resource, and is charged for them.
    pub(super) made_for: Option<String>,
}

/// Told the namespace, and whether the change is only that there is a new object.
type Listener = Arc<dyn Fn(&str, bool) + Send + Sync>;

pub(super) struct Consumers {
    runtime: Runtime,
    listener: Listener,
    informers: Mutex<HashMap<String, Informer<Consumer>>>,
}

fn made_for(claim: &Value) -> Option<String> {
    let pod = claim["metadata"]["ownerReferences"]
        .items()
        .iter()
        .find(|it| it["controller"] == true && it["kind"] == "Pod")?;
    let is_marked = claim["metadata"]["annotations"]["resource.kubernetes.io/extended-resource-claim"] == "true";
    Some(coracle_cluster::key(meta(claim, "namespace"), pod["name"].as_str()?)).filter(|_| is_marked)
}

fn read(endpoint: &Endpoint, entry: &Arc<Entry>, recent: &mut VecDeque<Arc<Amounts>>) -> Result<Consumer, ApiError> {
    let collection = endpoint.collection_name();
    let value = if usage::depends_on_content(collection) {
        endpoint.value(&Object::Stored(entry.clone()))?
    } else {
        Value::Null
    };
    let object = Cursor::untyped(&value);
    let amounts = usage::of(collection, &object, Timestamp::MIN);
    let amounts = recent.iter().find(|known| ***known == amounts).cloned().unwrap_or_else(|| {
        recent.truncate(RECENT - 1);
        recent.push_front(Arc::new(amounts));
        recent[0].clone()
    });
    let overdue_at = pod_usage::overdue_at(&object).filter(|_| collection == kinds::PODS.plural);
    Ok(Consumer { amounts, traits: Traits::of(collection, &object), overdue_at, made_for: made_for(&value) })
}

impl Consumers {
    pub(super) fn new(runtime: &Runtime, listener: impl Fn(&str, bool) + Send + Sync + 'static) -> Self {
        Consumers { runtime: runtime.clone(), listener: Arc::new(listener), informers: Mutex::default() }
    }

    fn watch(&self, endpoint: Endpoint) -> Informer<Consumer> {
        let (listener, recent) = (self.listener.clone(), Mutex::default());
        Subscription::unparsed("resource-quota", endpoint, move |endpoint, entry| {
            read(endpoint, entry, &mut recent.lock()).map(Some)
        })
        .on_change(move |key, old, new| {
            if old != new {
                listener(split_key(key).0, old.is_none());
            }
        })
        .start(&self.runtime)
    }

    /// With their keys. `None` if no such objects can be in a namespace.
    pub(super) async fn of(
        &self,
        cluster: &Cluster,
        collection: &str,
        namespace: &str,
    ) -> Result<Option<Vec<(String, Arc<Consumer>)>>, ApiError> {
        let registry = cluster.registry();
        self.informers.lock().retain(|watched, _| registry.collection(watched).is_some());
        let Some(endpoint) = registry.collection(collection).filter(|it| it.resource().namespaced) else {
            return Ok(None);
        };
        let informer =
            self.informers.lock().entry(collection.to_owned()).or_insert_with(|| self.watch(endpoint)).clone();
        informer.synced().await?;
        let (items, prefix) = (informer.items(), coracle_cluster::key(namespace, ""));
        let inside = items.range(prefix.clone()..).take_while(|(key, _)| key.starts_with(&prefix));
        Ok(Some(inside.map(|(key, consumer)| (key.clone(), consumer.clone())).collect()))
    }
}
