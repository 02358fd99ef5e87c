//! HTTP/1.1, and the step from it to another protocol.

use std::cell::Cell;
use std::convert::Infallible;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use actix_http::Payload;
use actix_web::body::{BodySize, BoxBody, MessageBody};
use actix_web::error::PayloadError;
use actix_web::http::StatusCode;
use bytes::Bytes;
use futures_util::{FutureExt, TryStreamExt};
use http_body_util::BodyExt;
use hyper::Request;
use hyper::body::{Body, Frame, Incoming, SizeHint};
use hyper::server::conn::http1::Builder;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::AsyncWriteExt;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{KEEP_ALIVE, MAX_HEADER_BYTES, Outcome, Peer, Wire, message};
use crate::http::media::JSON;

/// Impersonation and front proxies send a header for each of a user's groups.
const MAX_HEADERS: usize = 2048;
/// Closing a socket to which the client still writes would reset it, and discard the answer.
const LINGER: Duration = Duration::from_secs(1);

pub(super) async fn serve(wire: Wire, peer: &Rc<Peer>, stopping: &CancellationToken) -> Outcome {
    let session = Rc::new(Cell::new(None));
    let service = service_fn(|request| serve_request(peer.clone(), session.clone(), request).boxed_local());
    let mut connection = Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(KEEP_ALIVE)
        .max_headers(MAX_HEADERS)
        .max_buf_size(MAX_HEADER_BYTES)
        // Chunks are then held and not copied, which is how a long body learns that its client is slow.
        .writev(true)
        .serve_connection(TokioIo::new(&wire), service);
    let mut stop = pin!(stopping.cancelled().fuse());
    let outcome = poll_fn(|context| {
        if stop.poll_unpin(context).is_ready() {
            Pin::new(&mut connection).graceful_shutdown();
        }
        let outcome = connection.poll_without_shutdown(context);
        if outcome.is_pending() {
            wire.send(context);
        }
        outcome
    })
    .await;
    let early = connection.into_parts().read_buf;
    match (outcome, session.take()) {
        (Ok(()), Some(session)) => {
            peer.upgraded.set(Some(wire.into_pipe(early).await?));
            return actix_web::body::to_bytes(session).await.map(drop);
        }
        (Ok(()), None) => {}
        (Err(error), _) if error.is_parse() => add_status(&wire).await?,
        (Err(error), _) => return Err(error.into()),
    }
    timeout(KEEP_ALIVE, (&wire).shutdown()).await??;
    let _ = stopping.run_until_cancelled(timeout(LINGER, tokio::io::copy(&mut &wire, &mut tokio::io::sink()))).await;
    Ok(())
}

/// The body of a 101 is the session that follows it.
async fn serve_request(
    peer: Rc<Peer>,
    session: Rc<Cell<Option<BoxBody>>>,
    request: Request<Incoming>,
) -> Result<hyper::Response<Outgoing>, Infallible> {
    let (head, body) = request.into_parts();
    let payload = match body.is_end_stream() {
        true => Payload::None,
        false => {
            let chunks = body.into_data_stream().map_err(|error| PayloadError::Io(io::Error::other(error)));
            Payload::Stream { payload: Box::pin(chunks) as _ }
        }
    };
    let mut response = message::answer(&peer, head, payload).await;
    if response.status() == hyper::StatusCode::SWITCHING_PROTOCOLS {
        session.set(Some(std::mem::replace(response.body_mut(), BoxBody::new(()))));
    }
    Ok(response.map(Outgoing))
}

/// hyper has answered a head that it cannot read with a bare code. That has yet to be sent, and gets a Status.
async fn add_status(mut wire: &Wire) -> io::Result<()> {
    let codes = [StatusCode::URI_TOO_LONG, StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE, StatusCode::BAD_REQUEST];
    let Some(code) = codes.into_iter().find(|code| wire.take_back(format!("HTTP/1.1 {code}\r\n").as_bytes())) else {
        return Ok(());
    };
    let status = message::refusal(code);
    let length = status.len();
    let head =
        format!("HTTP/1.1 {code}\r\ncontent-type: {JSON}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n");
    wire.write_all(&[head.into_bytes(), status].concat()).await
}

struct Outgoing(BoxBody);

impl Body for Outgoing {
    type Data = Bytes;
    type Error = String;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, String>>> {
        Pin::new(&mut self.0).poll_next(context).map_ok(Frame::data).map_err(|error| error.to_string())
    }

    fn is_end_stream(&self) -> bool {
        self.0.size().is_eof()
    }

    fn size_hint(&self) -> SizeHint {
        if let BodySize::Sized(length) = self.0.size() { SizeHint::with_exact(length) } else { SizeHint::new() }
    }
}
