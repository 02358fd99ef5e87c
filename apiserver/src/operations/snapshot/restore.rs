//! Fills an empty data directory from a snapshot. A marker keeps the server out until all of it is checked and durable.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, Read};
use std::path::Path;

use coracle_storage::{Import, OpenError, Revision};

use super::error::{cannot, damaged};
use super::unpack::{Content, unpack};
use super::{Progress, Snapshot, SnapshotError};
use crate::base::StartError;
use crate::base::data_dir::{self, Durability};

const MARKER: &str = "RESTORING";
const RESTORED: [&str; 2] = ["store", "pki"];

pub(super) fn is_unfinished(data_dir: &Path) -> bool {
    data_dir.join(MARKER).exists()
}

pub(crate) fn refuse_unfinished(data_dir: &Path) -> Result<(), StartError> {
    if is_unfinished(data_dir) { Err(StartError::UnfinishedRestore { path: data_dir.to_owned() }) } else { Ok(()) }
}

impl Snapshot {
    /// Fills `data_dir`, which must be missing, empty or left by an interrupted restore. The revision moves far ahead
    /// and no history is kept, so every client lists again. `progress` is as for [`Self::save`]. It blocks.
    pub fn restore(file: &Path, data_dir: &Path, progress: &mut dyn FnMut(u64, u64)) -> Result<Self, SnapshotError> {
        Self::restore_from(&mut File::open(file).map_err(cannot("read", file))?, data_dir, progress)
    }

    /// Like [`Self::restore`], from a stream.
    pub fn restore_from(
        input: &mut dyn Read,
        data_dir: &Path,
        progress: &mut dyn FnMut(u64, u64),
    ) -> Result<Self, SnapshotError> {
        let existed = data_dir.exists();
        let directory = claim(data_dir)?;
        let outcome = fill(input, data_dir, progress);
        if outcome.is_err() && clear(data_dir).is_err() {
            // The marker stays with what could not be removed.
            return outcome;
        }
        let finish = || fs::remove_file(data_dir.join(MARKER)).and_then(|()| directory.sync_all());
        directory.sync_all().and_then(|()| finish()).map_err(cannot("write to", data_dir))?;
        if outcome.is_err() && !existed {
            // An empty directory that stays does no harm.
            let _ = fs::remove_dir(data_dir);
        }
        outcome
    }
}

/// Locks and marks the directory, and gives it a `store` that is this restore's own.
fn claim(data_dir: &Path) -> Result<File, SnapshotError> {
    let failed = |error| cannot("write to", data_dir)(error);
    let not_empty = || SnapshotError::NotEmpty { data_dir: data_dir.to_owned() };
    let directory = data_dir::create_synced(data_dir).and_then(|()| File::open(data_dir)).map_err(failed)?;
    directory.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock if is_unfinished(data_dir) => SnapshotError::Busy { data_dir: data_dir.to_owned() },
        TryLockError::WouldBlock => not_empty(),
        TryLockError::Error(error) => failed(error),
    })?;
    let is_second_try = is_unfinished(data_dir);
    for entry in fs::read_dir(data_dir).map_err(failed)? {
        let name = entry.map_err(failed)?.file_name();
        let is_leftover = is_second_try && (name == MARKER || RESTORED.iter().any(|own| name == *own));
        if !is_leftover && name != "lost+found" {
            return Err(not_empty());
        }
    }
    if is_second_try {
        clear(data_dir).map_err(failed)?;
    }
    File::create(data_dir.join(MARKER)).and_then(|_| directory.sync_all()).map_err(failed)?;
    // A server that started since the directory was looked at has made it first.
    match data_dir::create_new(&data_dir.join("store")) {
        Ok(()) => Ok(directory),
        Err(error) => {
            fs::remove_file(data_dir.join(MARKER)).map_err(failed)?;
            Err(if error.kind() == io::ErrorKind::AlreadyExists { not_empty() } else { failed(error) })
        }
    }
}

fn clear(data_dir: &Path) -> io::Result<()> {
    RESTORED.iter().map(|name| data_dir.join(name)).filter(|path| path.exists()).try_for_each(fs::remove_dir_all)
}

fn fill(input: &mut dyn Read, data_dir: &Path, progress: Progress) -> Result<Snapshot, SnapshotError> {
    let refused = |error| match error {
        OpenError::Corrupt { detail, .. } => damaged(detail),
        other => other.into(),
    };
    let mut import = Import::begin(&data_dir.join("store"))?;
    let mut take = |content: Content| match content {
        Content::Time(_) => Ok(()),
        Content::Part(part) => import.add(part).map_err(refused),
        Content::KeyFile { name, bytes } => {
            let path = data_dir.join(name);
            let parent = data_dir::create_synced(path.parent().unwrap_or(data_dir));
            parent.and_then(|()| data_dir::replace(&path, bytes, Durability::Synced)).map_err(cannot("write", &path))
        }
    };
    let saved = unpack(&mut BufReader::new(input), &mut take, progress)?;
    saved.check_count(import.objects())?;
    Ok(Snapshot { revision: import.finish(Revision::new(saved.revision)).map_err(refused)?.get(), ..saved })
}
