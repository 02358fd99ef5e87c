//! How much is logged.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

/// The level of `--v`. Clones share it.
#[derive(Debug, Clone, Default)]
pub struct Verbosity(Arc<AtomicU8>);

impl Verbosity {
    pub fn get(&self) -> u8 {
        self.0.load(Ordering::Relaxed)
    }
}

impl From<u8> for Verbosity {
    fn from(level: u8) -> Self {
        Verbosity(Arc::new(level.into()))
    }
}
