//! The task behind an informer: list, follow, and start again after a failure.

use std::collections::HashSet;
use std::convert::Infallible;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use coracle_registry::{ApiError, Reason};
use coracle_storage::{Event, Selection, Start};
use futures_util::FutureExt;

use super::monitor::Reporter;
use super::{Progress, Shared, Subscription};
use crate::Backoff;

const BACKOFF: Backoff = Backoff::doubling(Duration::from_millis(50), Duration::from_secs(5));

pub(super) struct Feed<T> {
    subscription: Subscription<T>,
    shared: Arc<Shared<T>>,
    reporter: Reporter,
    backoff: Backoff,
}

impl<T> Feed<T> {
    pub(super) fn new(subscription: Subscription<T>, shared: Arc<Shared<T>>, reporter: Reporter) -> Self {
        Feed { subscription, shared, reporter, backoff: BACKOFF }
    }

    pub(super) async fn run(mut self) -> Infallible {
        loop {
            let outcome = AssertUnwindSafe(self.follow()).catch_unwind().await;
            let Err(error) = outcome.unwrap_or_else(|_| Err(ApiError::internal("a digest or a handler panicked")));
            // Falling behind the history is cured by listing again, so readers wait for that instead of failing.
            let progress = match error.reason {
                Reason::Expired => Progress::Listing,
                _ => Progress::Failed(format!("the informer {} is failing: {error}", self.reporter.name())),
            };
            self.reporter.failed(&error.message);
            self.shared.progress.send_replace(progress);
            tokio::time::sleep(self.backoff.next_pause()).await;
        }
    }

    async fn follow(&mut self) -> Result<Infallible, ApiError> {
        let endpoint = self.subscription.endpoint.clone();
        let selection = if self.shared.lifecycle_only { Selection::all().major_changes() } else { Selection::all() };
        let mut watch = endpoint.stored().watch(selection, Start::InitialState { not_older_than: None }).await?;
        // While listing: the keys from before that the listing has not confirmed yet.
        let mut unconfirmed: Option<HashSet<String>> = Some(self.shared.items.read().keys().cloned().collect());
        loop {
            for event in watch.next().await? {
                match event {
                    Event::Added(entry) | Event::Modified(entry) => {
                        unconfirmed.as_mut().map(|keys| keys.remove(entry.key()));
                        self.set(entry.key(), (self.subscription.digest)(&endpoint, &entry)?);
                    }
                    Event::Deleted { entry, .. } => self.set(entry.key(), None),
                    Event::InitialStateEnd(_) => {
                        unconfirmed.take().into_iter().flatten().for_each(|key| self.set(&key, None))
                    }
                    _ => {}
                }
            }
            if let Some(revision) = watch.progress().filter(|_| unconfirmed.is_none()) {
                self.shared.progress.send_replace(Progress::Reached(revision));
                self.reporter.succeeded();
                self.backoff.reset();
            }
            tokio::task::consume_budget().await;
        }
    }

    fn set(&self, key: &str, digest: Option<T>) {
        let new = digest.map(Arc::new);
        let old = match &new {
            Some(new) => self.shared.items.write().insert(key.to_owned(), new.clone()),
            None => self.shared.items.write().remove(key),
        };
        if let Some(handler) = self.subscription.handler.as_ref().filter(|_| old.is_some() || new.is_some()) {
            handler(key, old.as_ref(), new.as_ref());
        }
    }
}
