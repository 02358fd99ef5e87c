//! The present state of a store as a stream of parts, and a new store made from them.
//!
//! A part is a run of objects in the order of their keys. Each is its `o` key and its value as in format 1, and each
//! of those follows its length as a number.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use rocksdb::{DB, DBRawIterator, ReadOptions, WriteBatch};

use super::directory::Directory;
use super::exit::{self, Busy};
use super::layout::{self, Version};
use super::{Shared, open};
use crate::{Error, OpenError, Result, Revision};

/// A part ends with the object that takes it past this size.
const PART_BYTES: usize = 1 << 20;

/// Passes the present version of each key, out of all versions in order.
#[derive(Default)]
pub(super) struct Heads(Vec<u8>);

impl Heads {
    pub fn admits(&mut self, key: &[u8], value: &[u8]) -> Result<bool> {
        let (prefix, _) = layout::split_version_key(key)?;
        let is_newest = prefix != self.0;
        prefix.clone_into(&mut self.0);
        Ok(is_newest && value != layout::TOMBSTONE)
    }
}

/// One state of a store, to be read in parts.
pub struct Export<'a> {
    cursor: DBRawIterator<'a>,
    shared: &'a Shared,
    heads: Heads,
    revision: Revision,
    objects: u64,
    exported: u64,
}

impl<'a> Export<'a> {
    pub(super) fn new(db: &'a DB, shared: &'a Shared) -> Result<Self> {
        let mut options = ReadOptions::default();
        options.fill_cache(false);
        // One cursor sees one moment.
        let mut cursor = db.raw_iterator_opt(options);
        let mut objects = 0;
        cursor.seek(layout::COUNTS);
        while let Some((_, mut count)) = cursor.item().filter(|(key, _)| key.starts_with(layout::COUNTS)) {
            objects += layout::read_number(&mut count)?;
            cursor.next();
        }
        cursor.status().map_err(Error::from_rocks)?;
        cursor.seek(layout::PRESENT);
        cursor.status().map_err(Error::from_rocks)?;
        let stored = cursor.item().filter(|(key, _)| *key == layout::PRESENT);
        let revision = stored.map(|(_, mut value)| layout::read_number(&mut value)).transpose()?;
        let revision = revision.map_or(Revision::FIRST, Revision::new).max(shared.summary.lock().epoch);
        cursor.seek(layout::OBJECTS);
        Ok(Self { cursor, shared, heads: Heads::default(), revision, objects, exported: 0 })
    }

    pub fn revision(&self) -> Revision {
        self.revision
    }

    pub fn objects(&self) -> u64 {
        self.objects
    }

    /// How many objects the parts so far hold.
    pub fn exported(&self) -> u64 {
        self.exported
    }

    /// Adds the objects in a part to `counts`, by their collection.
    pub fn count(mut part: &[u8], counts: &mut BTreeMap<String, u64>) -> Result<()> {
        while !part.is_empty() {
            let (key, _) = field(&mut part).zip(field(&mut part)).ok_or_else(layout::malformed)?;
            let (collection, _) = layout::names(layout::split_version_key(key)?.0)?;
            *counts.entry(collection).or_default() += 1;
        }
        Ok(())
    }

    /// About 1 MiB for [`Import::add`], and at most 18 MiB.
    pub fn next_part(&mut self) -> Result<Option<Vec<u8>>> {
        if exit::has_begun() {
            return Err(Error::Closed);
        }
        let mut part = Vec::new();
        while let Some((key, value)) = self.cursor.item().filter(|_| part.len() < PART_BYTES) {
            if self.heads.admits(key, value)? {
                for field in [key, value] {
                    part.extend((field.len() as u64).to_be_bytes());
                    part.extend_from_slice(field);
                }
                self.exported += 1;
            }
            self.cursor.next();
        }
        self.cursor.status().map_err(|error| self.shared.noting(Error::from_rocks(error)))?;
        if part.is_empty() && self.exported != self.objects {
            let cause = format!("it counts {} objects and holds {}", self.objects, self.exported);
            return Err(self.shared.noting(Error::Corrupt(Arc::new(std::io::Error::other(cause)))));
        }
        Ok(Some(part).filter(|part| !part.is_empty()))
    }
}

fn field<'a>(part: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::try_from(layout::read_number(part).ok()?).ok()?;
    part.split_off(..length)
}

/// A new store that is being filled. It blocks. The caller must keep an unfinished one from being opened.
pub struct Import {
    db: DB,
    directory: Arc<Directory>,
    edits: WriteBatch,
    /// The `versions_prefix` of the last object.
    last: Vec<u8>,
    newest: Revision,
    pub(super) counts: BTreeMap<String, u64>,
    /// Last, so that it outlasts `db`.
    _busy: Busy,
}

impl Import {
    /// Makes a store in `dir`, which must not hold one.
    pub fn begin(dir: &Path) -> Result<Self, OpenError> {
        Self::within(Arc::new(Directory::claim(dir)?))
    }

    pub(super) fn within(directory: Arc<Directory>) -> Result<Self, OpenError> {
        if directory.manifest()?.is_some() {
            return Err(directory.unwritable(std::io::Error::from(std::io::ErrorKind::AlreadyExists)));
        }
        let _busy = directory.busy()?;
        let (db, _) = open::sound(&directory)?;
        let (edits, counts) = Default::default();
        Ok(Self { db, directory, edits, last: Vec::new(), newest: Revision::FIRST, counts, _busy })
    }

    /// Takes the next part of an [`Export`]. Anything else is [`OpenError::Corrupt`].
    pub fn add(&mut self, mut part: &[u8]) -> Result<(), OpenError> {
        while !part.is_empty() {
            let object = field(&mut part).zip(field(&mut part));
            let (key, value) = object.ok_or_else(|| self.directory.corrupt("an object is cut short"))?;
            self.add_object(key, value)?;
        }
        Ok(())
    }

    pub(super) fn add_object(&mut self, key: &[u8], value: &[u8]) -> Result<(), OpenError> {
        self.stage(key, value).map_err(|_| self.directory.corrupt("an object is malformed or out of order"))?;
        if self.edits.size_in_bytes() >= PART_BYTES {
            // An exit waits for this import to be dropped.
            self.directory.busy()?;
            self.db.write_without_wal(std::mem::take(&mut self.edits)).map_err(|error| self.directory.failed(error))?;
        }
        Ok(())
    }

    fn stage(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let (prefix, revision) = layout::split_version_key(key)?;
        let (collection, name) = layout::names(prefix)?;
        if *prefix <= *self.last || prefix != layout::versions_prefix(&collection, &name) {
            return Err(layout::malformed());
        }
        if let Some(deadline) = Version::decode(revision, value)?.deadline {
            self.edits.put(layout::expiry_key(deadline, revision), layout::expiry_value(&collection, &name));
        }
        self.edits.put(key, value);
        prefix.clone_into(&mut self.last);
        self.newest = self.newest.max(revision);
        *self.counts.entry(collection).or_default() += 1;
        Ok(())
    }

    pub fn objects(&self) -> u64 {
        self.counts.values().sum()
    }

    /// Makes the store durable, far past `revision` and with all history expired. Gives its revision.
    pub fn finish(mut self, revision: Revision) -> Result<Revision, OpenError> {
        let epoch = open::epoch_after(revision.max(self.newest));
        // Clients read a resource version as a signed number.
        if epoch.get() > u64::MAX >> 2 {
            return Err(self.directory.corrupt("its revision is out of range"));
        }
        for (collection, count) in &self.counts {
            self.edits.put(layout::count_key(collection), count.to_be_bytes());
        }
        open::start_epoch(&self.directory, &self.db, self.edits, epoch)?;
        self.db.flush().map_err(|error| self.directory.failed(error))?;
        self.directory.sync().map_err(|error| self.directory.unwritable(error))?;
        Ok(epoch)
    }
}
