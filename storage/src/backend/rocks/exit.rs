//! Closes the databases before the process exits.
//!
//! `exit` destroys RocksDB's global objects while other threads run on, and a thread that then uses them aborts the
//! process. Exit handlers run in the reverse of the order in which they were added, those destructors among them. So
//! the one here is added again after RocksDB has made its objects. This is the crate's only global state.

use std::sync::{Arc, Once, Weak};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use rocksdb::DBRecoveryMode;

use super::{Shared, tuning};

/// The thread that exits may be the very one that is waited for.
const PATIENCE: Duration = Duration::from_secs(5);

static STATE: Mutex<State> = Mutex::new(State { process: 0, exiting: false, busy: 0, stores: Vec::new() });
static IDLE: Condvar = Condvar::new();

struct State {
    /// A forked child inherits the handler, but not the threads, and the stores are not its own.
    process: u32,
    exiting: bool,
    busy: usize,
    stores: Vec<Weak<Shared>>,
}

/// Work in RocksDB that no store's lock covers, such as opening and closing. An exit waits for it.
pub struct Busy(());

impl Busy {
    /// `None` once the process is exiting.
    pub fn begin() -> Option<Self> {
        close_stores_at_exit();
        let mut state = STATE.lock();
        (!state.exiting).then(|| {
            state.busy += 1;
            Self(())
        })
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        STATE.lock().busy -= 1;
        IDLE.notify_all();
    }
}

/// Makes it safe for the process to exit while stores are open. Opening one does this too, but on another thread:
/// call it first if the process may exit before that has begun.
pub fn close_stores_at_exit() {
    static ADDED: Once = Once::new();
    ADDED.call_once(|| {
        STATE.lock().process = std::process::id();
        // This makes most of the global objects. Opening reports a failure.
        drop(tuning::options(DBRecoveryMode::PointInTime));
        add_handler();
    });
}

/// The first database has made the rest of the global objects.
pub fn opened() {
    static ADDED: Once = Once::new();
    ADDED.call_once(add_handler);
}

pub fn register(shared: Shared) -> Arc<Shared> {
    let (shared, mut state) = (Arc::new(shared), STATE.lock());
    state.stores.retain(|store| store.strong_count() > 0);
    state.stores.push(Arc::downgrade(&shared));
    shared
}

pub fn has_begun() -> bool {
    STATE.lock().exiting
}

#[expect(unsafe_code, reason = "the standard library has no exit handlers")]
fn add_handler() {
    // SAFETY: the handler lives as long as the program, and does not unwind.
    unsafe { libc::atexit(close_all) };
}

/// It logs nothing: the subscriber may need thread-local values, and those of this thread are gone.
extern "C" fn close_all() {
    let deadline = Instant::now() + PATIENCE;
    let Some(mut state) = STATE.try_lock_until(deadline) else { return };
    if state.process != std::process::id() || std::mem::replace(&mut state.exiting, true) {
        return;
    }
    IDLE.wait_while_until(&mut state, |state| state.busy > 0, deadline);
    let stores: Vec<_> = state.stores.iter().filter_map(Weak::upgrade).collect();
    drop(state);
    for store in &stores {
        // This ends a long merge too, whose caller holds the lock.
        if let Some(db) = store.db.try_read_recursive_until(deadline).as_deref().and_then(Option::as_ref) {
            db.cancel_all_background_work(true);
        }
    }
    for store in &stores {
        if let Some(mut db) = store.db.try_write_until(deadline) {
            *db = None;
        }
    }
}
