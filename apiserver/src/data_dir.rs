//! Files in the data directory. Only their owner can read them, and none is ever seen half written.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use crate::StartError;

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
    DirBuilder::new().recursive(true).mode(0o700).create(directory).map_err(failed(directory))
}

pub(crate) fn read(path: &Path) -> Result<Option<Vec<u8>>, StartError> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(failed(path)),
    }
}

pub(crate) fn write(path: &Path, content: &[u8], durability: Durability) -> Result<(), StartError> {
    let draft = path.with_added_extension("new");
    let write = || {
        // A leftover draft would keep its mode.
        fs::remove_file(&draft)
            .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })?;
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
        file.write_all(content)?;
        if durability == Durability::Synced {
            file.sync_all()?;
        }
        fs::rename(&draft, path)?;
        match path.parent() {
            Some(directory) if durability == Durability::Synced => File::open(directory)?.sync_all(),
            _ => Ok(()),
        }
    };
    write().map_err(failed(path))
}
