//! What the readers and the writer of a store share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, RwLock};
use rocksdb::DB;

use super::directory::Directory;
use super::read::Reader;
use super::{exit, layout, open};
use crate::{Error, Result, Revision};

pub struct Shared {
    pub path: PathBuf,
    /// `None` once closed, or if it could not be opened again. Users hold the read lock, so closing waits for them.
    pub db: RwLock<Option<DB>>,
    pub summary: Mutex<Summary>,
    pub damage: OnceLock<Error>,
    pub kept_logs: Mutex<Vec<PathBuf>>,
}

impl Shared {
    pub fn new(path: &Path, db: DB, summary: Summary) -> Arc<Self> {
        let (db, summary) = (RwLock::new(Some(db)), Mutex::new(summary));
        let shared = Self { path: path.to_owned(), db, summary, damage: OnceLock::new(), kept_logs: Mutex::default() };
        exit::register(shared)
    }

    pub fn with_db<T>(&self, work: impl FnOnce(&DB) -> Result<T>) -> Result<T> {
        match &*self.db.read() {
            Some(db) => work(db).map_err(|error| self.noting(error)),
            None => Err(self.absence()),
        }
    }

    /// Why there is no database.
    pub fn absence(&self) -> Error {
        self.summary.lock().failure.clone().unwrap_or(Error::Closed)
    }

    /// Remembers an error that means damage, which outlasts the request that met it.
    pub fn noting(&self, error: Error) -> Error {
        if matches!(error, Error::Corrupt(_)) && self.damage.set(error.clone()).is_ok() {
            tracing::error!(%error, "found damage in the store");
        }
        error
    }

    pub fn note_kept_logs(&self, directory: &Directory) {
        if let Ok(logs) = directory.numbered(open::KEPT) {
            *self.kept_logs.lock() = logs;
        }
    }
}

/// A copy of the little that is asked for too often to read from the database. Only the writer changes it.
pub struct Summary {
    pub present: Revision,
    pub floor: Revision,
    pub epoch: Revision,
    pub scrubbed: Revision,
    /// Has every collection that was ever written to.
    pub objects: BTreeMap<Arc<str>, u64>,
    /// Why writes are refused, but for those that free space.
    pub failure: Option<Error>,
}

impl Summary {
    pub fn read(db: &DB) -> Result<Self> {
        let reader = Reader::new(db);
        Ok(Self {
            present: reader.present()?,
            floor: reader.revision(layout::FLOOR, Revision::FIRST)?,
            epoch: reader.revision(layout::EPOCH, Revision::new(0))?,
            scrubbed: reader.revision(layout::SCRUBBED, Revision::FIRST)?,
            objects: reader.counts()?,
            failure: None,
        })
    }
}
