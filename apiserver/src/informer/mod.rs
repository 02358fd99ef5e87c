//! A live, digested copy of one resource, for the server's own controllers and lookups.
//!
//! An informer reports its last success, its last error and its run of failures, so that a quiet one and a deaf one
//! never look alike.

mod courier;
mod feed;
mod monitor;
mod options;
#[cfg(test)]
pub(crate) mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_storage::{Collection, Entry, Revision};
use parking_lot::{RwLock, RwLockReadGuard};
use tokio::sync::watch;
use tokio_util::sync::DropGuard;

pub(crate) use monitor::Monitor;
pub use options::{InformerError, InformerErrorCallback, InformerOptions};

use crate::health::Severity;
use crate::host::Host;
use crate::registry::{Endpoint, Object};
use crate::status::{ApiError, Reason};

/// Digests by the key of their object: `namespace/name`, or `name`.
pub(crate) type Items<T> = BTreeMap<String, Arc<T>>;

type Digest<T> = Box<dyn Fn(&Endpoint, &Arc<Entry>) -> Result<Option<T>, ApiError> + Send + Sync>;
type Handler<T> = Box<dyn Fn(&str, Option<&Arc<T>>, Option<&Arc<T>>) + Send + Sync>;

/// Describes an informer to start.
pub(crate) struct Subscription<T> {
    owner: &'static str,
    endpoint: Endpoint,
    severity: Severity,
    digest: Digest<T>,
    handler: Option<Handler<T>>,
    lifecycle_only: bool,
}

/// Clones share one copy. It stops being kept up when the last is dropped.
pub(crate) struct Informer<T> {
    shared: Arc<Shared<T>>,
    collection: Collection,
    _running: Arc<DropGuard>,
}

struct Shared<T> {
    items: RwLock<Items<T>>,
    progress: watch::Sender<Progress>,
    lifecycle_only: bool,
}

#[derive(Clone)]
enum Progress {
    Listing,
    /// The items and the handler have seen every change up to here.
    Reached(Revision),
    Failed(String),
}

impl<T: Send + Sync + 'static> Subscription<T> {
    /// `owner` names who needs it, such as `garbage-collector`. `digest` keeps what the owner needs of an object,
    /// or nothing: memory goes to digests, not to objects.
    pub(crate) fn new(
        owner: &'static str,
        endpoint: Endpoint,
        digest: impl Fn(coracle_schema::Value) -> Option<T> + Send + Sync + 'static,
    ) -> Self {
        Self::unparsed(owner, endpoint, move |endpoint, entry| {
            Ok(digest(endpoint.value(&Object::Stored(entry.clone()))?))
        })
    }

    /// For a digest that needs less than the whole parsed object.
    pub(crate) fn unparsed(
        owner: &'static str,
        endpoint: Endpoint,
        digest: impl Fn(&Endpoint, &Arc<Entry>) -> Result<Option<T>, ApiError> + Send + Sync + 'static,
    ) -> Self {
        Subscription {
            owner,
            endpoint,
            severity: Severity::Degraded,
            digest: Box::new(digest),
            handler: None,
            lifecycle_only: false,
        }
    }

    /// Requests depend on this informer, so its failure fails `/readyz`.
    pub(crate) fn essential(self) -> Self {
        Subscription { severity: Severity::Unready, ..self }
    }

    /// The digest reads only the uid, the owners, the finalizers and the deletion mark, so other updates need not wake it.
    pub(crate) fn lifecycle_only(self) -> Self {
        Subscription { lifecycle_only: true, ..self }
    }

    /// Calls `handler` with the key, the old digest and the new one after each change, the first listing included.
    /// It runs before [`Informer::synced`] lets anyone see past the change, so it may keep an index. It must be quick.
    pub(crate) fn on_change(
        self,
        handler: impl Fn(&str, Option<&Arc<T>>, Option<&Arc<T>>) + Send + Sync + 'static,
    ) -> Self {
        Subscription { handler: Some(Box::new(handler)), ..self }
    }

    pub(crate) fn start(self, host: &Host) -> Informer<T> {
        let shared = Arc::new(Shared {
            items: RwLock::default(),
            progress: watch::Sender::new(Progress::Listing),
            lifecycle_only: self.lifecycle_only,
        });
        let (collection, running) = (self.endpoint.collection().clone(), host.stopping.child_token());
        let name = format!("{}/{}", self.owner, self.endpoint.subject("").qualified());
        let reporter = host.informers.register(name, self.severity, &host.health);
        let feed = Box::pin(feed::Feed::new(self, shared.clone(), reporter).run());
        host.spawn(running.clone().run_until_cancelled_owned(feed));
        Informer { shared, collection, _running: Arc::new(running.drop_guard()) }
    }
}

impl<T> Clone for Informer<T> {
    fn clone(&self) -> Self {
        Informer { shared: self.shared.clone(), collection: self.collection.clone(), _running: self._running.clone() }
    }
}

impl<T> Informer<T> {
    /// Waits until the copy has every write that was acknowledged before this call. A deaf informer is an error,
    /// never a stale answer.
    pub(crate) async fn synced(&self) -> Result<(), ApiError> {
        let needed = match self.shared.lifecycle_only {
            true => self.collection.last_major_change().await?,
            false => self.collection.last_change().await?,
        };
        let mut progress = self.shared.progress.subscribe();
        let settled = progress.wait_for(|progress| match progress {
            Progress::Listing => false,
            Progress::Reached(revision) => *revision >= needed,
            Progress::Failed(_) => true,
        });
        match &*settled.await.map_err(ApiError::internal)? {
            Progress::Failed(why) => Err(ApiError::new(Reason::ServiceUnavailable, why).with_retry_after(1)),
            _ => Ok(()),
        }
    }

    /// The copy as it is. Do not hold it across an `await`.
    pub(crate) fn items(&self) -> RwLockReadGuard<'_, Items<T>> {
        self.shared.items.read()
    }

    pub(crate) fn get(&self, key: &str) -> Option<Arc<T>> {
        self.items().get(key).cloned()
    }
}
