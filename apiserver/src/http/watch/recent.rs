//! What the watchers of one change have in common, so that only the first of them does the work.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use coracle_registry::{ApiError, Derivation, Endpoint, Object};
use coracle_storage::{EntryId, Revision, Slot};
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use parking_lot::Mutex;

use super::Change;
use crate::http::limits::Threads;
use crate::http::render::Style;

const KEPT: usize = 128;
/// The latest is kept whatever its size.
const KEPT_BYTES: usize = 512 << 10;
/// A watch that begins later asks the webhook again.
const CONVERSIONS_LAST: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(in crate::http) struct Recent {
    frames: Mutex<Ring<FrameKey, Bytes>>,
    conversions: Mutex<Ring<(EntryId, Revision, Slot), Conversion>>,
}

#[derive(PartialEq)]
pub(super) struct FrameKey {
    pub(super) entry: EntryId,
    pub(super) revision: Revision,
    pub(super) event_type: &'static str,
    pub(super) style: Style,
    /// For a Table, whose ages count in seconds.
    pub(super) second: i64,
}

/// One object of a call to a webhook. Whoever waits for the call keeps it going.
#[derive(Clone)]
struct Conversion {
    call: Shared<BoxFuture<'static, Result<Arc<[Object]>, ApiError>>>,
    position: usize,
    began: Instant,
}

struct Ring<K, V> {
    /// With the bytes of each, the latest first.
    kept: VecDeque<(K, V, usize)>,
    bytes: usize,
}

impl<K, V> Default for Ring<K, V> {
    fn default() -> Self {
        Ring { kept: VecDeque::new(), bytes: 0 }
    }
}

impl<K: PartialEq, V: Clone> Ring<K, V> {
    fn get(&self, key: &K) -> Option<V> {
        self.kept.iter().find(|kept| kept.0 == *key).map(|kept| kept.1.clone())
    }

    fn insert(&mut self, key: K, value: V, bytes: usize, room: usize) {
        while (self.kept.len() >= KEPT || self.bytes + bytes > room)
            && let Some((.., freed)) = self.kept.pop_back()
        {
            self.bytes -= freed;
        }
        self.bytes += bytes;
        self.kept.push_front((key, value, bytes));
    }
}

impl Recent {
    pub(super) fn frame(&self, key: &FrameKey) -> Option<Bytes> {
        self.frames.lock().get(key)
    }

    pub(super) fn keep_frame(&self, key: FrameKey, frame: &Bytes) {
        self.frames.lock().insert(key, frame.clone(), frame.len(), KEPT_BYTES);
    }

    /// The objects of these changes, as the endpoint's webhook converts them.
    pub(super) async fn converted(
        &self,
        threads: &Threads,
        endpoint: &Endpoint,
        changes: &[Change],
    ) -> Result<Vec<Object>, ApiError> {
        let mut objects = Vec::new();
        for Conversion { call, position, .. } in self.join_conversions(threads, endpoint, changes) {
            objects.push(call.await?[position].clone());
        }
        Ok(objects)
    }

    /// Those that nobody has asked for yet go to the webhook together.
    fn join_conversions(&self, threads: &Threads, endpoint: &Endpoint, changes: &[Change]) -> Vec<Conversion> {
        let key = |change: &Change| (change.entry.id(), change.revision, endpoint.slot(Derivation::Record));
        let holds = |conversion: &Conversion| match conversion.call.peek() {
            Some(outcome) => outcome.is_ok() && conversion.began.elapsed() < CONVERSIONS_LAST,
            None => true,
        };
        let mut ring = self.conversions.lock();
        let known: Vec<_> = changes.iter().map(|change| ring.get(&key(change)).filter(holds)).collect();
        let missing = changes.iter().zip(&known).filter(|(_, known)| known.is_none());
        let (mut objects, converter): (Vec<Object>, _) =
            (missing.map(|(it, _)| it.object()).collect(), endpoint.clone());
        let call = threads.run(async move { converter.convert_all(&mut objects).await.map(|()| objects.into()) });
        let (call, began, mut positions) = (call.boxed().shared(), Instant::now(), 0..);
        let join = |(change, known): (&Change, Option<Conversion>)| {
            known.unwrap_or_else(|| {
                let conversion = Conversion { call: call.clone(), position: positions.next().unwrap_or(0), began };
                ring.insert(key(change), conversion.clone(), change.entry.value_len(), 8 * KEPT_BYTES);
                conversion
            })
        };
        changes.iter().zip(known).map(join).collect()
    }
}
