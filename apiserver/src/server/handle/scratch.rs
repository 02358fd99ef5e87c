//! The directory of a temporary server. It holds keys, and goes even if the process exits without stopping the server.

use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;
use std::{fs, io, process};

use parking_lot::Mutex;
use tempfile::TempDir;

/// Each with the process that made it: a forked child inherits this list.
static IN_USE: Mutex<Vec<(u32, PathBuf)>> = Mutex::new(Vec::new());

pub(super) struct Scratch(TempDir);

impl Scratch {
    #[expect(unsafe_code, reason = "the standard library has no exit handlers")]
    pub(super) fn within(parent: &Path) -> io::Result<Self> {
        static HANDLER: Once = Once::new();
        // SAFETY: the handler lives as long as the program, and does not unwind.
        HANDLER.call_once(|| _ = unsafe { libc::atexit(remove_all) });
        let dir = tempfile::Builder::new().prefix("coracle-").tempdir_in(parent)?;
        IN_USE.lock().push((process::id(), dir.path().to_owned()));
        Ok(Self(dir))
    }

    pub(super) fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        IN_USE.lock().retain(|(_, path)| path != self.path());
    }
}

extern "C" fn remove_all() {
    let Some(dirs) = IN_USE.try_lock_for(Duration::from_secs(1)) else { return };
    for (_, dir) in dirs.iter().filter(|(owner, _)| *owner == process::id()) {
        // Nobody is left to be told of a failure.
        let _ = fs::remove_dir_all(dir);
    }
}
