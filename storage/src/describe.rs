//! Turns stored records into items, with the help of the collection's owner.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::backend::Record;
use crate::entry::Body;
use crate::item::Item;
use crate::packing::Packer;
use crate::quota::Quota;
use crate::{Attributes, Entry};

/// Reads the labels and selectable fields out of a value. They are never stored, so they may differ between releases.
///
/// It runs on any thread, the writer's included, so it must be quick and must not call into the store.
pub trait Describe: Send + Sync {
    fn describe(&self, key: &str, value: &[u8]) -> Result<Attributes, Box<dyn std::error::Error + Send + Sync>>;

    /// The field by which the cache files the objects, so that a list that is [`crate::Selection::indexed`] by it costs
    /// by its own size.
    fn indexed_field(&self) -> Option<&str> {
        None
    }

    /// Whether the values are secret. They are then not compressed against each other, since the size of the cache
    /// would tell what they have in common.
    fn is_confidential(&self) -> bool {
        false
    }
}

/// Makes the items of one collection.
pub(crate) struct Describer {
    pub describe: Arc<dyn Describe>,
    packer: Arc<Packer>,
}

impl Describer {
    pub fn new(describe: Arc<dyn Describe>, quota: Arc<Quota>) -> Self {
        let packer = Packer::new(quota.clone(), !describe.is_confidential() && quota.limit() > 0);
        Self { describe, packer: Arc::new(packer) }
    }

    /// An item for one reader. `attributes` are the record's, if they are known.
    pub fn item(&self, record: Record, attributes: Option<Attributes>) -> Item {
        self.make(record, attributes, false)
    }

    /// An item for the cache to keep.
    pub fn lasting_item(&self, record: Record, attributes: Option<Attributes>) -> Item {
        self.make(record, attributes, true)
    }

    fn make(&self, record: Record, attributes: Option<Attributes>, pack: bool) -> Item {
        // One bad record must not take the writer, and with it the whole store, down.
        let describe = || {
            catch_unwind(AssertUnwindSafe(|| self.describe.describe(&record.key, &record.value)))
                .unwrap_or_else(|_| Err("the decoder panicked".into()))
        };
        let attributes = match attributes.map_or_else(describe, Ok) {
            Ok(attributes) => attributes,
            Err(cause) => return Item::Undecodable(Arc::new((record, cause.into()))),
        };
        match pack.then(|| self.packer.pack(None, &record.value)).flatten() {
            None => Item::Plain(Entry::new(Body::new(record, attributes, None, self.packer.clone()))),
            packed => Item::Packed(Body::new(record, attributes, packed, self.packer.clone())),
        }
    }
}
