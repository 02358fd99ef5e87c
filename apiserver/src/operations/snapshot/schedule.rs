//! Takes a snapshot at each interval in which something changed, and keeps the last few.
//!
//! Files are named `snapshot-NUMBER-rREVISION.tar.gz`. The number orders them, since a box's clock may be wrong.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use coracle_runtime::Runtime;
use coracle_runtime::health::Severity;
use coracle_storage::{LocalStore, Store};
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use tokio_util::sync::CancellationToken;

use super::SnapshotError;
use super::archive::Packer;
use super::error::cannot;
use super::partial_file::PartialFile;
use crate::base::{StartError, data_dir};

/// The wait after a start or a failure, if the interval is not shorter.
const SOON: Duration = Duration::from_secs(60);

/// When a server takes snapshots by itself, and where it keeps them.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SnapshotSchedule {
    /// Zero takes none.
    pub interval: Duration,
    /// By default `snapshots` in the data directory.
    pub dir: Option<PathBuf>,
    /// How many are kept. At least 1.
    pub retention: usize,
}

impl Default for SnapshotSchedule {
    fn default() -> Self {
        Self { interval: Duration::ZERO, dir: None, retention: 5 }
    }
}

pub(super) fn start(
    schedule: &SnapshotSchedule,
    runtime: &Runtime,
    store: &Store,
    data_dir: &Path,
) -> Result<(), StartError> {
    let SnapshotSchedule { interval, dir, retention } = schedule.clone();
    let bad = |flag, problem: &str| Err(StartError::Flag { flag, problem: problem.to_owned() });
    let store = match store.local() {
        _ if retention == 0 => return bad("snapshot-retention", "it must be at least 1"),
        _ if interval.is_zero() && dir.is_some() => return bad("snapshot-dir", "it needs --snapshot-interval"),
        _ if interval.is_zero() => return Ok(()),
        None => return bad("snapshot-interval", "with --etcd-servers there is no local store; take snapshots of etcd"),
        Some(store) => store,
    };
    let dir = std::path::absolute(dir.unwrap_or_else(|| data_dir.join("snapshots")));
    let (dir, stopping) = (dir.map_err(data_dir::failed(data_dir))?, runtime.stopping.clone());
    let directory = Arc::new(SnapshotDirectory { dir, retention, store, data_dir: data_dir.to_owned(), stopping });

    let failures: Counter = runtime.metrics.register("coracle_snapshot_failures", "Scheduled snapshots that failed");
    let last_success: Gauge = runtime.metrics.register(
        "coracle_snapshot_last_success_timestamp_seconds",
        "When the newest scheduled snapshot was last known to be up to date",
    );
    let failure = Arc::new(Mutex::new(None::<String>));
    let shown = failure.clone();
    runtime.health.add("snapshots", Severity::Degraded, move || shown.lock().clone().map_or(Ok(()), Err));

    let tasks = runtime.tasks.clone();
    // A box that is never on for a whole interval must get snapshots too.
    let mut wait = interval.saturating_sub(directory.age().unwrap_or(interval)).max(SOON.min(interval));
    runtime.spawn(async move {
        loop {
            tokio::time::sleep(wait).await;
            let directory = directory.clone();
            let outcome = tasks.spawn_blocking(move || directory.update().map_err(|error| error.to_string())).await;
            let error = outcome.unwrap_or_else(|error| Err(error.to_string())).err();
            if let Some(error) = &error {
                tracing::warn!(error, "a scheduled snapshot failed");
                failures.inc();
                wait = SOON.min(interval);
            } else {
                last_success.set(jiff::Timestamp::now().as_second());
                wait = interval;
            }
            *failure.lock() = error;
        }
    });
    Ok(())
}

struct SnapshotDirectory {
    dir: PathBuf,
    retention: usize,
    store: LocalStore,
    data_dir: PathBuf,
    stopping: CancellationToken,
}

struct Kept {
    number: u64,
    revision: u64,
    path: PathBuf,
}

impl SnapshotDirectory {
    /// Newest first.
    fn list(&self) -> io::Result<Vec<Kept>> {
        let parse = |path: PathBuf| {
            let name = path.file_name()?.to_str()?.strip_prefix("snapshot-")?.strip_suffix(".tar.gz")?;
            let (number, revision) = name.split_once("-r")?;
            Some(Kept { number: number.parse().ok()?, revision: revision.parse().ok()?, path })
        };
        let entries = fs::read_dir(&self.dir)?.collect::<io::Result<Vec<_>>>()?;
        let mut kept: Vec<Kept> = entries.iter().filter_map(|entry| parse(entry.path())).collect();
        kept.sort_by_key(|kept| std::cmp::Reverse(kept.number));
        Ok(kept)
    }

    fn age(&self) -> Option<Duration> {
        self.list().ok()?.first()?.path.metadata().ok()?.modified().ok()?.elapsed().ok()
    }

    fn update(&self) -> Result<(), SnapshotError> {
        data_dir::create_synced(&self.dir).map_err(cannot("make", &self.dir))?;
        let newest = self.list().map_err(cannot("read", &self.dir))?.into_iter().next();
        let present = self.store.export(|export| export.revision().get())?;
        if newest.as_ref().is_none_or(|newest| newest.revision != present) {
            let number = newest.map_or(1, |newest| newest.number.saturating_add(1));
            let name = |revision| self.dir.join(format!("snapshot-{number:06}-r{revision}.tar.gz"));
            let mut partial_file = PartialFile::new(&name(present), &self.data_dir)?;
            let mut out = UntilStopped(&mut partial_file.file, &self.stopping);
            let snapshot = Packer::new(&mut out, &self.dir).pack(&self.store, &self.data_dir, &mut |_, _| {})?;
            partial_file.target = name(snapshot.revision);
            partial_file.publish()?;
            tracing::info!(file = ?name(snapshot.revision), objects = snapshot.objects, "saved a snapshot");
        }
        let kept = self.list().map_err(cannot("read", &self.dir))?;
        kept.iter()
            .skip(self.retention)
            .try_for_each(|old| fs::remove_file(&old.path).map_err(cannot("remove", &old.path)))
    }
}

/// Keeps a long snapshot from holding up a stop.
struct UntilStopped<'a>(&'a mut dyn Write, &'a CancellationToken);

impl Write for UntilStopped<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.1.is_cancelled() { Err(io::Error::other("the server is stopping")) } else { self.0.write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
