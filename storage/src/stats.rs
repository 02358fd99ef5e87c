//! Figures for metrics.

use crate::Revision;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stats {
    pub revision: Revision,
    /// The oldest revision that can still be listed.
    pub floor: Revision,
    pub disk_bytes: u64,
    pub cache_bytes: usize,
    /// The collections that were asked for since the store opened, by name.
    pub collections: Vec<CollectionStats>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CollectionStats {
    pub name: String,
    pub objects: u64,
    pub watchers: usize,
    /// Whether the cache holds the collection's objects.
    pub cached: bool,
}
