//! Moves work that has [announced](coracle_registry::long_work) itself as long off the threads that serve connections.
//!
//! It has a thread only while it computes. While it waits, for a webhook or for the disk, it holds nothing.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use coracle_registry::{ApiError, long_work};
use coracle_storage::{allowing_stale, allows_stale};
use futures_util::future::BoxFuture;
use tokio::sync::{Notify, Semaphore};

/// Far more than there are cores, so that the system shares those out and nothing waits for a slow policy to end.
const THREADS: usize = 32;
/// How many bytes of large objects are worked on at once, for each core. Parsed, they take many times that.
const BYTES_PER_CORE: usize = 512 << 10;

#[derive(Clone)]
pub(in crate::http) struct Threads {
    threads: Arc<Semaphore>,
    bytes: Arc<Semaphore>,
    most_bytes: usize,
}

#[derive(Default)]
struct Progress(Notify);

impl Wake for Progress {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

impl Threads {
    pub(super) fn new(cores: usize) -> Self {
        let most_bytes = cores * BYTES_PER_CORE;
        Threads { threads: Arc::new(Semaphore::new(THREADS)), bytes: Arc::new(Semaphore::new(most_bytes)), most_bytes }
    }

    /// Runs `work` here for as long as it is short.
    pub(in crate::http) fn run<T: Send + 'static, Work: Future<Output = Result<T, ApiError>> + Send + 'static>(
        &self,
        work: Work,
    ) -> impl Future<Output = Result<T, ApiError>> + use<T, Work> {
        let mut work: BoxFuture<'static, _> = Box::pin(allowing_stale(allows_stale(), work));
        let threads = self.clone();
        async move {
            let mut announced = None;
            let here = poll_fn(|context| match long_work::poll_within(&mut announced, work.as_mut(), context) {
                Poll::Pending if announced.is_some() => Poll::Ready(None),
                other => other.map(Some),
            });
            match here.await {
                Some(outcome) => outcome,
                None => Box::pin(threads.run_elsewhere(work, announced)).await,
            }
        }
    }

    async fn run_elsewhere<T: Send + 'static>(
        self,
        mut work: BoxFuture<'static, Result<T, ApiError>>,
        mut announced: Option<usize>,
    ) -> Result<T, ApiError> {
        let progress = Arc::<Progress>::default();
        loop {
            let bytes = announced.filter(|bytes| *bytes > long_work::LARGE_BYTES).map(|it| it.min(self.most_bytes));
            let room = match bytes {
                Some(bytes) => self.bytes.clone().acquire_many_owned(bytes as u32).await.ok(),
                None => None,
            };
            let (thread, waker) = (self.threads.clone().acquire_owned().await, Waker::from(progress.clone()));
            let turn = tokio::task::spawn_blocking(move || {
                let _held = (room, thread);
                let outcome = long_work::poll_within(&mut announced, work.as_mut(), &mut Context::from_waker(&waker));
                (outcome, work, announced)
            });
            let outcome;
            (outcome, work, announced) = turn.await.map_err(ApiError::internal)?;
            match outcome {
                Poll::Ready(outcome) => return outcome,
                Poll::Pending => progress.0.notified().await,
            }
        }
    }
}
