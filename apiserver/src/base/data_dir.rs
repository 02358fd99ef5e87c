//! Files in the data directory. Only their owner can read them, and each is replaced whole if the disk has room.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::io::Errno;

use crate::base::StartError;

/// Whether a file must outlive a power cut, or is made anew at each start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Durability {
    Synced,
    Disposable,
}

pub(crate) fn failed(path: &Path) -> impl FnOnce(io::Error) -> StartError {
    move |source| StartError::DataDir { path: path.to_owned(), source }
}

pub(crate) fn create(directory: &Path) -> Result<(), StartError> {
    create_synced(directory).map_err(failed(directory))
}

/// Makes a directory and its missing parents, so that they outlive a power cut.
pub(crate) fn create_synced(directory: &Path) -> io::Result<()> {
    if directory.is_dir() {
        return Ok(());
    }
    let directory = std::path::absolute(directory)?;
    let parent = directory.parent().unwrap_or(&directory);
    if !parent.exists() && parent != directory {
        create_synced(parent)?;
    }
    create_new(&directory).or_else(|error| if directory.is_dir() { Ok(()) } else { Err(error) })?;
    File::open(parent)?.sync_all()
}

pub(crate) fn create_new(directory: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(directory)
}

/// Removes a file if there is one.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path).or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>, StartError> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(failed(path)),
    }
}

/// A disposable file does not keep a server from starting on a full or failing disk.
pub(crate) fn write(path: &Path, content: &[u8], durability: Durability) -> Result<(), StartError> {
    match replace(path, content, durability) {
        Err(error) if durability == Durability::Disposable && is_the_disks_fault(&error) => {
            tracing::warn!(?path, %error, "cannot write a file; it is missing or out of date until the next start");
            Ok(())
        }
        outcome => outcome.map_err(failed(path)),
    }
}

/// For a file that must change on a full disk too, and that the next start mends if it is torn.
pub(crate) fn rewrite(path: &Path, content: &[u8]) -> Result<(), StartError> {
    match replace(path, content, Durability::Synced) {
        Err(error) if is_the_disks_fault(&error) && overwrite(path, content).is_ok() => Ok(()),
        outcome => outcome.map_err(failed(path)),
    }
}

pub(crate) fn replace(path: &Path, content: &[u8], durability: Durability) -> io::Result<()> {
    let draft = path.with_added_extension("new");
    let write = || {
        // A leftover draft would keep its mode.
        remove(&draft)?;
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
        file.write_all(content)?;
        if durability == Durability::Synced {
            file.sync_all()?;
        }
        fs::rename(&draft, path)
    };
    write().inspect_err(|_| drop(remove(&draft)))?;
    match path.parent() {
        Some(directory) if durability == Durability::Synced => File::open(directory)?.sync_all(),
        _ => Ok(()),
    }
}

fn is_the_disks_fault(error: &io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::NOSPC | Errno::DQUOT | Errno::ROFS | Errno::IO))
}

/// Uses the blocks that the file has. It grows first, so that the old content stays if there is no room.
fn overwrite(path: &Path, content: &[u8]) -> io::Result<()> {
    let file = OpenOptions::new().write(true).open(path)?;
    file.set_permissions(Permissions::from_mode(0o600))?;
    let old = file.metadata()?.len();
    let growth = vec![b'\n'; (content.len() as u64).saturating_sub(old) as usize];
    file.write_all_at(&growth, old)?;
    file.write_all_at(content, 0)?;
    file.set_len(content.len() as u64)
}
