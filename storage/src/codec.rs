//! Values may take another form on disk than in memory, such as an encrypted one.

use std::fmt::Debug;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;

use crate::backend::Limit;
use crate::key_range::KeyRange;
use crate::{Result, Store};

/// It runs on any thread, the writer's included, so it must be quick and must not call into the store.
pub trait Codec: Debug + Send + Sync {
    /// Whether writes to a collection go through [`Self::encode`].
    fn covers(&self, collection: &str) -> bool;

    fn encode(
        &self,
        collection: &str,
        key: &str,
        value: &Bytes,
    ) -> Result<Bytes, Box<dyn std::error::Error + Send + Sync>>;

    /// What has to happen before these bytes can be decoded, such as fetching a key. If it fails, so does the read.
    fn prepare(&self, _stored: &[u8]) -> Option<BoxFuture<'_, Result<(), String>>> {
        None
    }

    /// `None` hands the stored bytes on as they are. If they are damaged, [`Describe`](crate::Describe) refuses them.
    fn decode(&self, collection: &str, key: &str, stored: &[u8]) -> Option<Bytes>;

    /// Whether stored bytes have the form that a write would give them. If not, an update that changes nothing is
    /// still written.
    fn is_current(&self, collection: &str, stored: &[u8]) -> bool;
}

impl Store {
    /// The names of the collections that hold anything, whether or not they have been asked for.
    pub fn stored_collections(&self) -> Vec<String> {
        self.core.backend.usage().objects.keys().map(|name| name.to_string()).collect()
    }

    /// Shows `visit` each key of a collection, with the bytes that the backend has for it. This is no snapshot.
    pub async fn scan_stored(&self, collection: &str, visit: &mut (dyn FnMut(&str, &[u8]) + Send)) -> Result<()> {
        let (collection, mut rest) = (Arc::from(collection), KeyRange::with_prefix(String::new()));
        loop {
            let chunk = self.core.backend.stored(&collection, &rest, Limit::items(256)).await?;
            chunk.items.iter().for_each(|record| visit(&record.key, &record.value));
            match chunk.items.last() {
                Some(last) if chunk.more => rest.skip_past(&last.key),
                _ => return Ok(()),
            }
        }
    }
}
