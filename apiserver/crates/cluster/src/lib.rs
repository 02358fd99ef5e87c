//! The cluster as a reconciler sees it.
//!
//! A [`Shared`] informer keeps a digest of each object of a kind, and tells a [`Worker`] where to look. The worker gathers
//! digests and a few whole [`Document`]s, a function without I/O turns them into a [`Plan`], and the [`Client`] carries
//! that out through the registry.

mod client;
mod digest;
mod document;
mod events;
pub mod kinds;
pub mod node_selector;
mod plan;
mod shared;
pub mod taints;
mod worker;

use std::any::{Any, TypeId};
use std::sync::Arc;

use coracle_kinds::{Feature, Release};
use coracle_registry::{ApiError, Audit, Endpoint, Object, Registry};
use coracle_runtime::Runtime;
use coracle_runtime::clock::Now;
use coracle_storage::{At, Entry, Selection};
use foldhash::HashMap;
use parking_lot::Mutex;

pub use self::client::{Client, Identity};
pub use self::digest::*;
pub use self::document::Document;
pub use self::events::Event;
pub use self::kinds::Kind;
pub use self::plan::{Action, Plan, Step, Write};
pub use self::shared::Shared;
pub use self::worker::{Trigger, Worker};

/// Cheap to clone.
#[derive(Clone)]
pub struct Cluster(Arc<Parts>);

/// By the type of their digest, and the resource.
type Informers = HashMap<(TypeId, &'static str), Box<dyn Any + Send + Sync>>;

struct Parts {
    /// The informers run on this, so that they outlast one leader's term while another still needs them.
    runtime: Runtime,
    registry: Arc<Registry>,
    audit: Option<Arc<dyn Audit>>,
    informers: Mutex<Informers>,
}

impl Cluster {
    pub fn new(runtime: &Runtime, registry: &Arc<Registry>, audit: Option<Arc<dyn Audit>>) -> Self {
        Cluster(Arc::new(Parts {
            runtime: runtime.clone(),
            registry: registry.clone(),
            audit,
            informers: Mutex::default(),
        }))
    }

    pub fn registry(&self) -> &Arc<Registry> {
        &self.0.registry
    }

    pub fn release(&self) -> Release {
        self.0.registry.release()
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.release().has(feature)
    }

    pub fn now(&self) -> Now {
        self.0.runtime.clock.now()
    }

    pub fn endpoint(&self, kind: &Kind) -> Endpoint {
        self.0.registry.endpoint(kind.api_version, kind.plural).expect("a registry has every built-in resource")
    }

    /// The one informer that keeps this digest of this kind. It starts when it is first asked for.
    pub fn informer<T: Digest>(&self, kind: &'static Kind) -> Shared<T> {
        let mut informers = self.0.informers.lock();
        let start = || Box::new(Shared::<T>::start(&self.0.runtime, self.endpoint(kind), kind)) as _;
        let informer = informers.entry((TypeId::of::<T>(), kind.plural)).or_insert_with(start);
        informer.downcast_ref::<Shared<T>>().expect("informers are filed under their type").clone()
    }

    pub fn pods(&self) -> Shared<Pod> {
        self.informer(&kinds::PODS)
    }

    pub fn nodes(&self) -> Shared<Node> {
        self.informer(&kinds::NODES)
    }

    pub fn outlines(&self, kind: &'static Kind) -> Shared<Outline> {
        self.informer(kind)
    }

    /// The present state of an object, by `namespace/name` or `name`.
    pub async fn get(&self, kind: &'static Kind, key: &str) -> Result<Option<Document>, ApiError> {
        let endpoint = self.endpoint(kind);
        endpoint.stored().get(key, None).await?.map(|entry| read(&endpoint, kind, entry)).transpose()
    }

    /// The present state of those of `digests` that still exist.
    pub async fn get_each<T: Digest>(&self, digests: &[Arc<T>]) -> Result<Vec<Document>, ApiError> {
        let mut documents = Vec::with_capacity(digests.len());
        for digest in digests {
            documents.extend(self.get(digest.meta().kind, &digest.meta().key).await?);
        }
        Ok(documents)
    }

    /// For a kind of which there are few. An empty `namespace` stands for all.
    pub async fn list(&self, kind: &'static Kind, namespace: &str) -> Result<Vec<Document>, ApiError> {
        let endpoint = self.endpoint(kind);
        let selection = if namespace.is_empty() { Selection::all() } else { Selection::prefix(key(namespace, "")) };
        let page = endpoint.stored().list(&selection, At::Present, None).await?;
        page.entries.into_iter().map(|entry| read(&endpoint, kind, entry)).collect()
    }
}

fn read(endpoint: &Endpoint, kind: &'static Kind, entry: Arc<Entry>) -> Result<Document, ApiError> {
    Ok(Document::new(kind, endpoint.value(&Object::Stored(entry))?))
}

/// That of an object: `namespace/name`, or `name` if `namespace` is empty.
pub fn key(namespace: &str, name: &str) -> String {
    if namespace.is_empty() { name.to_owned() } else { [namespace, "/", name].concat() }
}
