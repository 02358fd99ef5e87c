//! A snapshot on its way to disk. It has its name only once it is whole and durable.

use std::fs::File;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::SnapshotError;
use super::error::cannot;

const PREFIX: &str = ".coracle-snapshot-";
const SUFFIX: &str = ".partial";

/// Dropping it removes the file.
pub(super) struct PartialFile {
    /// Has mode 0600.
    pub(super) file: NamedTempFile,
    directory: PathBuf,
    pub(super) target: PathBuf,
}

impl PartialFile {
    pub(super) fn new(target: &Path, data_dir: &Path) -> Result<Self, SnapshotError> {
        let refuse = |problem| Err(SnapshotError::Target { path: target.to_owned(), problem });
        if target.symlink_metadata().is_ok_and(|found| !found.is_file()) {
            return refuse("it exists and is no plain file");
        }
        let absolute = std::path::absolute(target).map_err(cannot("write", target))?;
        let directory = absolute.parent().unwrap_or(&absolute).to_owned();
        let is_within = |own: PathBuf| directory.canonicalize().is_ok_and(|directory| directory.starts_with(own));
        if ["store", "pki"].into_iter().filter_map(|name| data_dir.join(name).canonicalize().ok()).any(is_within) {
            return refuse("it is among the files that are saved");
        }
        let file = tempfile::Builder::new().prefix(PREFIX).suffix(SUFFIX).tempfile_in(&directory);
        let file = file.map_err(cannot("write", target))?;
        // Tells `sweep` that it is in use. Without locks on the file system, nothing is swept.
        let _ = file.as_file().lock();
        sweep(&directory, file.path());
        Ok(Self { file, directory, target: target.to_owned() })
    }

    pub(super) fn publish(self) -> Result<(), SnapshotError> {
        let publish = || {
            self.file.as_file().sync_all()?;
            self.file.persist(&self.target)?;
            File::open(&self.directory)?.sync_all()
        };
        publish().map_err(cannot("write", &self.target))
    }
}

/// Removes what killed processes have left. One that cannot be removed is somebody else's.
fn sweep(directory: &Path, own: &Path) {
    for entry in directory.read_dir().into_iter().flatten().flatten() {
        let is_partial =
            entry.file_name().to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX));
        // An empty one may be about to be locked.
        let is_begun = || entry.metadata().is_ok_and(|found| found.is_file() && found.len() > 0);
        let path = entry.path();
        if is_partial && path != own && is_begun() && File::open(&path).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = std::fs::remove_file(path);
        }
    }
}
