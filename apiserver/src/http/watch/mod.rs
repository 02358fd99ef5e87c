//! Streams a watch. Once the request is accepted, a failure is an ERROR event and then the end, never silence.

mod recent;

use std::collections::VecDeque;
use std::convert::Infallible;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use actix_web::HttpResponse;
use bytes::Bytes;
use coracle_registry::{ApiError, FieldFilter, Object};
use coracle_runtime::metrics::{Held, RequestLabels};
use coracle_schema::{json, protobuf};
use coracle_storage::{Entry, Event, Revision, Watch};
use futures_util::future::OptionFuture;
use futures_util::{FutureExt, StreamExt, stream};
use prometheus_client::metrics::counter::Counter;
use tokio::time::{Instant, Sleep, sleep_until};
use tokio_util::sync::WaitForCancellationFutureOwned;

use self::recent::FrameKey;
pub(super) use self::recent::Recent;
use super::exchange::Exchange;
use super::media::{Encoding, Form};
use super::reads::WatchOutcome;
use super::render::Renderer;
use super::{State, options};
use crate::net::streams::websocket::{self, Message};

/// How long a watch goes on after its definition has changed or gone.
const LAST_EVENTS: Duration = Duration::from_millis(500);

pub(super) async fn serve(exchange: &mut Exchange, renderer: Renderer) -> Result<HttpResponse, ApiError> {
    let mut selectors = options::selectors(&exchange.query)?;
    let options =
        options::watch(&exchange.query, exchange.state.registry.release(), exchange.state.min_request_timeout)?;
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
        frames: VecDeque::new(),
        flow: Flow::Open,
        next_bookmark: options.bookmarks.then(|| now + state.bookmark_interval),
        deadline: now + options.timeout,
        started: now,
        outcome: WatchOutcome::new(exchange),
        state,
        labels,
        events_sent,
        _open: open,
    });
    let frames = stream::unfold(watcher, async |mut watcher| Some((watcher.next_frame().await?, watcher)));
    let Some(head) = handshake else {
        return Ok(HttpResponse::Ok().content_type(content_type).streaming(frames.map(Ok::<_, Infallible>)));
    };
    let messages = frames.map(move |frame| message(frame, encoding)).boxed_local();
    let patience = exchange.state.request_timeout;
    exchange.switch(head, Box::new(move |client| websocket::send_all(client, messages, patience).boxed_local()))
}

/// Over a WebSocket each event is a message: a line of JSON, or protobuf without the length that frames it.
fn message(frame: Bytes, encoding: Encoding) -> Result<Message, String> {
    match encoding {
        Encoding::Protobuf => Ok(Message::Binary(frame.slice(size_of::<u32>()..))),
        _ => frame.try_into().map(Message::Text).map_err(|_| "an event is not UTF-8".to_owned()),
    }
}

/// An event that has an object.
struct Change {
    event_type: &'static str,
    entry: Arc<Entry>,
    revision: Revision,
}

impl Change {
    fn object(&self) -> Object {
        match self.revision == self.entry.revision() {
            true => Object::Stored(self.entry.clone()),
            false => Object::removed(&self.entry, self.revision),
        }
    }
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
    /// What the last step has written.
    frames: VecDeque<Bytes>,
    flow: Flow,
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
    async fn next_frame(&mut self) -> Option<Bytes> {
        while self.frames.is_empty() && self.flow == Flow::Open {
            self.frames.shrink_to(4);
            self.flow = self.step().await.unwrap_or_else(|error| self.fail(&error));
        }
        self.frames.pop_front().inspect(|_| _ = self.events_sent.inc())
    }

    /// Waits for one thing to happen, and writes the events that it causes.
    async fn step(&mut self) -> Result<Flow, ApiError> {
        let timers = [self.next_bookmark, self.outcome.due()];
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
            self.write_events(events?).await?;
        }

        let now = Instant::now();
        self.outcome.still_open(now, || self.watch.progress().is_some());
        let ending = self.state.stopping.is_cancelled() || self.deadline <= now;
        if self.next_bookmark.is_some_and(|due| ending || due <= now) {
            self.next_bookmark = Some(now + self.state.bookmark_interval);
            if let Some(revision) = self.watch.progress() {
                self.write_bookmark(revision, false)?;
            }
        }
        Ok(if ending { Flow::Ended } else { Flow::Open })
    }

    async fn write_events(&mut self, mut events: Vec<Event>) -> Result<(), ApiError> {
        if let Some(field_filter) = &self.field_filter {
            events = Box::pin(field_filter.events(events)).await?;
        }
        // The initial state is each watcher's own, and its end comes last in a batch.
        let (mut initial_state_end, mut is_shared) = (None, self.watch.is_following());
        let changes = events.into_iter().filter_map(|event| {
            let (event_type, revision, entry) = match event {
                Event::Added(entry) => ("ADDED", entry.revision(), entry),
                Event::Modified(entry) => ("MODIFIED", entry.revision(), entry),
                Event::Deleted { entry, revision } => ("DELETED", revision, entry),
                Event::InitialStateEnd(revision) => {
                    (initial_state_end, is_shared) = (Some(revision), false);
                    return None;
                }
                _ => return None,
            };
            Some(Change { event_type, entry, revision })
        });
        let changes: Vec<Change> = changes.collect();
        let (endpoint, state) = (self.renderer.endpoint(), &self.state);
        let converted = match endpoint.custom().is_some_and(|custom| custom.has_webhook()) {
            true => Box::pin(state.recent.converted(&state.limits.threads, endpoint, &changes)).await?,
            false => Vec::new(),
        };
        let mut converted = converted.into_iter();
        for change in changes {
            self.write_change(change, converted.next(), is_shared).await?;
        }
        initial_state_end.filter(|_| self.next_bookmark.is_some()).map_or(Ok(()), |end| self.write_bookmark(end, true))
    }

    async fn write_change(
        &mut self,
        change: Change,
        converted: Option<Object>,
        is_shared: bool,
    ) -> Result<(), ApiError> {
        let Change { event_type, revision, .. } = change;
        let is_table = matches!(self.renderer.format().form, Form::Table(_));
        let second = if is_table { jiff::Timestamp::now().as_second() } else { 0 };
        let key = FrameKey { entry: change.entry.id(), revision, event_type, style: self.renderer.style(), second };
        let frame = match is_shared.then(|| self.state.recent.frame(&key)).flatten() {
            Some(frame) => frame,
            None => {
                let object = match converted {
                    Some(converted) => Box::pin(self.renderer.converted_object(converted)).await?,
                    None => Box::pin(self.renderer.object(change.object())).await?,
                };
                let frame = self.frame(event_type, &object);
                if is_shared {
                    self.state.recent.keep_frame(key, &frame);
                }
                frame
            }
        };
        self.frames.push_back(frame);
        self.renderer.omit_columns();
        Ok(())
    }

    fn write_bookmark(&mut self, revision: Revision, ends_initial_state: bool) -> Result<(), ApiError> {
        let mut metadata = json!({"resourceVersion": revision.to_string()});
        if ends_initial_state {
            metadata["annotations"] = json!({"k8s.io/initial-events-end": "true"});
        }
        self.frames.push_back(self.frame("BOOKMARK", &self.renderer.placeholder(metadata)?));
        Ok(())
    }

    fn fail(&mut self, error: &ApiError) -> Flow {
        self.outcome.failed(error);
        if error.reason.code() == 500 {
            tracing::error!(resource = self.labels.resource.as_str(), error = error.message, "a watch failed");
        }
        self.frames.push_back(self.frame("ERROR", &self.renderer.format().status(error)));
        Flow::Ended
    }

    fn frame(&self, event_type: &str, object: &[u8]) -> Bytes {
        match self.renderer.format().encoding {
            Encoding::Protobuf => protobuf::watch_frame(event_type, object).into(),
            _ => [br#"{"type":""#, event_type.as_bytes(), br#"","object":"#, object, b"}\n"].concat().into(),
        }
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        if self.watch.progress().is_some() {
            self.outcome.succeeded();
        }
        self.state.metrics.request_ended(&self.labels, 200, self.started.elapsed(), Duration::ZERO);
    }
}
