//! HTTP/2. One task serves a connection with all its requests, so that their answers share TLS records and packets.

use std::cell::RefCell;
use std::future::poll_fn;
use std::io;
use std::panic::AssertUnwindSafe;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, SystemTime};

use actix_http::Payload;
use actix_web::body::{BodySize, BoxBody, MessageBody};
use actix_web::error::PayloadError;
use bytes::Bytes;
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{FutureExt, StreamExt};
use h2::server::SendResponse;
use h2::{Ping, PingPong, Reason, RecvStream, SendStream};
use httpdate::HttpDate;
use hyper::header::{CONNECTION, CONTENT_LENGTH, DATE, HeaderValue, UPGRADE};
use hyper::{Method, Request, Response, StatusCode};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::turns::Turns;
use super::{KEEP_ALIVE, MAX_HEADER_BYTES, Outcome, Peer, Wire, message};

const STREAM_WINDOW: u32 = 256 << 10;
/// A user's window holds all the bodies that may wait for a seat. Otherwise those could keep a seated one from arriving.
const STRANGER_WINDOW: u32 = 4 << 20;
const USER_WINDOW: u32 = 96 << 20;
/// For small bodies that wait unread, each of which counts as up to 256 bytes.
const FRAME_BUDGET: usize = 2 << 20;
/// Requests that were cancelled before they were looked at. A client may give up all its streams, and again, while
/// the server is busy. Beyond this it is a flood, and loses its connection.
const UNSEEN_RESETS_PER_STREAM: usize = 4;
/// How much one connection does before the others of its thread have their turn.
const ACCEPTS_PER_ROUND: usize = 32;
const ROUNDS_PER_TURN: usize = 3;

#[derive(Clone, Copy)]
pub(in crate::http) struct Http2 {
    pub(in crate::http) max_streams: u32,
    /// With which a request makes its client connect anew, perhaps to another server.
    pub(in crate::http) goaway_chance: f64,
}

impl Default for Http2 {
    fn default() -> Self {
        Http2 { max_streams: 1000, goaway_chance: 0.0 }
    }
}

pub(super) async fn serve(wire: Wire, peer: &Rc<Peer>, settings: Http2, stopping: &CancellationToken) -> Outcome {
    let mut builder = h2::server::Builder::new();
    builder
        .max_concurrent_streams(settings.max_streams)
        .initial_window_size(STREAM_WINDOW)
        .initial_connection_window_size(STRANGER_WINDOW)
        .data_frame_budget(FRAME_BUDGET)
        // The margin lets a refusal come with a Status.
        .max_header_list_size(2 * MAX_HEADER_BYTES as u32)
        .max_pending_accept_reset_streams(
            UNSEEN_RESETS_PER_STREAM * settings.max_streams.max(Http2::default().max_streams) as usize,
        )
        // This one counts over the connection's whole life. A reset ends its request's work, so it needs no limit.
        .max_local_error_reset_streams(None);
    let mut handshake = builder.handshake::<_, Bytes>(&wire);
    let handshake = poll_fn(|context| {
        let outcome = handshake.poll_unpin(context);
        wire.send(context);
        outcome
    });
    let Some(connection) = stopping.run_until_cancelled(handshake).await else { return Ok(()) };
    let mut connection = connection?;

    let (date, mut is_stranger) = (Date::default(), true);
    let mut silence = pin!(await_silence(connection.ping_pong()));
    let mut stop = pin!(stopping.cancelled().fuse());
    let (mut requests, turns) = (FuturesUnordered::new(), Turns::new());
    let [for_requests, for_frames, for_timers] = &turns.parts;
    poll_fn(|task| {
        turns.begin();
        if let Some(mut context) = for_timers.turn() {
            if silence.poll_unpin(&mut context).is_ready() {
                return Poll::Ready(Err("the client answers no pings".into()));
            }
            if stop.poll_unpin(&mut context).is_ready() {
                connection.graceful_shutdown();
                for_frames.waker.wake_by_ref();
            }
        }
        for _ in (0..ROUNDS_PER_TURN).take_while(|_| turns.is_any_woken()) {
            if let Some(mut context) = for_requests.turn() {
                while let Poll::Ready(Some(_)) = requests.poll_next_unpin(&mut context) {}
            }
            if is_stranger && !peer.connection.is_stranger() {
                connection.set_target_window_size(USER_WINDOW);
                is_stranger = false;
            }
            let Some(mut context) = for_frames.turn() else { continue };
            for accepted in 1.. {
                match connection.poll_accept(&mut context)? {
                    Poll::Ready(Some((request, respond))) => {
                        requests.push(AssertUnwindSafe(serve_request(peer, &date, request, respond)).catch_unwind());
                        if settings.goaway_chance > 0.0 && fastrand::f64() < settings.goaway_chance {
                            connection.graceful_shutdown();
                        }
                        for_requests.waker.wake_by_ref();
                    }
                    Poll::Ready(None) => return Poll::Ready(Ok(())),
                    Poll::Pending => break,
                }
                if accepted == ACCEPTS_PER_ROUND {
                    for_frames.waker.wake_by_ref();
                    break;
                }
            }
        }
        wire.send(&mut Context::from_waker(&for_frames.waker));
        turns.end(task);
        Poll::Pending
    })
    .await
}

/// Ends when a ping goes unanswered.
async fn await_silence(pings: Option<PingPong>) {
    let Some(mut pings) = pings else { return std::future::pending().await };
    loop {
        sleep(KEEP_ALIVE).await;
        if !matches!(timeout(KEEP_ALIVE, pings.ping(Ping::opaque())).await, Ok(Ok(_))) {
            return;
        }
    }
}

/// Whatever the request is waiting for is dropped when its client cancels it.
async fn serve_request(
    peer: &Rc<Peer>,
    date: &Date,
    request: Request<RecvStream>,
    mut respond: SendResponse<Bytes>,
) -> Option<()> {
    let (head, body) = request.into_parts();
    let is_head = head.method == Method::HEAD;
    let answer = tokio::select! {
        biased;
        _ = poll_fn(|context| respond.poll_reset(context)) => return None,
        answer = message::answer(peer, head, payload(body)) => answer,
    };
    let (mut head, mut body) = answer.into_parts();
    let size = match head.status {
        StatusCode::NO_CONTENT | StatusCode::NOT_MODIFIED => BodySize::None,
        _ => body.size(),
    };
    let headers = &mut head.headers;
    [CONNECTION, UPGRADE].iter().for_each(|name| drop(headers.remove(name)));
    headers.try_entry(DATE).ok()?.or_insert_with(|| date.now());
    if let BodySize::Sized(length) = size {
        headers.try_insert(CONTENT_LENGTH, length.into()).ok()?;
    }
    let is_empty = is_head || size.is_eof();
    let mut stream = respond.send_response(Response::from_parts(head, ()), is_empty).ok()?;
    let mut left = if let BodySize::Sized(length) = size { length } else { u64::MAX };
    if !is_empty && poll_fn(|context| send_body(&mut body, &mut left, &mut stream, context)).await.is_err() {
        stream.send_reset(Reason::INTERNAL_ERROR);
    }
    Some(())
}

/// A long body paces itself, by how much of it the connection still holds.
fn send_body(
    body: &mut BoxBody,
    left: &mut u64,
    stream: &mut SendStream<Bytes>,
    context: &mut Context<'_>,
) -> Poll<Outcome> {
    while *left > 0 && stream.poll_reset(context).is_pending() {
        let chunk = ready!(Pin::new(&mut *body).poll_next(context)).transpose()?;
        *left = chunk.as_ref().map_or(0, |chunk| left.saturating_sub(chunk.len() as u64));
        stream.send_data(chunk.unwrap_or_default(), *left == 0)?;
    }
    Poll::Ready(Ok(()))
}

fn payload(mut body: RecvStream) -> Payload {
    if body.is_end_stream() {
        return Payload::None;
    }
    let chunks = stream::poll_fn(move |context| {
        let chunk = ready!(body.poll_data(context)).map(|chunk| {
            let chunk = chunk?;
            body.flow_control().release_capacity(chunk.len()).map(|()| chunk)
        });
        Poll::Ready(chunk.map(|chunk| chunk.map_err(|error| PayloadError::Io(io::Error::other(error)))))
    });
    Payload::Stream { payload: Box::pin(chunks) }
}

/// The `Date` header, which changes once a second.
#[derive(Default)]
struct Date(RefCell<Option<(SystemTime, HeaderValue)>>);

impl Date {
    fn now(&self) -> HeaderValue {
        let (now, mut kept) = (SystemTime::now(), self.0.borrow_mut());
        kept.take_if(|(second, _)| !now.duration_since(*second).is_ok_and(|age| age < Duration::from_secs(1)));
        let written = || {
            let date = HttpDate::from(now.max(SystemTime::UNIX_EPOCH));
            (date.into(), date.to_string().try_into().unwrap_or(HeaderValue::from_static("")))
        };
        kept.get_or_insert_with(written).1.clone()
    }
}
