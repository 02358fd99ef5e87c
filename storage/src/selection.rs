//! Which objects of a collection a list or a watch is about.

use std::fmt;
use std::sync::Arc;

use crate::Entry;
use crate::key_range::KeyRange;

type Filter = Arc<dyn Fn(&Entry) -> bool + Send + Sync>;

/// A range of keys, optionally narrowed by what the objects hold.
#[derive(Clone)]
pub struct Selection {
    pub(crate) range: KeyRange,
    pub(crate) index: Option<(String, String)>,
    filters: Vec<Filter>,
    pub(crate) counted: bool,
}

impl Selection {
    pub fn all() -> Self {
        Self::prefix("")
    }

    /// The keys that start with `prefix`. For a namespace, that is `namespace/`.
    pub fn prefix(prefix: impl Into<String>) -> Self {
        Self::of(KeyRange::with_prefix(prefix.into()))
    }

    pub fn key(key: impl Into<String>) -> Self {
        Self::of(KeyRange::single(key.into()))
    }

    fn of(range: KeyRange) -> Self {
        Self { range, index: None, filters: Vec::new(), counted: true }
    }

    /// Keeps the entries that `filter`, and every filter before it, accepts.
    #[must_use]
    pub fn filter(mut self, filter: Arc<dyn Fn(&Entry) -> bool + Send + Sync>) -> Self {
        self.filters.push(filter);
        self
    }

    /// Keeps the entries whose `field` is `value`, where a missing field counts as empty. Unlike a filter, this lets
    /// a watch sleep through the changes of all other entries. A selection has one index: the last call decides.
    #[must_use]
    pub fn indexed(mut self, field: impl Into<String>, value: impl Into<String>) -> Self {
        self.index = Some((field.into(), value.into()));
        self
    }

    /// With `false`, pages do not say how many entries follow, which saves counting them.
    #[must_use]
    pub fn counted(self, counted: bool) -> Self {
        Self { counted, ..self }
    }

    pub(crate) fn is_filtered(&self) -> bool {
        self.index.is_some() || !self.filters.is_empty()
    }

    /// Whether an entry from within the range is selected.
    pub(crate) fn accepts(&self, entry: &Entry) -> bool {
        self.index.as_ref().is_none_or(|(field, value)| entry.attributes().field(field).unwrap_or_default() == value)
            && self.filters.iter().all(|filter| filter(entry))
    }
}

impl fmt::Debug for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Selection")
            .field("range", &self.range)
            .field("index", &self.index)
            .field("filters", &self.filters.len())
            .finish()
    }
}
