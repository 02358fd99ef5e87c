//! The order of a list after a strategic merge.
//!
//! Items that the patch names keep the patch's order, and the others keep the order that they had. An unnamed item
//! goes ahead of a named one only if it was ahead of it before, so new items lead:
//!
//! ```text
//! list [a, b, c]   patch [x]      ->  [x, a, b, c]
//! list [a, b, c]   patch [b, x]   ->  [a, b, x, c]
//! ```

use std::collections::HashMap;

use crate::Value;

/// Where each identity first appears in some list.
pub(super) type Ranks = HashMap<Value, usize>;

/// Orders items, each of which comes with its identity.
pub(super) fn arrange(items: impl Iterator<Item = (Value, Value)>, wanted: &Ranks, before: &Ranks) -> Vec<Value> {
    let (mut named, mut unnamed) = (Vec::new(), Vec::new());
    for (identity, item) in items {
        let was = before.get(&identity).copied();
        match wanted.get(&identity) {
            Some(&rank) => named.push((rank, was, item)),
            None => unnamed.push((was, item)),
        }
    }
    named.sort_by_key(|(rank, ..)| *rank);
    unnamed.sort_by_key(|(was, _)| *was);

    let mut arranged = Vec::with_capacity(named.len() + unnamed.len());
    let mut unnamed = unnamed.into_iter().peekable();
    for (_, was, item) in named {
        while let Some((_, earlier)) = unnamed.next_if(|(other, _)| other.is_some() && *other < was) {
            arranged.push(earlier);
        }
        arranged.push(item);
    }
    arranged.extend(unnamed.map(|(_, item)| item));
    arranged
}
