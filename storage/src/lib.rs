//! Revisioned storage with history, a watch cache and paging. It knows keys, bytes and revisions, but no HTTP and
//! no kinds.
//!
//! A [`Store`] holds named [`Collection`]s that share one [`Revision`] counter. `docs/storage.md` describes the
//! layout on disk, durability, compaction and the cache.

mod attributes;
mod backend;
mod cache;
mod codec;
mod collection;
mod compaction;
mod continue_token;
mod describe;
mod entry;
mod error;
mod item;
mod key_range;
mod list;
mod packing;
mod put;
mod quota;
mod revision;
mod scan;
mod selection;
mod staleness;
mod stats;
mod store;
mod watch;

pub use attributes::Attributes;
pub use backend::etcd::{Decoded, EtcdOptions, Layout};
#[doc(hidden)]
pub use backend::rocks::fuzzing;
pub use backend::rocks::{
    DiskSpace, Export, Import, LocalStore, Repair, close_stores_at_exit, create_successor, repair,
};
pub use codec::Codec;
pub use collection::Collection;
pub use continue_token::{ContinueToken, InvalidContinueToken};
pub use describe::Describe;
pub use entry::{Entry, EntryId, Slot};
pub use error::{Error, OpenError, Result};
pub use list::{At, Page};
pub use put::Put;
pub use revision::Revision;
pub use selection::Selection;
pub use staleness::{allowing_stale, allows_stale};
pub use stats::{CollectionStats, Stats};
pub use store::{Options, Store};
pub use watch::{Event, Start, Watch};
