//! Snapshots: one file that holds a data directory's objects and keys. `docs/reliability.md` describes them.

mod archive;
mod control;
mod error;
mod inspect;
mod partial_file;
mod restore;
mod save;
mod schedule;
mod unpack;

use std::path::Path;

use coracle_runtime::Runtime;
use coracle_storage::Store;

pub use self::archive::Snapshot;
pub use self::error::SnapshotError;
pub use self::inspect::SnapshotContents;
pub(crate) use self::restore::refuse_unfinished;
pub use self::schedule::SnapshotSchedule;
use crate::base::StartError;

/// Is told how many objects are done, and how many there are.
type Progress<'a> = &'a mut dyn FnMut(u64, u64);

/// Answers `coracle snapshot save`, and takes the scheduled snapshots.
///
/// `data_dir` is absolute.
pub(crate) fn start(
    schedule: &SnapshotSchedule,
    runtime: &Runtime,
    store: &Store,
    data_dir: &Path,
) -> Result<(), StartError> {
    schedule::start(schedule, runtime, store, data_dir)?;
    control::start(runtime, store, data_dir.to_owned());
    Ok(())
}
