//! Turns a group of writes into one atomic change to the database.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use rocksdb::WriteBatch;

use super::layout::{self, Deadline, Expiry, Version};
use super::read::Reader;
use crate::backend::{Change, Committed, Feed, Record, Write};
use crate::{Error, Put, Result, Revision};

pub fn since_1970() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub fn deadline_in(ttl: Duration) -> Deadline {
    since_1970().saturating_add(ttl).as_millis().try_into().unwrap_or(Deadline::MAX)
}

/// Writes that are decided and not yet durable. Each sees the ones before it.
pub struct Batch<'a> {
    reader: &'a Reader<'a>,
    feed: &'a dyn Feed,
    /// The state of each key that the batch has written.
    heads: HashMap<(Arc<str>, Arc<str>), Option<Version>>,
    /// The answer to writes that free no space.
    refusal: Option<Error>,
    pub staged: Staged,
}

pub struct Staged {
    pub edits: WriteBatch,
    /// The revision of the last write.
    pub revision: Revision,
    pub changes: Vec<Committed>,
    /// By how many objects each collection that was written to grows.
    pub growth: BTreeMap<Arc<str>, i64>,
    pub earliest_deadline: Option<Deadline>,
}

impl<'a> Batch<'a> {
    /// `bytes` is about what the edits will take.
    pub fn new(
        reader: &'a Reader<'a>,
        feed: &'a dyn Feed,
        revision: Revision,
        refusal: Option<Error>,
        bytes: usize,
    ) -> Self {
        let edits = WriteBatch::with_capacity_bytes(bytes);
        let staged = Staged { edits, revision, changes: Vec::new(), growth: BTreeMap::new(), earliest_deadline: None };
        Self { reader, feed, heads: HashMap::default(), refusal, staged }
    }

    /// Decides one write. One that fails leaves the batch as it was.
    pub fn write(&mut self, Write { collection, key, expected, put }: &Write) -> Result<Revision> {
        let id = (collection.clone(), key.clone());
        let before = match self.heads.get(&id) {
            Some(head) => head.clone(),
            None => self.stored(collection, key, put.as_ref().is_some_and(|put| put.ttl.is_some()))?,
        };
        match (&before, *expected) {
            (Some(_), None) => return Err(Error::AlreadyExists),
            (None, Some(_)) => return Err(Error::NotFound),
            (Some(before), Some(expected)) if before.revision != expected => return Err(Error::Conflict),
            (Some(before), _) if put.as_ref().is_some_and(|put| put.value == before.value) => {
                return Ok(before.revision);
            }
            _ => {}
        }
        if let Some((refusal, new)) = self.refusal.as_ref().zip(put.as_ref())
            && !before.as_ref().is_some_and(|old| new.precedes_deletion() || new.value.len() < old.value.len())
        {
            return Err(refusal.clone());
        }

        let revision = self.staged.revision.next();
        let version = |new: &Put| Version { revision, value: new.value.clone(), deadline: new.ttl.map(deadline_in) };
        let after = put.as_ref().map(version);
        let attributes = put.as_ref().and_then(|put| put.attributes.clone());
        let is_minor = before.is_some() && put.as_ref().is_some_and(|put| put.is_minor);
        self.edit(collection, key, before.as_ref(), after.as_ref(), revision);
        self.heads.insert(id, after.clone());

        let staged = &mut self.staged;
        staged.revision = revision;
        *staged.growth.entry(collection.clone()).or_default() +=
            i64::from(after.is_some()) - i64::from(before.is_some());
        let record = |version: Option<Version>| version.map(|version| version.into_record(key.clone()));
        let change = Change { revision, before: record(before), after: record(after) };
        staged.changes.push(Committed { collection: collection.clone(), change, attributes, is_minor });
        Ok(revision)
    }

    /// The state of a key before this batch. The feed has had every commit, and spares a search of the tables. It does
    /// not know deadlines, so one that it hides stays in the index until its time, when [`Self::expire`] drops it.
    fn stored(&self, collection: &str, key: &str, expires: bool) -> Result<Option<Version>> {
        match self.feed.peek(collection, key).filter(|known| known.is_none() || !expires) {
            Some(known) => Ok(known.map(|Record { revision, value, .. }| Version { revision, value, deadline: None })),
            None => self.reader.version(collection, key, self.staged.revision),
        }
    }

    /// Deletes a key whose time is up.
    pub fn expire(&mut self, Expiry { deadline, revision, collection, key }: Expiry) -> Result<()> {
        let deletion = Write { collection: collection.into(), key: key.into(), expected: Some(revision), put: None };
        match self.write(&deletion) {
            Ok(_) | Err(Error::NotFound | Error::Conflict) => {}
            Err(error) => return Err(error),
        }
        self.staged.edits.delete(layout::expiry_key(deadline, revision));
        Ok(())
    }

    fn edit(&mut self, collection: &str, key: &str, before: Option<&Version>, after: Option<&Version>, at: Revision) {
        let Staged { edits, earliest_deadline, .. } = &mut self.staged;
        let version = after.map_or_else(|| layout::TOMBSTONE.to_vec(), Version::encode);
        edits.put(layout::version_key(collection, key, at), version);
        let previous = before.map(|version| version.revision);
        edits.put(layout::log_key(collection, at), layout::log_value(key, previous, after.is_some()));
        if let Some(Version { revision, deadline: Some(deadline), .. }) = before {
            edits.delete(layout::expiry_key(*deadline, *revision));
        }
        if let Some(deadline) = after.and_then(|version| version.deadline) {
            edits.put(layout::expiry_key(deadline, at), layout::expiry_value(collection, key));
            *earliest_deadline = Some(earliest_deadline.map_or(deadline, |earliest| earliest.min(deadline)));
        }
    }
}
