//! Reads a run of objects from the cache, the backend, or both.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::backend::{Chunk, Limit, Record};
use crate::cache::load;
use crate::item::Item;
use crate::key_range::KeyRange;
use crate::store::Core;
use crate::{Collection, Result, Revision, Selection};

/// If one object in this many is wanted, reading through them all beats a seek for each.
const DENSE: usize = 8;

/// The start of a range.
pub(crate) struct Scan {
    /// Those that the selection admits, and those that are undecodable.
    pub items: Vec<Item>,
    /// The last key that was looked at.
    pub last: Option<Arc<str>>,
    /// Whether the range has a key after that which may be selected.
    pub more: bool,
}

impl Collection {
    /// The first objects of `range` as they were at `at`, which the cache has reached.
    pub(crate) async fn scan(&self, wanted: &Selection, range: &KeyRange, at: Revision, limit: Limit) -> Result<Scan> {
        tokio::task::coop::consume_budget().await;
        let Chunk { mut items, more } = match self.core.cache.scan(&self.name, wanted, range, at, limit) {
            Some(chunk) => chunk,
            None => self.read_through(range, at, limit).await?,
        };
        let (last, looked_at) = (items.last().map(|item| item.key().clone()), items.len());
        items.retain(|item| wanted.admits(item));
        let is_dense = wanted.index.is_none() && items.len() * DENSE >= looked_at;
        self.fill(&mut items, range, at, if is_dense { looked_at } else { 1 }).await?;
        Ok(Scan { items, last, more })
    }

    async fn read_through(&self, range: &KeyRange, at: Revision, limit: Limit) -> Result<Chunk<Item>> {
        let Core { backend, cache, .. } = &*self.core;
        if cache.begin_load(&self.name) {
            self.core.spawn(load(backend.clone(), cache.clone(), self.name.clone(), self.describer.clone()));
        }
        Ok(backend.range(&self.name, range, at, limit).await?.map(|record| self.describer.item(record, None)))
    }

    /// Gives each outline its value, reading `stride` records at a time.
    async fn fill(&self, items: &mut [Item], range: &KeyRange, at: Revision, stride: usize) -> Result<()> {
        let mut records = VecDeque::<Record>::new();
        for item in items {
            let Item::Outline(outline) = item else { continue };
            while records.pop_front_if(|record| record.key < outline.key).is_some() {}
            if records.is_empty() {
                let mut from = if stride == 1 { KeyRange::single(outline.key.to_string()) } else { range.clone() };
                from.skip_to(outline.key.to_string());
                records = self.core.backend.range(&self.name, &from, at, Limit::items(stride)).await?.items.into();
            }
            // An outline that stays one fails its reader.
            if let Some(record) = records.pop_front_if(|it| it.key == outline.key && it.revision == outline.revision) {
                *item = self.describer.item(record, Some(outline.attributes.clone()));
            }
        }
        Ok(())
    }
}
