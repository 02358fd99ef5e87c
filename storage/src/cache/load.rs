//! Fills the cache with one collection's objects, while the backend serves its readers.

use std::sync::Arc;
use std::time::Duration;

use super::Cache;
use super::cached_collection::Contents;
use super::objects::Objects;
use crate::backend::{Backend, Limit};
use crate::describe::Describer;
use crate::key_range::KeyRange;
use crate::{Error, Result, Revision};

const STRIDE: Limit = Limit { items: 256, bytes: 256 << 10 };
const PAUSE: Duration = Duration::from_millis(10);

/// Loads each collection without waiting for its first read.
pub(crate) async fn load_all(backend: Arc<dyn Backend>, cache: Arc<Cache>) {
    loop {
        cache.unread.notified().await;
        let unread: Vec<_> = (cache.state.read().collections.iter())
            .filter(|(_, cached_collection)| matches!(cached_collection.contents, Contents::Unread))
            .map(|(name, cached_collection)| (name.clone(), cached_collection.describer.clone()))
            .collect();
        for (name, describer) in unread {
            if cache.begin_load(&name) {
                load(backend.clone(), cache.clone(), name, describer).await;
            }
        }
    }
}

pub(crate) async fn load(backend: Arc<dyn Backend>, cache: Arc<Cache>, name: Arc<str>, describer: Arc<Describer>) {
    // What a load has read is outside the budget until it is installed, so only one runs at a time.
    let _turn = cache.loading.lock().await;
    loop {
        let revision = cache.revision();
        let objects = match read(&*backend, &name, &describer, revision, cache.object_limit).await {
            Ok(objects) => objects,
            Err(Error::Expired { .. } | Error::Unavailable(_)) => {
                // A backend that is away has waited before it said so, but perhaps not for long.
                tokio::time::sleep(PAUSE).await;
                continue;
            }
            Err(Error::Closed) => return,
            Err(error) => {
                tracing::warn!(%error, collection = &*name, "cannot fill the watch cache");
                None
            }
        };
        return cache.finish_load(&name, objects, revision);
    }
}

/// `None` if even the outlines of the objects take more than `room`.
async fn read(
    backend: &dyn Backend,
    name: &Arc<str>,
    describer: &Describer,
    revision: Revision,
    room: usize,
) -> Result<Option<Objects>> {
    let mut objects = Objects::new(&*describer.describe);
    let mut rest = KeyRange::with_prefix(String::new());
    loop {
        let chunk = backend.range(name, &rest, revision, STRIDE).await?;
        if let Some(last) = chunk.items.last() {
            rest.skip_past(&last.key);
        }
        chunk.items.into_iter().for_each(|record| objects.insert(describer.lasting_item(record, None)));
        while objects.bytes() > room {
            if !objects.shed() {
                tracing::debug!(collection = &**name, "too large for the watch cache");
                return Ok(None);
            }
        }
        if !chunk.more {
            return Ok(Some(objects));
        }
    }
}
