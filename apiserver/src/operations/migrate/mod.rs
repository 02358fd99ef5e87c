//! Moves a stopped cluster between etcd and RocksDB.
//!
//! ```text
//! check the source -> check the target -> mark it unfinished -> copy -> read it back and compare -> unmark it
//! ```
//!
//! The comparison has two halves. Each object's bytes in the source are compared with what is to be written, field by
//! field, and what is to be written with what the target then holds, by a hash.

mod empty_snapshot;
mod findings;
mod keys;
mod raw;
mod revision;
mod tally;
mod to_etcd;
mod to_rocksdb;
mod trust;
mod write_detector;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use coracle_storage::{At, Collection, Entry, OpenError, Options, Revision, Selection};

use self::findings::Findings;
pub use self::findings::MigrationReport;
use self::tally::Tally;
use crate::base::StartError;
use crate::persistence::encryption::{self, Keyring};
use crate::persistence::etcd::EtcdConfig;

/// Beside `store`, where a store is built until it is complete.
const UNFINISHED: &str = "store.migrating";
/// The RocksDB collection for keys of etcd that coracle does not serve. They go back as they came.
const UNSERVED: &str = "etcd-keys";
const CONFIG_MAPS: &str = "configmaps";
const EVENTS: &str = "events";
const PAGE: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum MigrationTarget {
    Etcd,
    RocksDb,
}

/// A move of a stopped cluster. The source is left as it is.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Migration {
    pub target: MigrationTarget,
    pub data_dir: PathBuf,
    pub etcd: EtcdConfig,
    /// Reads the source and writes the target.
    pub encryption_provider_config: Option<PathBuf>,
    /// How long Events live from the move on. Zero keeps them for ever.
    pub event_ttl: Duration,
    /// For a move to RocksDB: a directory with the cluster's keys, such as kubeadm's `/etc/kubernetes/pki`.
    pub pki_dir: Option<PathBuf>,
    /// Whether what the target cannot hold is left out and reported. Otherwise it fails the move.
    pub accept_loss: bool,
}

#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct MigrationProgress {
    /// `waiting`, `clearing`, `raising`, `copying` or `checking`.
    pub step: &'static str,
    pub done: u64,
    pub total: u64,
}

/// Why a cluster was not moved. The message names the cure.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct MigrationError(String);

type Outcome<T> = Result<T, MigrationError>;
type Progress<'a> = &'a (dyn Fn(MigrationProgress) + Sync);

fn refusal(why: impl Display) -> MigrationError {
    MigrationError(why.to_string())
}

impl From<StartError> for MigrationError {
    fn from(error: StartError) -> Self {
        refusal(error)
    }
}

impl From<OpenError> for MigrationError {
    fn from(error: OpenError) -> Self {
        refusal(error)
    }
}

impl From<coracle_storage::Error> for MigrationError {
    fn from(error: coracle_storage::Error) -> Self {
        refusal(error)
    }
}

impl Migration {
    pub fn new(target: MigrationTarget, data_dir: impl Into<PathBuf>, etcd: EtcdConfig) -> Self {
        let event_ttl = coracle_registry::DEFAULT_EVENT_TTL;
        Migration {
            target,
            data_dir: data_dir.into(),
            etcd,
            encryption_provider_config: None,
            event_ttl,
            pki_dir: None,
            accept_loss: false,
        }
    }

    /// Needs a tokio runtime. A run that was interrupted or has failed can be started again.
    pub async fn run(&self, progress: &(dyn Fn(MigrationProgress) + Sync)) -> Result<MigrationReport, MigrationError> {
        crate::operations::snapshot::refuse_unfinished(&self.data_dir)?;
        let Some(keyring) = encryption::load(self.encryption_provider_config.as_deref()).await? else {
            return self.run_with(None, progress).await;
        };
        keyring.check_plugins().map_err(|why| refusal(format_args!("{why}; start it, and run this again")))?;
        tokio::select! {
            outcome = self.run_with(Some(keyring.clone()), progress) => outcome,
            never = keyring.follow_plugins() => match never {},
        }
    }

    async fn run_with(&self, keyring: Option<Arc<Keyring>>, progress: Progress<'_>) -> Outcome<MigrationReport> {
        match self.target {
            MigrationTarget::Etcd if self.pki_dir.is_some() => Err(refusal(
                "--pki-dir is for a move to RocksDB; the keys for etcd's servers are in the data directory",
            )),
            MigrationTarget::Etcd => to_etcd::run(self, keyring, progress).await,
            MigrationTarget::RocksDb => to_rocksdb::run(self, keyring, progress).await,
        }
    }

    fn ttl(&self, collection: &str) -> Option<Duration> {
        Some(self.event_ttl).filter(|ttl| collection == EVENTS && !ttl.is_zero())
    }
}

/// Keeps a server from starting an empty cluster in place of one that is half moved.
pub(crate) fn refuse_unfinished(data_dir: &Path) -> Result<(), StartError> {
    let path = data_dir.join(UNFINISHED);
    if !path.exists() {
        return Ok(());
    }
    let problem = format!("a migration into it has not finished; run `coracle migrate` again, or delete {path:?}");
    Err(StartError::Flag { flag: "data-dir", problem })
}

/// Each value is read once or twice, so a cache would only cost memory.
fn store_options(keyring: Option<&Arc<Keyring>>) -> Options {
    let mut options = Options::default();
    options.watch_cache = false;
    options.compaction_interval = Duration::ZERO;
    options.codec = keyring.map(|keyring| keyring.clone() as _);
    options
}

/// One state of a collection, in pages.
struct Pages {
    collection: Collection,
    selection: Selection,
    next: Option<At>,
}

impl Pages {
    fn new(collection: &Collection, prefix: &str, at: Option<Revision>) -> Self {
        let next = Some(at.map_or(At::Present, At::Exact));
        Pages { collection: collection.clone(), selection: Selection::prefix(prefix), next }
    }

    async fn next(&mut self) -> Outcome<Option<Vec<Arc<Entry>>>> {
        let Some(at) = self.next.take() else { return Ok(None) };
        let page = self.collection.list(&self.selection, at, Some(PAGE)).await?;
        self.next = page.next.map(At::Continue);
        Ok(Some(page.entries))
    }
}

/// Counts the keys of one step.
struct Meter<'a> {
    show: Progress<'a>,
    state: MigrationProgress,
}

impl<'a> Meter<'a> {
    fn start(show: Progress<'a>, step: &'static str, total: u64) -> Self {
        let mut meter = Meter { show, state: MigrationProgress { step, done: 0, total } };
        meter.add(0);
        meter
    }

    fn add(&mut self, keys: usize) {
        self.state.done += keys as u64;
        (self.show)(self.state);
    }
}
