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

/// Where the objects come from.
enum Source {
    Server(UnixStream),
    Store(LocalStore),
}

impl Snapshot {
    /// Writes the objects and keys of `data_dir` to `file`, which is replaced only by a whole snapshot. A server may be
    /// running on the directory. `progress` is told how many objects are done, and how many there are. It blocks.
    pub fn save(file: &Path, data_dir: &Path, progress: &mut dyn FnMut(u64, u64)) -> Result<Self, SnapshotError> {
        let source = Source::open(data_dir)?;
        let mut partial_file = PartialFile::new(file, data_dir)?;
        let snapshot = source.copy(data_dir, &mut partial_file.file, file, progress)?;
        partial_file.publish().map(|()| snapshot)
    }

    /// Like [`Self::save`], to a stream. What a failure leaves there is refused by a restore.
    pub fn save_to(
        out: &mut dyn Write,
        data_dir: &Path,
        progress: &mut dyn FnMut(u64, u64),
    ) -> Result<Self, SnapshotError> {
        let name = Path::new("-");
        let snapshot = Source::open(data_dir)?.copy(data_dir, out, name, progress)?;
        out.flush().map(|()| snapshot).map_err(cannot("write", name))
    }
}

impl Source {
    fn open(data_dir: &Path) -> Result<Self, SnapshotError> {
        let started = Instant::now();
        loop {
            if let Some(server) = control::ask(data_dir)? {
                return Ok(Source::Server(server));
            }
            if restore::is_unfinished(data_dir) {
                return Err(SnapshotError::NoStore { data_dir: data_dir.to_owned() });
            }
            match LocalStore::open(&data_dir.join("store")) {
                Ok(store) => return Ok(Source::Store(store)),
                Err(OpenError::Locked { .. }) if started.elapsed() < LOCK_PATIENCE => {
                    std::thread::sleep(Duration::from_millis(50));
                }
                Err(OpenError::Missing { .. }) => return Err(SnapshotError::NoStore { data_dir: data_dir.to_owned() }),
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// `name` stands for `out` in errors.
    fn copy(
        self,
        data_dir: &Path,
        out: &mut dyn Write,
        name: &Path,
        progress: Progress,
    ) -> Result<Snapshot, SnapshotError> {
        match self {
            Source::Server(server) => receive(server, out, name, progress),
            Source::Store(store) => Packer::new(out, name).pack(&store, data_dir, progress),
        }
    }
}

/// Checks the snapshot as it arrives, since a server that dies just closes the socket.
fn receive(
    server: UnixStream,
    out: &mut dyn Write,
    name: &Path,
    progress: Progress,
) -> Result<Snapshot, SnapshotError> {
    let mut tee = Tee { server, out, write_failure: None };
    let outcome = unpack(&mut BufReader::new(&mut tee), &mut |_| Ok(()), progress);
    match (outcome, tee.write_failure) {
        (_, Some(error)) => Err(cannot("write", name)(error)),
        (Err(SnapshotError::Damaged(_) | SnapshotError::Foreign), _) => {
            Err(SnapshotError::Server("it stopped or fell silent before the end; try again".to_owned()))
        }
        (outcome, _) => outcome,
    }
}

struct Tee<'a> {
    server: UnixStream,
    out: &'a mut dyn Write,
    write_failure: Option<io::Error>,
}

impl Read for Tee<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.server.read(buffer)?;
        self.out.write_all(&buffer[..count]).map_err(|error| self.write_failure.insert(error).kind())?;
        Ok(count)
    }
}
