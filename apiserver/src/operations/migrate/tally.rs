//! A fingerprint of each collection, by which a copy is compared with what was meant to be written.

use std::collections::BTreeMap;
use std::time::Instant;

use super::{Migration, Outcome, refusal};

/// By collection: the number of keys, and the sum of their hashes, which does not depend on their order.
pub(super) struct Tally {
    collections: BTreeMap<String, (u64, u128)>,
    started: Instant,
}

impl Default for Tally {
    fn default() -> Self {
        Tally { collections: BTreeMap::new(), started: Instant::now() }
    }
}

impl Tally {
    pub(super) fn add(&mut self, collection: &str, key: &str, value: &[u8]) {
        let hash = openssl::sha::sha256(&[&key.len().to_be_bytes(), key.as_bytes(), value].concat());
        let (count, sum) = self.collections.entry(collection.to_owned()).or_default();
        *count += 1;
        *sum = sum.wrapping_add(hash[..16].iter().fold(0, |number, &byte| number << 8 | u128::from(byte)));
    }

    pub(super) fn counts(&self) -> BTreeMap<String, u64> {
        self.collections.iter().map(|(name, (count, _))| (name.clone(), *count)).collect()
    }

    pub(super) fn check(&self, found: &Tally, migration: &Migration) -> Outcome<()> {
        for name in self.collections.keys().chain(found.collections.keys()) {
            let [written, read] = [self, found].map(|tally| tally.collections.get(name).copied().unwrap_or_default());
            let has_expired =
                read.0 < written.0 && migration.ttl(name).is_some_and(|ttl| self.started.elapsed() >= ttl);
            if written != read && !has_expired {
                return Err(refusal(format_args!(
                    "the check failed: the {} {name:?} in the target are not the {} that were written; \
                     stop whatever else writes there, and run this again",
                    read.0, written.0
                )));
            }
        }
        Ok(())
    }
}
