//! Keeps the floor between one and two intervals behind the present.

use std::sync::Arc;
use std::time::Duration;

use crate::backend::Backend;
use crate::cache::Cache;

/// Notes the present, waits for an interval and compacts up to the note. Once the floor is at the present, it sleeps
/// until the next write.
pub(crate) async fn run(backend: Arc<dyn Backend>, cache: Arc<Cache>, interval: Duration) {
    loop {
        let noted = cache.revision();
        tokio::time::sleep(interval).await;
        match backend.compact(noted).await {
            Ok(()) => cache.reach(noted.next()).await,
            Err(error) => tracing::warn!(%error, revision = noted.get(), "compaction failed and will be retried"),
        }
    }
}
