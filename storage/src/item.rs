//! The forms in which the store holds an object between the backend and a reader.

use std::sync::Arc;

use crate::backend::Record;
use crate::entry::{Body, Outline};
use crate::error::Cause;
use crate::{Attributes, Entry, Error, Result, Revision};

#[derive(Clone)]
pub(crate) enum Item {
    Plain(Arc<Entry>),
    /// Each reader gets an entry of its own, so that the unpacked value goes when the reader does.
    Packed(Arc<Body>),
    /// The cache had no room for the value. A scan fetches it from the backend.
    Outline(Arc<Outline>),
    /// A record that could not be described keeps its place, so that it fails the reads that reach it and no others.
    Undecodable(Arc<(Record, Cause)>),
}

impl Item {
    fn body(&self) -> Option<&Body> {
        match self {
            Self::Plain(entry) => Some(entry.body()),
            Self::Packed(body) => Some(body),
            Self::Outline(_) | Self::Undecodable(_) => None,
        }
    }

    fn described(&self) -> Result<&Outline, &Record> {
        match self {
            Self::Plain(entry) => Ok(&entry.body().outline),
            Self::Packed(body) => Ok(&body.outline),
            Self::Outline(outline) => Ok(outline),
            Self::Undecodable(failure) => Err(&failure.0),
        }
    }

    pub fn key(&self) -> &Arc<str> {
        self.described().map_or_else(|record| &record.key, |outline| &outline.key)
    }

    pub fn revision(&self) -> Revision {
        self.described().map_or_else(|record| record.revision, |outline| outline.revision)
    }

    /// The same as [`Record::size`].
    pub fn size(&self) -> usize {
        self.described().map_or_else(Record::size, |outline| outline.key.len() + outline.length)
    }

    /// `None` if it is undecodable.
    pub fn attributes(&self) -> Option<&Attributes> {
        self.described().ok().map(|outline| &outline.attributes)
    }

    /// `None` for an outline.
    pub fn record(&self) -> Option<Record> {
        let value = match self {
            Self::Undecodable(failure) => failure.0.value.clone(),
            other => other.body()?.value.unpack(),
        };
        Some(Record { key: self.key().clone(), revision: self.revision(), value })
    }

    /// The item without its value, if it has one to give up.
    pub fn outline(&self) -> Option<Self> {
        self.body().map(|body| Self::Outline(Arc::new(body.outline.clone())))
    }

    pub fn entry(&self) -> Result<Arc<Entry>> {
        match self {
            Self::Plain(entry) => Ok(entry.clone()),
            Self::Packed(body) => Ok(Entry::new(body.clone())),
            Self::Outline(outline) => Err(Error::backend(format!("the value of {:?} is missing", outline.key))),
            Self::Undecodable(failure) => {
                let (record, cause) = &**failure;
                Err(Error::Undecodable { key: record.key.to_string(), revision: record.revision, cause: cause.clone() })
            }
        }
    }

    /// The memory that the cache spends on this item.
    pub fn weight(&self) -> usize {
        /// Allocator headers, reference counts and a place in a map and in an index.
        const OVERHEAD: usize = 160;
        let own = match self {
            Self::Plain(entry) => size_of::<Entry>() + size_of::<Body>() + entry.value_len(),
            Self::Packed(body) => size_of::<Body>() + body.value.weight(),
            Self::Outline(_) => size_of::<Outline>(),
            Self::Undecodable(failure) => size_of::<Record>() + failure.0.value.len(),
        };
        OVERHEAD + own + self.key().len() + self.attributes().map_or(0, Attributes::heap_bytes)
    }
}
