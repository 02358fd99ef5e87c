//! Lets one task serve several parts, and poll only those that have been woken.
//!
//! The parts of a connection wake each other all the time. That costs nothing here while the task is running.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Wake, Waker};

use futures_util::task::AtomicWaker;

struct Bell {
    has_rung: AtomicBool,
    task: Arc<AtomicWaker>,
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.has_rung.swap(true, Ordering::AcqRel) {
            self.task.wake();
        }
    }
}

pub(super) struct Part {
    bell: Arc<Bell>,
    pub(super) waker: Waker,
}

impl Part {
    /// The context to poll this part with, if it has been woken.
    pub(super) fn turn(&self) -> Option<Context<'_>> {
        self.bell.has_rung.swap(false, Ordering::AcqRel).then(|| Context::from_waker(&self.waker))
    }
}

pub(super) struct Turns<const N: usize> {
    task: Arc<AtomicWaker>,
    pub(super) parts: [Part; N],
}

impl<const N: usize> Turns<N> {
    /// Each part begins as woken.
    pub(super) fn new() -> Self {
        let task = Arc::<AtomicWaker>::default();
        let parts = std::array::from_fn(|_| {
            let bell = Arc::new(Bell { has_rung: AtomicBool::new(true), task: task.clone() });
            Part { waker: bell.clone().into(), bell }
        });
        Turns { task, parts }
    }

    /// The task is running, and need not be woken.
    pub(super) fn begin(&self) {
        self.task.take();
    }

    pub(super) fn is_any_woken(&self) -> bool {
        self.parts.iter().any(|part| part.bell.has_rung.load(Ordering::Acquire))
    }

    /// Has the task polled again as soon as a part is woken.
    pub(super) fn end(&self, context: &Context<'_>) {
        self.task.register(context.waker());
        if self.is_any_woken() {
            self.task.wake();
        }
    }
}
