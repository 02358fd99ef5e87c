//! The store's directory: its lock and its format marker.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layout::FORMAT_VERSION;
use crate::OpenError;

/// A file of its own, so that a store of another format is refused before RocksDB touches it.
const FORMAT_FILE: &str = "FORMAT";

/// A directory that this process has locked and that holds a store of the supported format, or none yet.
pub struct Directory {
    path: PathBuf,
    handle: File,
}

fn unwritable(dir: &Path, cause: impl std::error::Error + Send + Sync + 'static) -> OpenError {
    OpenError::Unwritable { dir: dir.to_owned(), cause: Arc::new(cause) }
}

impl Directory {
    pub fn claim(path: &Path) -> Result<Self, OpenError> {
        let handle = create(path).and_then(|()| File::open(path)).map_err(|error| unwritable(path, error))?;
        handle.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => OpenError::Locked { dir: path.to_owned() },
            TryLockError::Error(error) => unwritable(path, error),
        })?;
        let directory = Self { path: path.to_owned(), handle };
        directory.check_format()?;
        Ok(directory)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn unwritable(&self, cause: impl std::error::Error + Send + Sync + 'static) -> OpenError {
        unwritable(&self.path, cause)
    }

    pub fn corrupt(&self, detail: impl ToString) -> OpenError {
        OpenError::Corrupt { dir: self.path.clone(), detail: detail.to_string() }
    }

    /// Makes the names in the directory durable.
    pub fn sync(&self) -> io::Result<()> {
        self.handle.sync_all()
    }

    /// The files that RocksDB names `NUMBER.extension`, oldest first.
    pub fn numbered(&self, extension: &str) -> Result<Vec<PathBuf>, OpenError> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.path).map_err(|error| self.unwritable(error))? {
            let path = entry.map_err(|error| self.unwritable(error))?.path();
            let number = path.file_stem().and_then(|stem| stem.to_str()?.parse::<u64>().ok());
            if number.is_some() && path.extension().is_some_and(|found| found == extension) {
                files.push((number, path));
            }
        }
        files.sort();
        Ok(files.into_iter().map(|(_, path)| path).collect())
    }

    fn check_format(&self) -> Result<(), OpenError> {
        let has_data = !self.numbered("log")?.is_empty() || !self.numbered("sst")?.is_empty();
        let marker = match fs::read(self.path.join(FORMAT_FILE)) {
            Ok(marker) => marker,
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(self.unwritable(error)),
            Err(_) if has_data => return Err(self.missing(FORMAT_FILE)),
            Err(_) => return self.write_format().map_err(|error| self.unwritable(error)),
        };
        match String::from_utf8_lossy(&marker).trim().parse() {
            Ok(FORMAT_VERSION) if has_data => self.check_manifest(),
            Ok(FORMAT_VERSION) => Ok(()),
            Ok(found) => Err(OpenError::UnknownFormat { dir: self.path.clone(), found, supported: FORMAT_VERSION }),
            Err(_) => Err(self.corrupt(format!("its {FORMAT_FILE} file holds no version number"))),
        }
    }

    /// Without `CURRENT`, RocksDB would start an empty database over the data. Without the manifest that it names,
    /// RocksDB would blame the disk.
    fn check_manifest(&self) -> Result<(), OpenError> {
        let current = fs::read(self.path.join("CURRENT")).map_err(|error| match error.kind() {
            ErrorKind::NotFound => self.missing("CURRENT"),
            _ => self.unwritable(error),
        })?;
        let manifest = self.path.join(String::from_utf8_lossy(&current).trim());
        if manifest.is_file() { Ok(()) } else { Err(self.missing("MANIFEST")) }
    }

    fn missing(&self, file: &str) -> OpenError {
        self.corrupt(format!("its {file} file is missing"))
    }

    /// The new name becomes durable when RocksDB syncs the directory, which it does before it stores anything.
    fn write_format(&self) -> io::Result<()> {
        let draft = self.path.join(FORMAT_FILE).with_extension("new");
        let mut file = File::create(&draft)?;
        file.write_all(format!("{FORMAT_VERSION}\n").as_bytes())?;
        file.sync_all()?;
        fs::rename(draft, self.path.join(FORMAT_FILE))
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        // Closing the handle is not enough while a child process between fork and exec holds a copy of it.
        if let Err(error) = self.handle.unlock() {
            tracing::warn!(%error, "cannot unlock the store's directory");
        }
    }
}

/// Creates the directory for its owner alone, since it holds secrets.
fn create(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    File::open(path.join(".."))?.sync_all()
}

pub fn disk_bytes(path: &Path) -> u64 {
    // A file that vanishes during the walk takes no space.
    let files = fs::read_dir(path).into_iter().flatten().flatten();
    files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
}
