//! Keeps values compressed in memory.
//!
//! The objects of one collection are mostly alike, so each is compressed against a dictionary made of some earlier
//! ones. Unpacking is then little more than a few long copies.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use lz4_flex::block::{compress_with_dict, decompress_with_dict};
use parking_lot::Mutex;

use crate::quota::Quota;

/// A shorter value saves too little.
const SHORTEST: usize = 1 << 10;
const DICTIONARY_BYTES: usize = 16 << 10;
/// A value that shrinks by less than this factor calls for a new dictionary.
const GOOD_RATIO: usize = 8;
/// A dictionary lives as long as any value that uses it, so it first has to serve this many times its own size.
const SERVICE: usize = 8;

pub(crate) enum Packed {
    Plain(Bytes),
    Lz4 { block: Box<[u8]>, length: usize, dictionary: Option<Arc<Dictionary>> },
}

impl Packed {
    pub fn unpack(&self) -> Bytes {
        match self {
            Self::Plain(bytes) => bytes.clone(),
            Self::Lz4 { block, length, dictionary } => decompress_with_dict(block, *length, text(dictionary))
                .expect("the block was made with this dictionary, and has never left memory")
                .into(),
        }
    }

    /// The length of the value.
    pub fn len(&self) -> usize {
        match self {
            Self::Plain(bytes) => bytes.len(),
            Self::Lz4 { length, .. } => *length,
        }
    }

    /// The memory that it takes.
    pub fn weight(&self) -> usize {
        match self {
            Self::Plain(bytes) => bytes.len(),
            Self::Lz4 { block, .. } => block.len(),
        }
    }
}

pub(crate) struct Dictionary {
    text: Box<[u8]>,
    quota: Arc<Quota>,
}

fn text(dictionary: &Option<Arc<Dictionary>>) -> &[u8] {
    dictionary.as_ref().map_or(&[], |dictionary| &dictionary.text)
}

impl Drop for Dictionary {
    fn drop(&mut self) {
        self.quota.give_back(self.text.len());
    }
}

/// Packs the values of one collection, and their other encodings.
pub(crate) struct Packer {
    /// The part of the cache's budget that pays for dictionaries and for other encodings.
    pub quota: Arc<Quota>,
    enabled: bool,
    /// By the form of the encoding. `None` is for the values themselves.
    series: Mutex<BTreeMap<Option<u8>, Series>>,
}

#[derive(Default)]
struct Series {
    dictionary: Option<Arc<Dictionary>>,
    /// How many bytes of blocks have been made with it.
    served: usize,
}

impl Packer {
    pub fn new(quota: Arc<Quota>, enabled: bool) -> Self {
        Self { quota, enabled, series: Mutex::default() }
    }

    /// `None` if packing does not pay.
    pub fn pack(&self, form: Option<u8>, value: &[u8]) -> Option<Packed> {
        if !self.enabled || value.len() < SHORTEST {
            return None;
        }
        let dictionary = self.series.lock().entry(form).or_default().dictionary.clone();
        let compressed = compress_with_dict(value, text(&dictionary));
        if compressed.len() > value.len() / 4 * 3 {
            return None;
        }
        self.learn(form, value, compressed.len());
        // The buffer was shrunk in place, and the gap behind it is of little use to the allocator.
        Some(Packed::Lz4 { block: compressed.as_slice().into(), length: value.len(), dictionary })
    }

    fn learn(&self, form: Option<u8>, value: &[u8], packed: usize) {
        let mut series = self.series.lock();
        let series = series.entry(form).or_default();
        series.served += packed;
        let earlier = text(&series.dictionary);
        if packed * GOOD_RATIO <= value.len() || series.served < value.len() + SERVICE * earlier.len() {
            return;
        }
        let sample = &value[..value.len().min(DICTIONARY_BYTES)];
        let kept = &earlier[earlier.len().saturating_sub(DICTIONARY_BYTES - sample.len())..];
        if self.quota.take(kept.len() + sample.len()) {
            let dictionary = Dictionary { text: [kept, sample].concat().into(), quota: self.quota.clone() };
            *series = Series { dictionary: Some(Arc::new(dictionary)), served: 0 };
        }
    }
}
