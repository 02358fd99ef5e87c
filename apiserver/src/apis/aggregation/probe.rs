//! Asks a backend whether it answers for its group version, and what it serves there.

use std::time::Duration;

use coracle_discovery::{ApiResource, Transport, discover_version};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, sleep};

use super::Backend;
use crate::net::outbound::OutboundError;

/// How long probes must go on failing before that counts.
const GRACE: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_secs(1);
/// After a failure. They may reach different replicas, and one that answers is enough.
const AT_ONCE: usize = 4;

/// What a backend that answers serves, or why that cannot be told.
pub(super) type Discovery = Result<Vec<ApiResource>, String>;

/// Orders the outcomes of probes, from no answer to a whole one.
fn rank(outcome: &Result<Discovery, String>) -> u8 {
    outcome.as_ref().map_or(0, |discovery| if discovery.is_ok() { 2 } else { 1 })
}

/// Gives a worse outcome than the last only if it lasts, since that turns clients away and ends their watches.
pub(super) async fn settled(backend: &Backend) -> Result<Discovery, String> {
    let was_available = backend.condition.borrow().available;
    let last = if was_available { 2 - u8::from(backend.discovery_failure.lock().is_some()) } else { 0 };
    let mut best = probe(backend).await;
    let failing_since = Instant::now();
    while rank(&best) < last && failing_since.elapsed() < GRACE {
        backend.drop_connections();
        sleep(PAUSE).await;
        let mut probes: FuturesUnordered<_> = (0..AT_ONCE).map(|_| probe(backend)).collect();
        while rank(&best) < last
            && let Some(outcome) = probes.next().await
        {
            best = std::cmp::max_by_key(best, outcome, rank);
        }
    }
    best
}

async fn probe(backend: &Backend) -> Result<Discovery, String> {
    let root = backend.root();
    let discovery = async {
        let found = discover_version(backend, &backend.group, &backend.version).await;
        Ok(found.map(|version| version.resources).map_err(|cause| format!("its discovery cannot be read: {cause}")))
    };
    let error = match tokio::try_join!(backend.get(&root, "application/json"), discovery) {
        Ok((_, discovery)) => return Ok(discovery),
        Err(error) => error,
    };
    let target = backend.resolver.resolve(&backend.remote.address).await;
    let url = format!("https://{}{root}", target.unwrap_or_else(|_| backend.remote.address.authority()));
    let why = match error {
        OutboundError::Refused { code, .. } => format!("bad status from {url}: {code}"),
        error => format!("Get {url:?}: {error}"),
    };
    Err(format!("failing or missing response from {url}: {why}"))
}
