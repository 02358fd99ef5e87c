//! Turns collections and their keys into etcd's keys, and etcd's values into records.

use std::sync::Arc;

use super::messages::{DELETE, Event, KeyValue, RangeRequest};
use super::{EtcdOptions, Layout};
use crate::backend::{Change, Record};
use crate::key_range::KeyRange;
use crate::{Error, Result, Revision};

/// The keys from `start` up to `end`, which is not one of them.
#[derive(Clone)]
pub struct Span {
    pub start: Vec<u8>,
    pub end: Vec<u8>,
}

impl Span {
    /// etcd takes an end of one zero byte for "no end".
    pub fn everything() -> Self {
        Self { start: vec![0], end: vec![0] }
    }

    pub fn single(key: &[u8]) -> Self {
        Self { start: key.to_vec(), end: [key, &[0]].concat() }
    }

    /// `prefix` is not empty. Text has no byte 255, so its last byte can always be raised.
    pub fn under(prefix: &str) -> Self {
        let mut end = prefix.as_bytes().to_vec();
        end.last_mut().into_iter().for_each(|last| *last += 1);
        Self { start: prefix.into(), end }
    }

    pub fn is_empty(&self) -> bool {
        self.start >= self.end
    }

    pub fn contains(&self, key: &[u8]) -> bool {
        *self.start <= *key && *key < *self.end
    }

    /// A revision of 0 is the present.
    pub fn request(&self, revision: u64) -> RangeRequest {
        RangeRequest { key: self.start.clone(), range_end: self.end.clone(), revision, ..Default::default() }
    }
}

pub struct Keys {
    /// The prefix and its slash.
    pub root: String,
    pub layout: Arc<dyn Layout>,
}

impl Keys {
    pub fn new(options: &EtcdOptions) -> Self {
        Self { root: format!("{}/", options.prefix.trim_end_matches('/')), layout: options.layout.clone() }
    }

    /// What the collection's keys start with in etcd.
    pub fn directory(&self, collection: &str) -> String {
        format!("{}{}", self.root, self.layout.directory(collection))
    }

    pub fn span(&self, collection: &str, range: &KeyRange) -> Span {
        let directory = self.directory(collection);
        let prefix = format!("{directory}{}", range.prefix());
        let whole = if range.is_single() { Span::single(prefix.as_bytes()) } else { Span::under(&prefix) };
        Span { start: format!("{directory}{}", range.start()).into(), ..whole }
    }

    pub fn locate<'a>(&self, etcd_key: &'a [u8]) -> Option<(String, &'a str)> {
        self.layout.locate(str::from_utf8(etcd_key).ok()?.strip_prefix(&self.root)?)
    }

    pub async fn prepare(&self, stored: &KeyValue) -> Result<()> {
        let Some(preparation) = self.layout.prepare(&stored.value) else { return Ok(()) };
        preparation.await.map_err(Error::backend)
    }

    pub async fn prepare_change(&self, event: &Event) -> Result<()> {
        let after = self.prepare(&event.kv).await;
        let Some(before) = &event.prev_kv else { return after };
        self.prepare(before).await.and(after)
    }

    pub fn record(&self, collection: &str, key: Arc<str>, stored: KeyValue) -> Record {
        let value = self.layout.decode(collection, &String::from_utf8_lossy(&stored.key), stored.value.into()).value;
        Record { key, revision: Revision::new(stored.mod_revision), value }
    }

    /// `known` is a state of the key that is decoded already.
    pub fn change(&self, collection: &str, key: Arc<str>, event: Event, known: Option<Record>) -> Change<Record> {
        let before = event.prev_kv.map(|stored| {
            let known = known.filter(|known| known.revision.get() == stored.mod_revision);
            known.unwrap_or_else(|| self.record(collection, key.clone(), stored))
        });
        let revision = Revision::new(event.kv.mod_revision);
        Change { revision, before, after: (event.kind != DELETE).then(|| self.record(collection, key, event.kv)) }
    }
}
