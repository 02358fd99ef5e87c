//! Streams a watch. Once the request is accepted, a failure is an ERROR event and then the end, never silence.

use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use actix_web::HttpResponse;
use actix_web::dev::Payload;
use actix_web::http::Version;
use bytes::{Buf, Bytes};
use coracle_registry::{ApiError, FieldFilter, Object};
use coracle_runtime::metrics::{Held, RequestLabels};
use coracle_schema::{json, protobuf};
use coracle_storage::{Event, Revision, Watch};
use futures_util::future::OptionFuture;
use futures_util::{FutureExt, StreamExt, stream};
use prometheus_client::metrics::counter::Counter;
use tokio::time::{Instant, Sleep, sleep_until};
use tokio_util::sync::WaitForCancellationFutureOwned;

use super::departure::{PROBE_INTERVAL, client_has_left};
use super::exchange::Exchange;
use super::media::Encoding;
use super::reads::WatchOutcome;
use super::render::Renderer;
use super::{State, options};
use crate::net::streams::websocket::{self, Message};

/// How long a watch goes on after its definition has changed or gone.
const LAST_EVENTS: Duration = Duration::from_millis(500);

pub(super) async fn serve(exchange: &mut Exchange, renderer: Renderer) -> Result<HttpResponse, ApiError> {
    let mut selectors = options::selectors(&exchange.query)?;
    let options = options::watch(&exchange.query)?;
    if !exchange.call.name.is_empty() {
        let is_given = !exchange.query.text("fieldSelector").is_empty();
        if is_given && selectors.fields.exact("metadata.name") != Some(&exchange.call.name) {
            return Err(ApiError::bad_request("fieldSelector metadata.name doesn't match requested name"));
        }
        selectors.fields.require("metadata.name", &exchange.call.name);
    }
    let handshake =
        exchange.wants_websocket().then(|| exchange.accept_websocket(exchange.websocket_protocols().next()));
    let handshake = handshake.transpose()?;
    let watch = renderer.endpoint().watch(&exchange.call.namespace, &selectors, options.start).await?;

    let encoding = renderer.format().encoding;
    let content_type = match encoding {
        Encoding::Protobuf => "application/vnd.kubernetes.protobuf;stream=watch",
        other => other.media_type(),
    };
    let (state, labels, now) = (exchange.state.clone(), exchange.labels(), Instant::now());
    let (open, events_sent) = state.metrics.watch_opened(&labels);
    let watcher = Box::new(Watcher {
        watch,
        field_filter: renderer.endpoint().field_filter(&selectors),
        alarm: Box::pin(sleep_until(now)),
        shutdown: Box::pin(state.stopping.clone().cancelled_owned()),
        retirement: renderer.endpoint().custom().map(|custom| Box::pin(custom.retired.clone().cancelled_owned())),
        renderer,
        probe: (exchange.request.version() == Version::HTTP_2)
            .then(|| (Payload::take(&mut exchange.payload), now + PROBE_INTERVAL)),
        next_bookmark: options.bookmarks.then(|| now + state.bookmark_interval),
        deadline: now + options.timeout,
        started: now,
        outcome: WatchOutcome::new(exchange),
        state,
        labels,
        events_sent,
        _open: open,
    });
    let chunks = stream::unfold(Some(watcher), async |watcher| {
        let mut watcher = watcher?;
        loop {
            let mut chunk = Vec::new();
            let flow = watcher.step(&mut chunk).await.unwrap_or_else(|error| watcher.fail(&error, &mut chunk));
            // An empty chunk would stall an HTTP/2 response.
            match (flow, chunk.is_empty()) {
                (Flow::Open, true) => {}
                (Flow::Ended, true) => return None,
                (flow, false) => {
                    return Some((Ok::<_, Infallible>(Bytes::from(chunk)), (flow == Flow::Open).then_some(watcher)));
                }
            }
        }
    });
    let Some(head) = handshake else { return Ok(HttpResponse::Ok().content_type(content_type).streaming(chunks)) };
    let messages = chunks.flat_map(move |Ok(chunk)| stream::iter(messages(chunk, encoding))).boxed_local();
    let patience = exchange.state.request_timeout;
    exchange.switch(head, Box::new(move |client| websocket::send_all(client, messages, patience).boxed_local()))
}

/// Over a WebSocket each event is a message: a line of JSON, or protobuf without the length that frames it.
fn messages(mut events: Bytes, encoding: Encoding) -> impl Iterator<Item = Result<Message, String>> {
    std::iter::from_fn(move || {
        if encoding == Encoding::Protobuf {
            let length = events.try_get_u32().ok()?;
            return Some(Ok(Message::Binary(events.split_to(length as usize))));
        }
        let line = events.split_to(events.iter().position(|&byte| byte == b'\n')? + 1);
        Some(line.try_into().map(Message::Text).map_err(|_| "an event is not UTF-8".to_owned()))
    })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Open,
    Ended,
}

struct Watcher {
    state: Arc<State>,
    watch: Watch,
    field_filter: Option<FieldFilter>,
    renderer: Renderer,
    /// On HTTP/2: the payload to probe, and when.
    probe: Option<(Payload, Instant)>,
    /// Set if the client takes bookmarks.
    next_bookmark: Option<Instant>,
    deadline: Instant,
    /// These three outlive a step, since signing up for them anew would cost more than most events do.
    alarm: Pin<Box<Sleep>>,
    shutdown: Pin<Box<WaitForCancellationFutureOwned>>,
    /// Set until a custom resource's definition has changed or gone.
    retirement: Option<Pin<Box<WaitForCancellationFutureOwned>>>,
    started: Instant,
    outcome: WatchOutcome,
    labels: RequestLabels,
    events_sent: Counter,
    _open: Held,
}

impl Watcher {
    /// Waits for one thing to happen, and writes the events that it causes.
    async fn step(&mut self, out: &mut Vec<u8>) -> Result<Flow, ApiError> {
        let timers = [self.next_bookmark, self.probe.as_ref().map(|probe| probe.1), self.outcome.due()];
        let wake = timers.into_iter().flatten().fold(self.deadline, Instant::min);
        if self.alarm.deadline() != wake {
            self.alarm.as_mut().reset(wake);
        }
        let events = tokio::select! {
            biased;
            events = self.watch.next() => Some(events),
            () = &mut self.shutdown => None,
            () = &mut self.alarm => None,
            Some(()) = OptionFuture::from(self.retirement.as_mut()) => {
                // Clients must list again under the new definition, but first get the last events of the old one.
                self.retirement = None;
                self.deadline = self.deadline.min(Instant::now() + LAST_EVENTS);
                None
            }
        };
        // A shutdown closes the store, and an ERROR for that would make every client list again.
        if let Some(events) = events.filter(|events| events.is_ok() || !self.state.stopping.is_cancelled()) {
            // A wake-up from the store ranks below the connection's own task, which would so send each watcher's event
            // by itself. Joining the thread's own queue puts the watchers of one change side by side.
            tokio::task::yield_now().await;
            self.write_events(events?, out).await?;
        }

        let now = Instant::now();
        self.outcome.still_open(now, || self.watch.progress().is_some());
        if let Some((payload, due)) = self.probe.as_mut().filter(|probe| probe.1 <= now) {
            if client_has_left(payload) {
                return Ok(Flow::Ended);
            }
            *due = now + PROBE_INTERVAL;
        }
        let ending = self.state.stopping.is_cancelled() || self.deadline <= now;
        if self.next_bookmark.is_some_and(|due| ending || due <= now) {
            self.next_bookmark = Some(now + self.state.bookmark_interval);
            if let Some(revision) = self.watch.progress() {
                self.write_bookmark(revision, false, out)?;
            }
        }
        Ok(if ending { Flow::Ended } else { Flow::Open })
    }

    async fn write_events(&mut self, events: Vec<Event>, out: &mut Vec<u8>) -> Result<(), ApiError> {
        let events = match &self.field_filter {
            Some(field_filter) => field_filter.events(events).await?,
            None => events,
        };
        let mut objects: Vec<Object> = events
            .iter()
            .filter_map(|event| match event {
                Event::Added(entry) | Event::Modified(entry) => Some(Object::Stored(entry.clone())),
                Event::Deleted { entry, revision } => Some(Object::removed(entry, *revision)),
                _ => None,
            })
            .collect();
        self.renderer.endpoint().convert_all(&mut objects).await?;
        let mut objects = objects.iter();
        for event in events {
            let event_type = match event {
                Event::Added(_) => "ADDED",
                Event::Modified(_) => "MODIFIED",
                Event::Deleted { .. } => "DELETED",
                Event::InitialStateEnd(revision) if self.next_bookmark.is_some() => {
                    self.write_bookmark(revision, true, out)?;
                    continue;
                }
                _ => continue,
            };
            if let Some(object) = objects.next() {
                self.write_frame(event_type, &self.renderer.encode_converted(object)?, out);
                self.renderer.omit_columns();
            }
        }
        Ok(())
    }

    fn write_bookmark(&self, revision: Revision, ends_initial_state: bool, out: &mut Vec<u8>) -> Result<(), ApiError> {
        let mut metadata = json!({"resourceVersion": revision.to_string()});
        if ends_initial_state {
            metadata["annotations"] = json!({"k8s.io/initial-events-end": "true"});
        }
        self.write_frame("BOOKMARK", &self.renderer.placeholder(metadata)?, out);
        Ok(())
    }

    fn fail(&mut self, error: &ApiError, out: &mut Vec<u8>) -> Flow {
        self.outcome.failed(error);
        if error.reason.code() == 500 {
            tracing::error!(resource = self.labels.resource.as_str(), error = error.message, "a watch failed");
        }
        self.write_frame("ERROR", &self.renderer.format().status(error), out);
        Flow::Ended
    }

    fn write_frame(&self, event_type: &str, object: &[u8], out: &mut Vec<u8>) {
        self.events_sent.inc();
        if self.renderer.format().encoding == Encoding::Protobuf {
            let frame = protobuf::watch_frame(event_type, object);
            return if out.is_empty() { *out = frame } else { out.extend(frame) };
        }
        let parts = [br#"{"type":""#, event_type.as_bytes(), br#"","object":"#, object, b"}\n"];
        out.reserve(parts.iter().map(|part| part.len()).sum());
        parts.iter().for_each(|part| out.extend_from_slice(part));
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if self.watch.progress().is_some() {
            self.outcome.succeeded();
        }
        self.state.metrics.request_ended(&self.labels, 200, self.started.elapsed());
    }
}
