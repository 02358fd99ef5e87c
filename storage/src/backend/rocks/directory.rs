//! The store's directory: its lock, its format marker and its files.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::exit::Busy;
use super::layout::FORMAT_VERSION;
use super::reserve::{RESERVE_FILE, allocate};
use crate::OpenError;

/// A file of its own, so that a store of another format is refused before RocksDB touches it.
const FORMAT_FILE: &str = "FORMAT";
/// Exists while `repair` builds the store anew.
pub const REPAIRING_FILE: &str = "REPAIRING";
/// What opening writes beside the table that it makes of the logs, with room for some writes after it.
pub const ROOM_TO_OPEN: u64 = 256 << 10;

/// A directory that this process has locked.
pub struct Directory {
    path: PathBuf,
    handle: File,
}

fn unwritable(dir: &Path, cause: impl std::error::Error + Send + Sync + 'static) -> OpenError {
    OpenError::Unwritable { dir: dir.to_owned(), cause: Arc::new(cause) }
}

impl Directory {
    /// One that holds a store of the supported format, or none yet.
    pub fn claim(path: &Path) -> Result<Self, OpenError> {
        // It holds secrets.
        DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(|error| unwritable(path, error))?;
        let directory = Self::lock(path)?;
        directory.check_format()?;
        if !path.join(FORMAT_FILE).exists() {
            directory
                .sync_parents()
                .and_then(|()| directory.write_format())
                .map_err(|error| unwritable(path, error))?;
        }
        Ok(directory)
    }

    /// One that holds something, in whatever state.
    pub fn existing(path: &Path) -> Result<Self, OpenError> {
        match fs::read_dir(path).map(|mut entries| entries.next()) {
            Ok(Some(_)) => Self::lock(path),
            Err(error) if error.kind() != ErrorKind::NotFound => Err(unwritable(path, error)),
            _ => Err(OpenError::Missing { dir: path.to_owned() }),
        }
    }

    fn lock(path: &Path) -> Result<Self, OpenError> {
        let handle = File::open(path).map_err(|error| unwritable(path, error))?;
        handle.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => OpenError::Locked { dir: path.to_owned() },
            TryLockError::Error(error) => unwritable(path, error),
        })?;
        Ok(Self { path: path.to_owned(), handle })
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

    /// Fails once the process is exiting.
    pub fn busy(&self) -> Result<Busy, OpenError> {
        Busy::begin().ok_or_else(|| self.unwritable(io::Error::other("the process is exiting")))
    }

    /// Makes the names in the directory durable.
    pub fn sync(&self) -> io::Result<()> {
        self.handle.sync_all()
    }

    /// Any of them may be new, made by this start or by one that was cut short. One that cannot be read is not.
    fn sync_parents(&self) -> io::Result<()> {
        let (mut path, mut child) = (self.path.join(".."), self.handle.metadata()?);
        while let Ok(directory) = File::open(&path) {
            let parent = directory.metadata()?;
            if parent.dev() != child.dev() || parent.ino() == child.ino() {
                break;
            }
            directory.sync_all()?;
            path.push("..");
            child = parent;
        }
        Ok(())
    }

    /// The files named `NUMBER.extension`, oldest first.
    pub fn numbered(&self, extension: &str) -> Result<Vec<PathBuf>, OpenError> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.path).map_err(|error| self.unwritable(error))? {
            let path = entry.map_err(|error| self.unwritable(error))?.path();
            if number(&path).is_some() && path.extension().is_some_and(|found| found == extension) {
                files.push(path);
            }
        }
        files.sort_by_key(|path| number(path));
        Ok(files)
    }

    fn has_data(&self) -> Result<bool, OpenError> {
        Ok(!self.numbered("log")?.is_empty() || !self.numbered("sst")?.is_empty())
    }

    pub fn check_format(&self) -> Result<(), OpenError> {
        if self.path.join(REPAIRING_FILE).exists() {
            return Err(self.corrupt("a repair of it was interrupted"));
        }
        let marker = match fs::read(self.path.join(FORMAT_FILE)) {
            Ok(marker) => marker,
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(self.unwritable(error)),
            Err(_) if self.has_data()? => return Err(self.missing(FORMAT_FILE)),
            Err(_) => return Ok(()),
        };
        match String::from_utf8_lossy(&marker).trim().parse() {
            Ok(FORMAT_VERSION) => Ok(()),
            Ok(found) => Err(OpenError::UnknownFormat { dir: self.path.clone(), found, supported: FORMAT_VERSION }),
            Err(_) => Err(self.corrupt(format!("its {FORMAT_FILE} file holds no version number"))),
        }
    }

    /// `None` if RocksDB has yet to make its database. Without `CURRENT`, it would start an empty one over the data.
    /// Without the manifest that `CURRENT` names, it would blame the disk.
    pub fn manifest(&self) -> Result<Option<PathBuf>, OpenError> {
        let current = match fs::read(self.path.join("CURRENT")) {
            Ok(current) => current,
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(self.unwritable(error)),
            Err(_) if self.has_data()? => return Err(self.missing("CURRENT")),
            Err(_) => return Ok(None),
        };
        let manifest = self.path.join(String::from_utf8_lossy(&current).trim());
        if manifest.is_file() { Ok(Some(manifest)) } else { Err(self.missing("MANIFEST")) }
    }

    fn missing(&self, file: &str) -> OpenError {
        self.corrupt(format!("its {file} file is missing"))
    }

    pub fn write_format(&self) -> io::Result<()> {
        self.write_file(FORMAT_FILE, &format!("{FORMAT_VERSION}\n"))
    }

    /// The file is whole or absent at every moment, and durable at the end.
    pub fn write_file(&self, name: &str, content: &str) -> io::Result<()> {
        let draft = self.path.join(name).with_extension("new");
        let mut file = File::create(&draft)?;
        file.write_all(content.as_bytes())?;
        file.sync_all()?;
        fs::rename(draft, self.path.join(name))?;
        self.sync()
    }

    /// The most that opening the database writes.
    pub fn room_to_open(&self) -> u64 {
        let logs = self.numbered("log").unwrap_or_default();
        ROOM_TO_OPEN + logs.iter().filter_map(|log| log.metadata().ok()).map(|log| log.len()).sum::<u64>()
    }

    /// Tests whether the disk takes `room` bytes. Its free space alone does not tell: there are quotas, reserves for
    /// root, inodes and failing devices.
    pub fn probe(&self, room: u64) -> io::Result<()> {
        let path = self.path.join("PROBE");
        let mut file = File::create(&path)?;
        fs::remove_file(path)?;
        allocate(&file, 0..room)?;
        file.write_all(&[1])?;
        file.sync_all()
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

pub fn number(file: &Path) -> Option<u64> {
    file.file_stem()?.to_str()?.parse().ok()
}

/// Copies a file that will not change, by a link if the file system has them: that needs no space.
pub fn keep(file: &Path, copy: &Path) -> io::Result<()> {
    if copy.exists() {
        fs::remove_file(copy)?;
    }
    fs::hard_link(file, copy).or_else(|_| copy_synced(file, copy))
}

pub fn copy_synced(file: &Path, copy: &Path) -> io::Result<()> {
    fs::copy(file, copy)?;
    File::open(copy)?.sync_all()
}

pub fn cut(file: &Path, length: usize) -> io::Result<()> {
    let file = File::options().write(true).open(file)?;
    file.set_len(length as u64)?;
    file.sync_all()
}

pub fn disk_bytes(path: &Path) -> u64 {
    // A file that vanishes during the walk takes no space.
    let files = fs::read_dir(path).into_iter().flatten().flatten().filter(|file| file.file_name() != RESERVE_FILE);
    files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
}
