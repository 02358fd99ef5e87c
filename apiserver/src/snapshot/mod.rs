//! Snapshots: one file that holds a data directory's objects and keys. `docs/reliability.md` describes them.

mod archive;
mod control;
mod draft;
mod error;
mod restore;
mod save;
mod schedule;
mod unpack;

pub use self::archive::Snapshot;
pub use self::error::SnapshotError;
pub(crate) use self::restore::refuse_unfinished;
pub use self::schedule::SnapshotSchedule;
use crate::host::Host;
use crate::{StartError, data_dir};

/// Is told how many objects are done, and how many there are.
type Progress<'a> = &'a mut dyn FnMut(u64, u64);

/// Answers `coracle snapshot save`, and takes the scheduled snapshots.
pub(crate) fn start(host: &Host) -> Result<(), StartError> {
    let data_dir = std::path::absolute(&host.config.data_dir).map_err(data_dir::failed(&host.config.data_dir))?;
    schedule::start(host, &data_dir)?;
    control::start(host, data_dir);
    Ok(())
}
