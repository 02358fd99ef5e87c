//! Reading the database. All of it blocks.

use std::collections::BTreeMap;
use std::sync::Arc;

use rocksdb::{DB, DBRawIterator, ErrorKind, ReadOptions, Snapshot};

use super::layout::{self, Deadline, Expiry, LogEntry, Version};
use crate::backend::{Change, Chunk, Limit, Record};
use crate::key_range::KeyRange;
use crate::{Error, Result, Revision};

/// The database at one moment. The floor and the marks come from the same snapshot as the data, so a compaction that
/// runs meanwhile cannot leave holes in an answer.
pub struct Reader<'a>(Snapshot<'a>);

impl Version {
    pub fn into_record(self, key: Arc<str>) -> Record {
        Record { key, revision: self.revision, value: self.value }
    }
}

impl<'a> Reader<'a> {
    pub fn new(db: &'a DB) -> Self {
        Self(db.snapshot())
    }

    /// The revision stored under `key`, or `default`.
    pub fn revision(&self, key: &[u8], default: Revision) -> Result<Revision> {
        let stored = self.0.get_pinned(key).map_err(Error::from_rocks)?;
        stored.map_or(Ok(default), |bytes| layout::read_number(&mut &*bytes).map(Revision::new))
    }

    pub fn present(&self) -> Result<Revision> {
        self.revision(layout::PRESENT, Revision::FIRST)
    }

    pub fn mark(&self, collection: &str) -> Result<Revision> {
        self.revision(&layout::mark_key(collection), Revision::new(0))
    }

    /// The number of objects in each collection that was ever written to.
    pub fn counts(&self) -> Result<BTreeMap<Arc<str>, u64>> {
        let decode = |key: &[u8], mut value: &[u8]| {
            let mut name = key.strip_prefix(layout::COUNTS).unwrap_or_default();
            Ok((layout::read_name(&mut name)?.into(), layout::read_number(&mut value)?))
        };
        self.pairs(layout::COUNTS, layout::COUNTS.to_vec(), decode).collect()
    }

    /// The expiries from `from` on, earliest first.
    pub fn expiries(&self, from: Deadline) -> impl Iterator<Item = Result<Expiry>> {
        self.pairs(&layout::expiry_key(from, Revision::new(0)), layout::EXPIRIES.to_vec(), Expiry::decode)
    }

    pub fn log(&self, collection: &str, after: Revision, through: Revision) -> impl Iterator<Item = Result<LogEntry>> {
        self.pairs(&layout::log_key(collection, after.next()), layout::log_prefix(collection), LogEntry::decode)
            .take_while(move |entry| !entry.as_ref().is_ok_and(|entry| entry.revision > through))
    }

    /// The state of `key` at `at`.
    pub fn version(&self, collection: &str, key: &str, at: Revision) -> Result<Option<Version>> {
        let decode = |key: &[u8], value: &[u8]| {
            let (_, revision) = layout::split_version_key(key)?;
            (value != layout::TOMBSTONE).then(|| Version::decode(revision, value)).transpose()
        };
        let start = layout::version_key(collection, key, at);
        self.pairs(&start, layout::versions_prefix(collection, key), decode).next().unwrap_or(Ok(None))
    }

    pub fn range(&self, collection: &str, range: &KeyRange, at: Revision, limit: Limit) -> Result<Chunk<Record>> {
        let mut objects = self.objects(collection, range, at)?;
        let decode = |prefix: &[u8], revision, value: &[u8]| {
            Ok(Version::decode(revision, value)?.into_record(layout::names(prefix)?.1.into()))
        };
        limit.try_take(std::iter::from_fn(|| objects.next(decode).transpose()), Record::size)
    }

    pub fn count(&self, collection: &str, range: &KeyRange, at: Revision) -> Result<u64> {
        let mut objects = self.objects(collection, range, at)?;
        let mut count = 0;
        while objects.next(|_, _, _| Ok(()))?.is_some() {
            count += 1;
        }
        Ok(count)
    }

    pub fn changes(
        &self,
        collection: &str,
        range: &KeyRange,
        after: Revision,
        through: Revision,
        limit: Limit,
    ) -> Result<Chunk<Change<Record>>> {
        check_reach(after, self.mark(collection)?)?;
        let wanted = |entry: &Result<LogEntry>| entry.as_ref().map_or(true, |entry| range.contains(&entry.key));
        let changes = self.log(collection, after, through).filter(wanted).map(|entry| self.change(collection, entry?));
        limit.try_take(changes, |change| change.states().map(Record::size).sum())
    }

    fn change(&self, collection: &str, entry: LogEntry) -> Result<Change<Record>> {
        let key = Arc::<str>::from(entry.key);
        let record = |revision| -> Result<Record> {
            let bytes =
                self.0.get_pinned(layout::version_key(collection, &key, revision)).map_err(Error::from_rocks)?;
            let bytes = bytes.ok_or_else(|| Error::backend(format!("revision {revision} of {key:?} is missing")))?;
            Ok(Version::decode(revision, &bytes)?.into_record(key.clone()))
        };
        Ok(Change {
            revision: entry.revision,
            before: entry.previous.map(record).transpose()?,
            after: entry.exists.then(|| record(entry.revision)).transpose()?,
        })
    }

    fn objects(&self, collection: &str, range: &KeyRange, at: Revision) -> Result<Objects<'_>> {
        check_reach(at, self.revision(layout::FLOOR, Revision::FIRST)?)?;
        let prefix = if range.is_single() { layout::versions_prefix } else { layout::objects_prefix };
        let cursor =
            self.cursor(&layout::objects_prefix(collection, range.start()), prefix(collection, range.prefix()));
        Ok(Objects { cursor, at })
    }

    /// A cursor at `start` that ends with `prefix`. Without the bound, RocksDB would wade through the deleted keys
    /// that lie beyond.
    fn cursor(&self, start: &[u8], prefix: Vec<u8>) -> DBRawIterator<'_> {
        let mut options = ReadOptions::default();
        options.set_iterate_upper_bound(layout::end_of(prefix));
        let mut cursor = self.0.raw_iterator_opt(options);
        cursor.seek(start);
        cursor
    }

    fn pairs<'s, T, D>(
        &'s self,
        start: &[u8],
        prefix: Vec<u8>,
        decode: D,
    ) -> impl Iterator<Item = Result<T>> + use<'s, T, D>
    where
        D: Fn(&[u8], &[u8]) -> Result<T>,
    {
        let mut cursor = self.cursor(start, prefix);
        let mut started = false;
        std::iter::from_fn(move || {
            if std::mem::replace(&mut started, true) && cursor.valid() {
                cursor.next();
            }
            match cursor.item() {
                Some((key, value)) => Some(decode(key, value)),
                None => cursor.status().map_err(Error::from_rocks).err().map(Err),
            }
        })
    }
}

impl Error {
    pub(super) fn from_rocks(error: rocksdb::Error) -> Self {
        if error.kind() == ErrorKind::Corruption { Self::Corrupt(Arc::new(error)) } else { Self::backend(error) }
    }
}

pub fn check_reach(requested: Revision, floor: Revision) -> Result<()> {
    if requested < floor { Err(Error::Expired { requested, floor }) } else { Ok(()) }
}

/// Walks over the keys that existed at one revision.
struct Objects<'a> {
    cursor: DBRawIterator<'a>,
    at: Revision,
}

impl Objects<'_> {
    /// Shows `read` the next key's `versions_prefix`, revision and stored version.
    fn next<T>(&mut self, read: impl Fn(&[u8], Revision, &[u8]) -> Result<T>) -> Result<Option<T>> {
        while let Some((key, value)) = self.cursor.item() {
            let (prefix, revision) = layout::split_version_key(key)?;
            let prefix = prefix.to_vec();
            if revision > self.at {
                self.cursor.seek(layout::at_revision(prefix, self.at));
                continue;
            }
            let found = (value != layout::TOMBSTONE).then(|| read(&prefix, revision, value)).transpose()?;
            // Most keys have one version, and a step is much cheaper than a seek.
            self.cursor.next();
            if self.cursor.key().is_some_and(|key| key.starts_with(&prefix)) {
                self.cursor.seek(layout::end_of(prefix));
            }
            if found.is_some() {
                return Ok(found);
            }
        }
        self.cursor.status().map_err(Error::from_rocks).map(|()| None)
    }
}
