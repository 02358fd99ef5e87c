//! A credential in files that are replaced while the server runs.
//!
//! Requests look at the files, at most once a second, so an idle server does not.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
const MAX_FILE_BYTES: u64 = 8 << 20;

/// Is given the content of each file. Its errors must not quote them.
type Parse<T> = fn(&[Vec<u8>]) -> Result<T, String>;

pub(super) struct Reloading<T> {
    paths: Vec<PathBuf>,
    parse: Parse<T>,
    state: Mutex<State<T>>,
}

struct State<T> {
    /// From the last reading that worked.
    value: Arc<T>,
    /// What the last look found, good or bad.
    seen: Result<Vec<Vec<u8>>, String>,
    looked: Instant,
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut content = Vec::new();
    let outcome = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut content));
    match outcome.map_err(|error| format!("cannot read {}: {error}", path.display()))? as u64 {
        ..=MAX_FILE_BYTES => Ok(content),
        _ => Err(format!("{} is larger than {MAX_FILE_BYTES} bytes", path.display())),
    }
}

impl<T> Reloading<T> {
    /// `value` holds until the files give another. Without any it holds for good.
    pub(super) fn new(value: T, paths: Vec<PathBuf>, parse: Parse<T>) -> Self {
        let state = State { value: Arc::new(value), seen: Ok(Vec::new()), looked: Instant::now() };
        Reloading { paths, parse, state: Mutex::new(state) }
    }

    pub(super) fn current(&self) -> Arc<T> {
        let mut state = self.state.lock();
        if !self.paths.is_empty() && state.looked.elapsed() >= LOOK_INTERVAL {
            state.looked = Instant::now();
            let found: Result<Vec<_>, _> = self.paths.iter().map(|path| read(path)).collect();
            if found != state.seen {
                match found.as_ref().map_err(Clone::clone).and_then(|contents| (self.parse)(contents)) {
                    Ok(value) => state.value = Arc::new(value),
                    Err(error) => tracing::warn!(files = ?self.paths, error, "the earlier credential stays in use"),
                }
                state.seen = found;
            }
        }
        state.value.clone()
    }
}
