//! Gives freed memory back to the system. glibc by itself returns only what lies at the end of a heap, so the memory of
//! one burst of large requests would stay taken for good.

use std::convert::Infallible;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

const TICK: Duration = Duration::from_secs(1);
/// Processor time below which a tick is calm, and below which too little has happened to be worth a trim.
const LITTLE: Duration = Duration::from_millis(20);
/// Trimming holds up allocations, so a server that stays busy does it only after this many ticks.
const BUSY_TICKS: u32 = 60;

fn work_done() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

pub async fn keep_trimmed() -> Infallible {
    let (mut trimmed_at, mut ticks) = (Duration::ZERO, 0_u32);
    loop {
        let before = work_done();
        tokio::time::sleep(TICK).await;
        let now = work_done();
        ticks = ticks.saturating_add(1);
        if now.saturating_sub(trimmed_at) >= LITTLE && (now.saturating_sub(before) < LITTLE || ticks >= BUSY_TICKS) {
            trim();
            (trimmed_at, ticks) = (work_done(), 0);
        }
    }
}

/// glibc raises the size from which a buffer is mapped by itself to the largest that it has freed. Every thread's heap
/// would then keep the buffers of its own largest request, and their sum would be the peak.
#[cfg(target_env = "gnu")]
#[expect(unsafe_code, reason = "no crate wraps this call")]
pub fn return_large_buffers_at_once() {
    // SAFETY: it takes no pointer, and locks what it changes.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 << 20);
    }
}

#[cfg(not(target_env = "gnu"))]
pub fn return_large_buffers_at_once() {}

#[cfg(target_env = "gnu")]
#[expect(unsafe_code, reason = "no crate wraps this call")]
fn trim() {
    // SAFETY: it takes no pointer, and locks what it changes.
    unsafe { libc::malloc_trim(0) };
}

#[cfg(not(target_env = "gnu"))]
fn trim() {}
