//! What only a store on this machine's disk has: files, free space and an export.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::directory::Directory;
use super::export::Export;
use super::{Shared, Summary, open};
use crate::{Error, OpenError, Result, Revision};

/// The size of the file system that holds a store.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct DiskSpace {
    pub available_bytes: u64,
    pub capacity_bytes: u64,
}

impl DiskSpace {
    pub(super) fn at(path: &Path) -> std::io::Result<Self> {
        let disk = rustix::fs::statvfs(path)?;
        let bytes = |blocks: u64| blocks.saturating_mul(disk.f_frsize);
        Ok(Self { available_bytes: bytes(disk.f_bavail), capacity_bytes: bytes(disk.f_blocks) })
    }
}

/// The files behind a [`Store`](crate::Store), or those of a store that is not in use.
#[derive(Clone)]
pub struct LocalStore {
    pub(super) shared: Arc<Shared>,
    /// `None` if a running store holds the lock.
    pub(super) _lock: Option<Arc<Directory>>,
}

impl LocalStore {
    /// Locks an existing store and opens it for reading. Nothing in `dir` changes. It blocks.
    pub fn open(dir: &Path) -> Result<Self, OpenError> {
        let directory = Directory::existing(dir)?;
        directory.check_format()?;
        open::need(&directory)?;
        let _busy = directory.busy()?;
        let db = open::read_only(dir).map_err(|error| directory.failed(error))?;
        let summary = Summary::read(&db).map_err(|error| directory.corrupt(error))?;
        let shared = Shared::new(dir, db, summary);
        Ok(Self { shared, _lock: Some(Arc::new(directory)) })
    }

    /// Gives `consume` the present state, which later writes do not disturb. It blocks, and needs no disk space.
    /// Closing the store waits for it.
    pub fn export<T>(&self, consume: impl FnOnce(Export<'_>) -> T) -> Result<T> {
        self.shared.with_db(|db| Export::new(db, &self.shared).map(consume))
    }

    pub fn disk_space(&self) -> std::io::Result<DiskSpace> {
        DiskSpace::at(&self.shared.path)
    }

    /// The first damage that a read or a write has met since the store opened.
    pub fn damage(&self) -> Option<Error> {
        self.shared.damage.get().cloned()
    }

    /// The copies of torn logs that recoveries have kept and nobody has deleted, oldest first.
    pub fn torn_logs(&self) -> Vec<PathBuf> {
        self.shared.kept_logs.lock().iter().filter(|log| log.exists()).cloned().collect()
    }

    /// The revision to which the last recovery, repair or restore moved the store, or 0.
    pub fn epoch(&self) -> Revision {
        self.shared.summary.lock().epoch
    }
}
