//! Turns stored records into entries, with the help of the collection's owner.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::backend::Record;
use crate::error::Cause;
use crate::quota::Quota;
use crate::{Attributes, Entry, Error, Result};

/// Reads the labels and selectable fields out of a value. They are never stored, so they may differ between releases.
///
/// It runs on any thread, the writer's included, so it must be quick and must not call into the store.
pub trait Describe: Send + Sync {
    fn describe(&self, key: &str, value: &[u8]) -> Result<Attributes, Box<dyn std::error::Error + Send + Sync>>;
}

/// A record after an attempt to describe it. A failure keeps its place, so that it fails the reads that reach it
/// and no others.
#[derive(Clone)]
pub(crate) enum Item {
    Entry(Arc<Entry>),
    Undecodable(Arc<(Record, Cause)>),
}

impl Item {
    pub fn record(&self) -> &Record {
        match self {
            Self::Entry(entry) => entry.record(),
            Self::Undecodable(failure) => &failure.0,
        }
    }

    pub fn entry(&self) -> Result<&Arc<Entry>> {
        match self {
            Self::Entry(entry) => Ok(entry),
            Self::Undecodable(failure) => {
                let (record, cause) = &**failure;
                Err(Error::Undecodable { key: record.key.to_string(), revision: record.revision, cause: cause.clone() })
            }
        }
    }

    /// The memory that the cache spends on this item.
    pub fn weight(&self) -> usize {
        /// Allocator headers, reference counts and a place in a map.
        const OVERHEAD: usize = 160;
        let attributes = match self {
            Self::Entry(entry) => entry.attributes().heap_bytes(),
            Self::Undecodable(_) => 0,
        };
        OVERHEAD + size_of::<Entry>() + self.record().size() + attributes
    }
}

/// Makes the items of one collection.
pub(crate) struct Describer {
    pub describe: Arc<dyn Describe>,
    pub encodings: Arc<Quota>,
}

impl Describer {
    pub fn item(&self, record: Record) -> Item {
        // One bad record must not take the writer, and with it the whole store, down.
        let described = catch_unwind(AssertUnwindSafe(|| self.describe.describe(&record.key, &record.value)));
        match described.unwrap_or_else(|_| Err("the decoder panicked".into())) {
            Ok(attributes) => Item::Entry(self.entry(record, attributes)),
            Err(cause) => Item::Undecodable(Arc::new((record, cause.into()))),
        }
    }

    pub fn entry(&self, record: Record, attributes: Attributes) -> Arc<Entry> {
        Arc::new(Entry::new(record, attributes, self.encodings.clone()))
    }
}
