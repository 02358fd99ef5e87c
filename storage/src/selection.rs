//! Which objects of a collection a list or a watch is about.

use std::fmt;
use std::sync::Arc;

use crate::item::Item;
use crate::key_range::KeyRange;
use crate::{Attributes, Entry};

type Matcher = Arc<dyn Fn(&str, &Attributes) -> bool + Send + Sync>;
type Filter = Arc<dyn Fn(&Entry) -> bool + Send + Sync>;

/// A range of keys, optionally narrowed by what the objects hold.
#[derive(Clone)]
pub struct Selection {
    pub(crate) range: KeyRange,
    pub(crate) index: Option<(String, String)>,
    matchers: Vec<Matcher>,
    filters: Vec<Filter>,
    pub(crate) counted: bool,
    pub(crate) page_bytes: usize,
    pub(crate) major_only: bool,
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
        let (matchers, filters) = (Vec::new(), Vec::new());
        Self { range, index: None, matchers, filters, counted: true, page_bytes: usize::MAX, major_only: false }
    }

    /// Keeps the entries that `filter`, and every filter before it, accepts.
    #[must_use]
    pub fn filter(mut self, filter: Arc<dyn Fn(&Entry) -> bool + Send + Sync>) -> Self {
        self.filters.push(filter);
        self
    }

    /// A filter on the key and the attributes alone. The values that it refuses need not be read.
    #[must_use]
    pub fn matching(mut self, matcher: impl Fn(&str, &Attributes) -> bool + Send + Sync + 'static) -> Self {
        self.matchers.push(Arc::new(matcher));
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

    /// Ends a page soon after its values take this much, however many entries were asked for.
    #[must_use]
    pub fn in_pages_of(self, page_bytes: usize) -> Self {
        Self { page_bytes: page_bytes.max(1), ..self }
    }

    /// Lets a watch sleep through the updates that their writers call [minor](crate::Put::is_minor). It may still get
    /// some of them.
    #[must_use]
    pub fn major_changes(self) -> Self {
        Self { major_only: true, ..self }
    }

    pub(crate) fn is_filtered(&self) -> bool {
        self.index.is_some() || !self.matchers.is_empty() || !self.filters.is_empty()
    }

    /// Whether an item from within the range may be selected, by all but its value. One that is undecodable may be.
    pub(crate) fn admits(&self, item: &Item) -> bool {
        let Some(attributes) = item.attributes() else { return true };
        self.index.as_ref().is_none_or(|(field, value)| attributes.field(field).unwrap_or_default() == value)
            && self.matchers.iter().all(|matcher| matcher(item.key(), attributes))
    }

    /// Whether an entry that was admitted is selected.
    pub(crate) fn passes(&self, entry: &Entry) -> bool {
        self.filters.iter().all(|filter| filter(entry))
    }
}

impl fmt::Debug for Selection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Selection")
            .field("range", &self.range)
            .field("index", &self.index)
            .field("filters", &(self.matchers.len() + self.filters.len()))
            .finish()
    }
}
