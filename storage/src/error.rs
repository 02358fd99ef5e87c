//! What can go wrong while opening a store and while using it.

use std::path::PathBuf;
use std::sync::Arc;

use crate::{ContinueToken, Revision};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Shared, because one failure can reach many writers or watchers.
pub(crate) type Cause = Arc<dyn std::error::Error + Send + Sync>;

const CURES: &str = "run `coracle repair` to keep what is left, or `coracle snapshot restore` to go back to a backup";

/// Why an operation on an open store failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("the key already exists")]
    AlreadyExists,
    #[error("the key does not exist")]
    NotFound,
    #[error("the key has changed since the expected revision")]
    Conflict,
    /// The history is gone. `floor` is the oldest revision at which the same request works.
    #[error("too old resource version: {requested} ({floor})")]
    Expired { requested: Revision, floor: Revision },
    /// The snapshot of a paged list is gone. `fresh` goes on from the same key at the present.
    #[error("the continue token is too old to give a consistent list")]
    ContinueExpired { fresh: ContinueToken },
    /// The revision is ahead of the store.
    #[error("Too large resource version: {requested}, current: {present}")]
    TooLarge { requested: Revision, present: Revision },
    /// [`Describe`](crate::Describe) refused a value. For a stored one, `revision` is what a delete must expect.
    /// For a value that was about to be written, it is 0.
    #[error("the record {key:?} cannot be decoded: {cause}")]
    Undecodable { key: String, revision: Revision, cause: Cause },
    #[error("a record of {size} bytes is over the limit of {limit}")]
    Oversized { size: usize, limit: usize },
    /// etcd does not tell its limit, which is `--max-request-bytes`.
    #[error("etcdserver: request is too large: a record of {size} bytes is over etcd's limit")]
    OversizedForEtcd { size: usize },
    #[error("the store is closed")]
    Closed,
    /// A file of the store fails its checksum.
    #[error("the store is corrupt: {0}; stop the server, then {CURES}")]
    Corrupt(Cause),
    /// Nothing was written.
    #[error("etcd is unavailable: {0}")]
    Unavailable(Cause),
    #[error("etcd did not confirm the write, which may or may not take effect: {0}")]
    OutcomeUnknown(Cause),
    /// The disk or the database failed.
    #[error("the storage backend failed: {0}")]
    Backend(Cause),
}

impl Error {
    pub(crate) fn unavailable(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Unavailable(cause.into().into())
    }

    pub(crate) fn backend(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self::Backend(cause.into().into())
    }
}

/// Why a store did not open. Each message is one line that names the cause and the cure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    #[error("the store in {dir:?} is locked by another process; stop that process or use another data directory")]
    Locked { dir: PathBuf },
    #[error(
        "cannot write to the store in {dir:?}: {cause}; check its owner, permissions and free space, \
         or use another data directory"
    )]
    Unwritable { dir: PathBuf, cause: Cause },
    #[error(
        "the store in {dir:?} has format version {found}, and this release reads version {supported}; \
         run the release that wrote it or use another data directory"
    )]
    UnknownFormat { dir: PathBuf, found: u32, supported: u32 },
    #[error("the store in {dir:?} is corrupt: {}; {CURES}", .detail.escape_debug())]
    Corrupt { dir: PathBuf, detail: String },
    #[error("cannot use etcd: {}; check that it runs, its endpoints and the certificates", .0.escape_debug())]
    Etcd(String),
    /// Opening would silently lose acknowledged writes.
    #[error(
        "the write-ahead log {log:?} is corrupt at byte {offset}, and acknowledged writes follow the damage; {CURES}"
    )]
    DamagedLog {
        log: PathBuf,
        offset: usize,
        /// Creating this file makes the next opening give those writes up.
        consent: PathBuf,
    },
    #[error("there is no store in {dir:?}; check --data-dir")]
    Missing { dir: PathBuf },
}
