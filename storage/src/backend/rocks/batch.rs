//! Turns a group of writes into one atomic change to the database.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rocksdb::WriteBatch;

use super::layout::{self, Deadline, Expiry, Version};
use super::read::Reader;
use crate::backend::{Change, Committed, Value, Write};
use crate::{Error, Result, Revision};

pub fn since_1970() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub fn deadline_in(ttl: Duration) -> Deadline {
    since_1970().saturating_add(ttl).as_millis().try_into().unwrap_or(Deadline::MAX)
}

/// Writes that are decided and not yet durable. Each sees the ones before it.
pub struct Batch<'a> {
    reader: &'a Reader<'a>,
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
    pub fn new(reader: &'a Reader<'a>, revision: Revision, refusal: Option<Error>) -> Self {
        let edits = WriteBatch::default();
        let staged = Staged { edits, revision, changes: Vec::new(), growth: BTreeMap::new(), earliest_deadline: None };
        Self { reader, heads: HashMap::new(), refusal, staged }
    }

    /// Decides one write. One that fails leaves the batch as it was.
    pub fn write(&mut self, Write { collection, key, expected, value }: &Write) -> Result<Revision> {
        let id = (collection.clone(), key.clone());
        let before = match self.heads.get(&id) {
            Some(head) => head.clone(),
            None => self.reader.version(collection, key, self.staged.revision)?,
        };
        match (&before, *expected) {
            (Some(_), None) => return Err(Error::AlreadyExists),
            (None, Some(_)) => return Err(Error::NotFound),
            (Some(before), Some(expected)) if before.revision != expected => return Err(Error::Conflict),
            (Some(before), _) if value.as_ref().is_some_and(|value| value.bytes == before.value) => {
                return Ok(before.revision);
            }
            _ => {}
        }
        if let Some((refusal, new)) = self.refusal.as_ref().zip(value.as_ref())
            && !before
                .as_ref()
                .is_some_and(|old| new.attributes.is_being_deleted() || new.bytes.len() < old.value.len())
        {
            return Err(refusal.clone());
        }

        let revision = self.staged.revision.next();
        let version = |new: &Value| Version { revision, value: new.bytes.clone(), deadline: new.ttl.map(deadline_in) };
        let (after, attributes) = value.as_ref().map(|new| (version(new), new.attributes.clone())).unzip();
        self.edit(collection, key, before.as_ref(), after.as_ref(), revision);
        self.heads.insert(id, after.clone());

        let staged = &mut self.staged;
        staged.revision = revision;
        *staged.growth.entry(collection.clone()).or_default() +=
            i64::from(after.is_some()) - i64::from(before.is_some());
        let record = |version: Option<Version>| version.map(|version| version.into_record(key.clone()));
        let change = Change { revision, before: record(before), after: record(after) };
        staged.changes.push(Committed { collection: collection.clone(), change, attributes });
        Ok(revision)
    }

    /// Deletes a key whose time is up.
    pub fn expire(&mut self, Expiry { deadline, revision, collection, key }: Expiry) -> Result<()> {
        match self.write(&Write {
            collection: collection.into(),
            key: key.into(),
            expected: Some(revision),
            value: None,
        }) {
            Err(Error::NotFound | Error::Conflict) => self.staged.edits.delete(layout::expiry_key(deadline, revision)),
            outcome => drop(outcome?),
        }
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
