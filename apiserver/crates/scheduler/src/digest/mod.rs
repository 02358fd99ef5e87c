//! What the scheduler keeps of each object.

mod amounts;
mod excerpt;
mod needs;
mod node;
mod pod;
mod selector;
mod storage;

use std::hash::{BuildHasher, Hash};

use coracle_schema::{Cursor, Text, Value};

pub use self::amounts::{Amounts, CPU, MEMORY};
pub use self::excerpt::Excerpt;
pub use self::needs::{ExtendedRequest, Needs, Spread, Stance, Term};
pub use self::node::{HOSTNAME, Node, ZONE};
pub use self::pod::{DeviceClaim, Pod, SCHEDULER_NAME};
pub use self::selector::{PodSelector, Selector};
pub use self::storage::{Attachable, Claim, SELECTED_NODE, Volume};

/// Empty for what is not a string.
pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn text(value: &Value) -> Text {
    match value {
        Value::String(text) => text.clone(),
        _ => Text::new(),
    }
}

pub fn strings(list: &Value) -> impl Iterator<Item = &str> + Clone {
    list.items().iter().map(string)
}

pub fn entries(map: &Value) -> impl Iterator<Item = (&Text, &Value)> {
    map.as_object().into_iter().flatten()
}

/// A quantity, rounded up to whole units.
pub fn units(quantity: &Value) -> i128 {
    Cursor::untyped(quantity).quantity().map_or(0, |quantity| quantity.value().into())
}

/// A hash that is the same in every run.
pub fn fingerprint(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// Implements `Deref` to the metadata.
macro_rules! has_meta {
    ($digest:ty) => {
        impl std::ops::Deref for $digest {
            type Target = coracle_cluster::Meta;

            fn deref(&self) -> &Self::Target {
                &self.meta
            }
        }
    };
}
use has_meta;
