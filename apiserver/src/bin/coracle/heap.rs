//! Gives freed memory back to the system. glibc by itself returns only what lies at the end of a heap, so the memory of
//! one burst of large requests would stay taken for good.

use std::convert::Infallible;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

const TICK: Duration = Duration::from_secs(1);
/// Processor time below which a tick is calm, and below which too little has happened to be worth a trim.
const LITTLE: Duration = Duration::from_millis(20);
/// Trimming holds up allocations, so a server that stays busy does it only after this many ticks, or once it has
/// grown by this much.
const BUSY_TICKS: u32 = 60;
const GROWTH: usize = 8 << 20;
/// A server with a smaller cache is taken to be short of memory.
const SMALL_CACHE: usize = 64 << 20;

fn work_done() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

fn resident_bytes() -> usize {
    let pages = std::fs::read_to_string("/proc/self/statm").ok().and_then(|it| it.split(' ').nth(1)?.parse().ok());
    pages.unwrap_or(0) * rustix::param::page_size()
}

pub async fn keep_trimmed() -> Infallible {
    let (mut trimmed_at, mut trimmed_to, mut ticks) = (Duration::ZERO, 0, 0_u32);
    loop {
        let before = work_done();
        tokio::time::sleep(TICK).await;
        let now = work_done();
        ticks = ticks.saturating_add(1);
        let is_due =
            || now.saturating_sub(before) < LITTLE || ticks >= BUSY_TICKS || resident_bytes() > trimmed_to + GROWTH;
        if now.saturating_sub(trimmed_at) >= LITTLE && is_due() {
            trim();
            (trimmed_at, trimmed_to, ticks) = (work_done(), resident_bytes(), 0);
        }
    }
}

/// glibc raises the size from which a buffer is mapped by itself to the largest that it has freed. Every thread's heap
/// would then keep the buffers of its own largest request, and their sum would be the peak. A server that is short of
/// memory also has fewer heaps, and pays for its large buffers in page faults.
#[cfg(target_env = "gnu")]
#[expect(unsafe_code, reason = "no crate wraps this call")]
pub fn configure(cache_bytes: usize) {
    let (mapped_from, heaps) = if cache_bytes < SMALL_CACHE { (128 << 10, Some(2)) } else { (1 << 20, None) };
    // SAFETY: it takes no pointer, and locks what it changes.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, mapped_from);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 * mapped_from);
        heaps.map(|heaps| libc::mallopt(libc::M_ARENA_MAX, heaps));
    }
}

#[cfg(not(target_env = "gnu"))]
pub fn configure(_: usize) {}

#[cfg(target_env = "gnu")]
#[expect(unsafe_code, reason = "no crate wraps this call")]
fn trim() {
    // SAFETY: it takes no pointer, and locks what it changes.
    unsafe { libc::malloc_trim(0) };
}

#[cfg(not(target_env = "gnu"))]
fn trim() {}
