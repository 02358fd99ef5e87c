//! Makes sure that nobody writes to the cluster in etcd while it is copied. A later write would be lost.

use std::time::Duration;

use coracle_storage::{At, Event, Revision, Selection, Start, Watch};
use jiff::Timestamp;

use super::raw::{self, RawEtcd};
use super::{EVENTS, Meter, Outcome, Progress, refusal};
use crate::persistence::etcd::paths;

/// A running server of either make renews a lease at least this often.
const HEARTBEAT: Duration = Duration::from_secs(12);
const IDENTITY_LEASES: &str = "leases/kube-system/apiserver-";

pub(super) struct WriteDetector {
    watch: Watch,
    pub(super) revision: Revision,
}

impl WriteDetector {
    /// If a server was running a moment ago, this waits to see whether it still is.
    pub(super) async fn begin(etcd: &RawEtcd, progress: Progress<'_>) -> Outcome<Self> {
        let revision = etcd.store.revision().await?;
        let watch = etcd.keys.watch(Selection::all(), Start::After(revision)).await?;
        let mut write_detector = WriteDetector { watch, revision };
        if was_just_alive(etcd).await? {
            Meter::start(progress, "waiting", 0);
            let listen = async {
                loop {
                    if let Err(error) = write_detector.listen(etcd).await {
                        return error;
                    }
                }
            };
            tokio::time::timeout(HEARTBEAT, listen).await.map_or(Ok(()), Err)?;
        }
        Ok(write_detector)
    }

    /// Fails if there has been a write since the beginning.
    pub(super) async fn end(mut self, etcd: &RawEtcd) -> Outcome<()> {
        let last_change = etcd.keys.last_change().await?;
        while last_change > self.revision && self.watch.progress() < Some(last_change) {
            self.listen(etcd).await?;
        }
        Ok(())
    }

    async fn listen(&mut self, etcd: &RawEtcd) -> Outcome<()> {
        let expires = |path: &str| raw::is_passing(path) || raw::top_directory(path) == EVENTS;
        for event in self.watch.next().await? {
            let entry = match event {
                Event::Deleted { entry, .. } if !expires(entry.key()) => entry,
                Event::Added(entry) | Event::Modified(entry) => entry,
                _ => continue,
            };
            return Err(refusal(format_args!(
                "the cluster is running: {:?} has just been written; stop every API server, and run this again",
                format!("{}{}", etcd.root, entry.key())
            )));
        }
        Ok(())
    }
}

async fn was_just_alive(etcd: &RawEtcd) -> Outcome<bool> {
    let under = async |prefix: &str| etcd.keys.list(&Selection::prefix(prefix), At::Present, Some(64)).await;
    for directory in [paths::MASTER_LEASES, paths::OWN] {
        let entries = under(&paths::directory(directory)).await?.entries;
        if entries.iter().any(|entry| entry.key() != super::raw::version_path()) {
            return Ok(true);
        }
    }
    let renewed = |entry: &std::sync::Arc<coracle_storage::Entry>| {
        etcd.object(entry)?["spec"]["renewTime"].as_str()?.parse::<Timestamp>().ok()
    };
    Ok(under(IDENTITY_LEASES).await?.entries.iter().filter_map(renewed).any(|time| time > Timestamp::now() - HEARTBEAT))
}
