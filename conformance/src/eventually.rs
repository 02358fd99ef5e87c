//! Waiting on a condition, with a deadline.

use std::time::{Duration, Instant};

use anyhow::Result;

/// Repeats `attempt` until it succeeds. After `patience` it fails with the last error.
pub async fn eventually<T>(patience: Duration, mut attempt: impl AsyncFnMut() -> Result<T>) -> Result<T> {
    let started = Instant::now();
    loop {
        match attempt().await {
            Ok(value) => return Ok(value),
            Err(error) if started.elapsed() >= patience => return Err(error.context(format!("after {patience:?}"))),
            Err(_) => {}
        }
        // The pause grows with the wait, so that a short one ends promptly and a long one costs little.
        tokio::time::sleep((started.elapsed() / 5).clamp(Duration::from_millis(10), Duration::from_secs(2))).await;
    }
}
