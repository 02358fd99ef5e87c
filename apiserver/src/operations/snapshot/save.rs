//! Saving a snapshot, through the server if one runs.

use std::io::{self, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use coracle_storage::{LocalStore, OpenError};

use super::archive::Packer;
use super::error::cannot;
use super::partial_file::PartialFile;
use super::unpack::unpack;
use super::{Progress, Snapshot, SnapshotError, control, restore};

/// A server that is starting or stopping has the store and no socket.
const LOCK_PATIENCE: Duration = Duration::from_secs(10);

impl Snapshot {
    /// Writes the objects and keys of `data_dir` to `file`, which is replaced only by a whole snapshot. A server may be
    /// running on the directory. `progress` is told how many objects are done, and how many there are. It blocks.
    pub fn save(file: &Path, data_dir: &Path, progress: &mut dyn FnMut(u64, u64)) -> Result<Self, SnapshotError> {
        let started = Instant::now();
        loop {
            if let Some(server) = control::ask(data_dir)? {
                return receive(server, file, data_dir, progress);
            }
            if restore::is_unfinished(data_dir) {
                return Err(SnapshotError::NoStore { data_dir: data_dir.to_owned() });
            }
            match LocalStore::open(&data_dir.join("store")) {
                Ok(store) => {
                    let mut partial_file = PartialFile::new(file, data_dir)?;
                    let snapshot = Packer::new(&mut partial_file.file, file).pack(&store, data_dir, progress)?;
                    return partial_file.publish().map(|()| snapshot);
                }
                Err(OpenError::Locked { .. }) if started.elapsed() < LOCK_PATIENCE => {
                    std::thread::sleep(Duration::from_millis(50));
                }
                Err(OpenError::Missing { .. }) => return Err(SnapshotError::NoStore { data_dir: data_dir.to_owned() }),
                Err(error) => return Err(error.into()),
            }
        }
    }
}

/// Checks the snapshot as it arrives, since a server that dies just closes the socket.
fn receive(server: UnixStream, file: &Path, data_dir: &Path, progress: Progress) -> Result<Snapshot, SnapshotError> {
    let mut tee = Tee { server, partial_file: PartialFile::new(file, data_dir)?, write_failure: None };
    let outcome = unpack(&mut BufReader::new(&mut tee), &mut |_| Ok(()), progress);
    match (outcome, tee.write_failure) {
        (_, Some(error)) => Err(cannot("write", file)(error)),
        (Ok(snapshot), _) => tee.partial_file.publish().map(|()| snapshot),
        (Err(SnapshotError::Damaged(_) | SnapshotError::Foreign), _) => {
            Err(SnapshotError::Server("it stopped or fell silent before the end; try again".to_owned()))
        }
        (Err(error), _) => Err(error),
    }
}

struct Tee {
    server: UnixStream,
    partial_file: PartialFile,
    write_failure: Option<io::Error>,
}

impl Read for Tee {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.server.read(buffer)?;
        self.partial_file.file.write_all(&buffer[..count]).map_err(|error| self.write_failure.insert(error).kind())?;
        Ok(count)
    }
}
