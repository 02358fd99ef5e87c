//! What can be chosen about the health of the server's own informers.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

/// How failures of the server's own informers are reported.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct InformerOptions {
    /// How long an informer must have been failing before its health check fails.
    pub failure_window: Duration,
    /// Told of each failure at once, whatever the window.
    pub on_error: Option<InformerErrorCallback>,
}

impl Default for InformerOptions {
    fn default() -> Self {
        InformerOptions { failure_window: Duration::from_secs(10), on_error: None }
    }
}

/// One failed attempt of an informer to list or watch. The informer goes on trying.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct InformerError {
    /// `OWNER/RESOURCE`, as in its health check and its metrics.
    pub informer: String,
    pub message: String,
    /// Failures since the last success, this one included.
    pub failures: u32,
    pub last_success: Option<SystemTime>,
}

/// A function that is told of informers' failures, one at a time, on a thread of its own.
///
/// It may block or panic: no informer waits for it. Failures that it is too slow for are dropped and counted.
#[derive(Clone)]
pub struct InformerErrorCallback(pub(super) Arc<dyn Fn(&InformerError) + Send + Sync>);

impl InformerErrorCallback {
    pub fn new(callback: impl Fn(&InformerError) + Send + Sync + 'static) -> Self {
        InformerErrorCallback(Arc::new(callback))
    }
}

impl fmt::Debug for InformerErrorCallback {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("InformerErrorCallback")
    }
}
