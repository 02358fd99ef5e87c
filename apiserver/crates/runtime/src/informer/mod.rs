//! A live, digested copy of one resource, for the server's own controllers and lookups.
//!
//! An informer reports its last success, its last error and its run of failures, so that a quiet one and a failing one
//! never look alike.

mod callback_queue;
mod feed;
#[cfg(test)]
mod fixtures;
mod monitor;
mod options;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_registry::{ApiError, Endpoint, Object, Reason, Stored};
use coracle_storage::{Entry, Revision};
use parking_lot::{RwLock, RwLockReadGuard};
use tokio::sync::watch;
use tokio_util::sync::DropGuard;

pub(crate) use monitor::Monitor;
pub use options::{InformerError, InformerErrorCallback, InformerOptions};

use crate::Runtime;
use crate::health::Severity;

/// Digests by the key of their object: `namespace/name`, or `name`.
pub type Items<T> = BTreeMap<String, Arc<T>>;

type Digest<T> = Box<dyn Fn(&Endpoint, &Arc<Entry>) -> Result<Option<T>, ApiError> + Send + Sync>;
type Handler<T> = Box<dyn Fn(&str, Option<&Arc<T>>, Option<&Arc<T>>) + Send + Sync>;

/// Describes an informer to start.
pub struct Subscription<T> {
    owner: &'static str,
    endpoint: Endpoint,
    severity: Severity,
    digest: Digest<T>,
    handler: Option<Handler<T>>,
    lifecycle_only: bool,
}

/// Clones share one copy. It stops being kept up when the last is dropped.
pub struct Informer<T> {
    shared: Arc<Shared<T>>,
    stored: Stored,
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
    pub fn new(
        owner: &'static str,
        endpoint: Endpoint,
        digest: impl Fn(coracle_schema::Value) -> Option<T> + Send + Sync + 'static,
    ) -> Self {
        Self::unparsed(owner, endpoint, move |endpoint, entry| {
            Ok(digest(endpoint.value(&Object::Stored(entry.clone()))?))
        })
    }

    /// For a digest that needs less than the whole parsed object.
    pub fn unparsed(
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
    pub fn essential(self) -> Self {
        Subscription { severity: Severity::Unready, ..self }
    }

    /// The digest reads only the uid, the owners, the finalizers and the deletion mark, so other updates need not wake it.
    pub fn lifecycle_only(self) -> Self {
        Subscription { lifecycle_only: true, ..self }
    }

    /// Calls `handler` with the key, the old digest and the new one after each change, the first listing included.
    /// It runs before [`Informer::synced`] lets anyone see past the change, so it may keep an index. It must be quick.
    pub fn on_change(self, handler: impl Fn(&str, Option<&Arc<T>>, Option<&Arc<T>>) + Send + Sync + 'static) -> Self {
        Subscription { handler: Some(Box::new(handler)), ..self }
    }

    pub fn start(self, runtime: &Runtime) -> Informer<T> {
        let shared = Arc::new(Shared {
            items: RwLock::default(),
            progress: watch::Sender::new(Progress::Listing),
            lifecycle_only: self.lifecycle_only,
        });
        let (stored, running) = (self.endpoint.stored().clone(), runtime.stopping.child_token());
        let name = format!("{}/{}", self.owner, self.endpoint.subject("").qualified());
        let reporter = runtime.informers.register(name, self.severity, &runtime.health);
        let feed = Box::pin(feed::Feed::new(self, shared.clone(), reporter).run());
        runtime.spawn(running.clone().run_until_cancelled_owned(feed));
        Informer { shared, stored, _running: Arc::new(running.drop_guard()) }
    }
}

impl<T> Clone for Informer<T> {
    fn clone(&self) -> Self {
        Informer { shared: self.shared.clone(), stored: self.stored.clone(), _running: self._running.clone() }
    }
}

impl<T> Informer<T> {
    /// Waits until the copy has every write that was acknowledged before this call. A failing informer is an error,
    /// never a stale answer.
    pub async fn synced(&self) -> Result<(), ApiError> {
        let needed = match self.shared.lifecycle_only {
            true => self.stored.last_major_change().await?,
            false => self.stored.last_change().await?,
        };
        if matches!(*self.shared.progress.borrow(), Progress::Reached(revision) if revision >= needed) {
            return Ok(());
        }
        Box::pin(self.reach(needed)).await
    }

    async fn reach(&self, needed: Revision) -> Result<(), ApiError> {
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
    pub fn items(&self) -> RwLockReadGuard<'_, Items<T>> {
        self.shared.items.read()
    }

    pub fn get(&self, key: &str) -> Option<Arc<T>> {
        self.items().get(key).cloned()
    }
}
