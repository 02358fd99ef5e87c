//! A watch in etcd, which says how far it has got.
//!
//! Writes to other keys move etcd's revision too, so a watch that has sent nothing may or may not be up to date.
//! A recent etcd tells when it is asked. An older one cannot be trusted to. There the watch covers every key: each
//! revision has at least one event, so the events themselves are the proof.

use std::time::Duration;

use hyper::http::uri::PathAndQuery;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use tonic::Streaming;
use tonic_prost::ProstCodec;

use super::connection::{Connection, to_leader};
use super::keys::Span;
use super::messages::{self, DELETE, Empty, Event, WatchCreate, WatchRequest, WatchResponse};
use crate::Error;

/// etcd ignores the question while a watch is catching up.
const ASK_AGAIN: Duration = Duration::from_millis(25);

const GIVEN_UP: &str = "its connection was given up";

pub enum Break {
    /// The events after the stream's position are gone. etcd has those after `floor`.
    Compacted {
        floor: u64,
    },
    Failed(Error),
}

pub struct Stream {
    connection: Connection,
    requests: mpsc::Sender<WatchRequest>,
    responses: Streaming<WatchResponse>,
    /// Every event up to here has been returned.
    pub position: u64,
    /// The events of a revision that may have more.
    partial: Vec<Event>,
    next_question: Instant,
}

fn failed(connection: &Connection, why: &str) -> Break {
    Break::Failed(Error::unavailable(format!("{}: the watch ended: {why}", connection.endpoint)))
}

impl Stream {
    /// The events after `after`: those of `span`, and perhaps others.
    pub async fn open(connection: Connection, span: &Span, after: u64) -> Result<Self, Break> {
        let Span { start: key, end: range_end } =
            if connection.reports_progress { span.clone() } else { Span::everything() };
        let create = WatchCreate { key, range_end, start_revision: after + 1, prev_kv: true, fragment: true };
        let (requests, mut queue) = mpsc::channel(2);
        let _queued = requests.try_send(WatchRequest { create: Some(create), progress: None });
        let outgoing = to_leader(futures_util::stream::poll_fn(move |context| queue.poll_recv(context)));
        let mut grpc = connection.grpc();
        let opening = grpc.streaming(outgoing, PathAndQuery::from_static(messages::WATCH), ProstCodec::default());
        let responses = match connection.abandoned.run_until_cancelled(opening).await {
            Some(Ok(response)) => response.into_inner(),
            Some(Err(status)) => return Err(broken(&connection, status.message())),
            None => return Err(failed(&connection, GIVEN_UP)),
        };
        Ok(Self {
            connection,
            requests,
            responses,
            position: after,
            partial: Vec::new(),
            next_question: Instant::now(),
        })
    }

    /// Waits until the position moves, and returns the events on the way: whole revisions, in order. While the
    /// position is below `wanted`, it presses etcd for news. Dropping the future loses nothing.
    pub async fn next(&mut self, wanted: u64) -> Result<Vec<Event>, Break> {
        loop {
            let presses = self.connection.reports_progress && self.position < wanted;
            let response = tokio::select! {
                biased;
                () = self.connection.abandoned.cancelled() => return Err(failed(&self.connection, GIVEN_UP)),
                response = self.responses.message() => response,
                () = until(self.next_question), if presses => {
                    // A full queue holds a question already.
                    let _ = self.requests.try_send(WatchRequest { create: None, progress: Some(Empty {}) });
                    self.next_question = Instant::now() + ASK_AGAIN;
                    continue;
                }
            };
            let response = response.map_err(|status| broken(&self.connection, status.message()))?;
            let response = response.ok_or_else(|| broken(&self.connection, "etcd closed it"))?;
            if let Some(events) = self.take(response)? {
                self.next_question = Instant::now();
                return Ok(events);
            }
        }
    }

    fn take(&mut self, response: WatchResponse) -> Result<Option<Vec<Event>>, Break> {
        let WatchResponse { header, created, canceled, compact_revision, cancel_reason, fragment, events } = response;
        if compact_revision > 0 {
            return Err(Break::Compacted { floor: compact_revision });
        }
        if canceled {
            return Err(failed(&self.connection, &cancel_reason));
        }
        let Some(last) = events.last().map(|event| event.kv.mod_revision) else {
            let is_progress = !created && self.connection.reports_progress && header.revision > self.position;
            return Ok(is_progress.then(|| {
                self.position = header.revision;
                Vec::new()
            }));
        };
        // An event lacks its earlier state if a compaction has just taken that away.
        let is_create = |event: &Event| event.kind != DELETE && event.kv.create_revision == event.kv.mod_revision;
        if let Some(event) = events.iter().rfind(|event| event.prev_kv.is_none() && !is_create(event)) {
            return Err(Break::Compacted { floor: event.kv.mod_revision });
        }
        self.position = if fragment { last - 1 } else { last };
        self.partial.extend(events);
        let rest = self.partial.split_off(self.partial.partition_point(|event| event.kv.mod_revision <= self.position));
        Ok(Some(std::mem::replace(&mut self.partial, rest)))
    }
}

/// A timer would take up to a millisecond even for a time that has passed.
async fn until(time: Instant) {
    if time > Instant::now() {
        sleep_until(time).await;
    }
}

fn broken(connection: &Connection, why: &str) -> Break {
    connection.abandoned.cancel();
    failed(connection, why)
}
