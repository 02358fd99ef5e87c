//! What passing a request on to another server takes, whichever it is. Bodies stream at the pace of the slower side.

use std::io;
use std::time::Duration;

use actix_web::body::SizedStream;
use actix_web::dev::Payload;
use actix_web::error::PayloadError;
use actix_web::http::{Method, StatusCode};
use actix_web::{HttpResponse, HttpResponseBuilder};
use bytes::Bytes;
use coracle_registry::ApiError;
use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::{self, LocalBoxStream};
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Body as _, Frame, Incoming};
use hyper::header::{CONNECTION, CONTENT_LENGTH, HeaderName, HeaderValue, SEC_WEBSOCKET_PROTOCOL, UPGRADE};
use hyper::http::response::Parts;
use hyper::{HeaderMap, Request};
use tokio::sync::mpsc;

use super::exchange::Exchange;
use crate::net::outbound::{Body, whole_body, with_cause};

/// They concern one connection, not the message.
const HOP_BY_HOP: [&str; 9] = [
    "connection",
    "expect",
    "keep-alive",
    "proxy-authenticate",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
/// How the headers begin that say who is asking. The list of WebSocket protocols may hold a token.
const CREDENTIALS: [&str; 5] =
    ["authorization", "proxy-authorization", "impersonate-", "x-remote-", "sec-websocket-protocol"];
/// What has yet to be sent is discarded when a body fails.
const BEFORE_BREAKING_OFF: Duration = Duration::from_millis(100);
const LONGEST_REFUSAL: usize = 50_000;

pub(super) type Chunks = LocalBoxStream<'static, io::Result<Bytes>>;

fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let named = headers.get_all(CONNECTION).iter().flat_map(|value| value.to_str().unwrap_or_default().split(','));
    let named: Vec<String> = named.map(|name| name.trim().to_owned()).collect();
    named.iter().map(String::as_str).chain(HOP_BY_HOP).for_each(|name| drop(headers.remove(name)));
}

pub(super) fn no_body() -> Body {
    whole_body(Full::default())
}

/// The client's request for another path, without its credentials.
pub(super) async fn request(exchange: &mut Exchange, uri: &str) -> Result<Request<Body>, ApiError> {
    let body = if exchange.upgrade().is_some() { no_body() } else { request_body(exchange).await? };
    outgoing(exchange, uri, body).map_err(ApiError::bad_request)
}

fn outgoing(exchange: &Exchange, uri: &str, body: Body) -> Result<Request<Body>, hyper::http::Error> {
    let incoming = &exchange.request;
    let mut request = Request::builder().method(incoming.method().as_str()).uri(uri).body(body)?;
    let headers = request.headers_mut();
    let front_proxy = &exchange.state.access.authenticator.front_proxy;
    for (name, value) in incoming.headers() {
        if !CREDENTIALS.iter().any(|start| name.as_str().starts_with(start)) && !front_proxy.names_user(name.as_str()) {
            headers.try_append(HeaderName::try_from(name.as_str())?, HeaderValue::from_bytes(value.as_bytes())?)?;
        }
    }
    remove_hop_by_hop(headers);
    // HTTP/2 sends each cookie as a header of its own, and HTTP/1.1 allows only one.
    let cookies: Vec<&[u8]> = headers.get_all("cookie").iter().map(HeaderValue::as_bytes).collect();
    if cookies.len() > 1 {
        let joined = HeaderValue::from_bytes(&cookies.join(&b"; "[..]))?;
        headers.try_insert("cookie", joined)?;
    }
    if let Some(protocol) = exchange.upgrade() {
        headers.remove(CONTENT_LENGTH);
        headers.try_insert(CONNECTION, HeaderValue::from_static("Upgrade"))?;
        headers.try_insert(UPGRADE, protocol.try_into()?)?;
        let offered = exchange.websocket_protocols().collect::<Vec<_>>().join(", ");
        if !offered.is_empty() {
            headers.try_insert(SEC_WEBSOCKET_PROTOCOL, offered.try_into()?)?;
        }
    }
    let earlier = headers.get_all("x-forwarded-for").iter().filter_map(|value| value.to_str().ok());
    let earlier: String = earlier.map(|hop| format!("{hop}, ")).collect();
    headers
        .try_insert("x-forwarded-for", format!("{earlier}{}", exchange.peer.address.ip().to_canonical()).try_into()?)?;
    Ok(request)
}

/// A payload cannot leave its thread, so a task there feeds a channel.
async fn request_body(exchange: &mut Exchange) -> Result<Body, ApiError> {
    let first = loop {
        match exchange.payload.next().await {
            None => return Ok(no_body()),
            Some(Ok(chunk)) if chunk.is_empty() => {}
            Some(Ok(chunk)) => break chunk,
            Some(Err(error)) => return Err(ApiError::bad_request(format_args!("the body cannot be read: {error}"))),
        }
    };
    let (sender, mut receiver) = mpsc::channel(1);
    let mut payload = Payload::take(&mut exchange.payload);
    actix_web::rt::spawn(async move {
        let mut next = Some(Ok::<_, PayloadError>(first));
        while let Some(chunk) = next {
            let frame = chunk.map(Frame::data).map_err(|error| io::Error::other(error.to_string()));
            if sender.send(frame).await.is_err() {
                break;
            }
            next = tokio::select! {
                chunk = payload.next() => chunk,
                () = sender.closed() => None,
            };
        }
    });
    Ok(StreamBody::new(stream::poll_fn(move |context| receiver.poll_recv(context))).boxed_unsync())
}

/// The code and the headers of an answer, but for its length.
pub(super) fn head(answer: &Parts) -> HttpResponseBuilder {
    let mut response =
        HttpResponse::build(StatusCode::from_u16(answer.status.as_u16()).unwrap_or(StatusCode::BAD_GATEWAY));
    let mut headers = answer.headers.clone();
    remove_hop_by_hop(&mut headers);
    for (name, value) in headers.iter().filter(|(name, _)| *name != CONTENT_LENGTH) {
        response.append_header((name.as_str(), value.as_bytes()));
    }
    response
}

/// A body, until it or `end` is over. A failure of either breaks it off, so that a part is never taken for the whole.
pub(super) fn chunks(body: Incoming, end: LocalBoxFuture<'static, io::Result<()>>) -> Chunks {
    let chunks = stream::try_unfold((body, end), async |(mut body, mut end)| {
        let failure = loop {
            let frame = tokio::select! {
                biased;
                outcome = &mut end => outcome.map(|()| None),
                frame = body.frame() => frame.transpose().map_err(|error| io::Error::other(with_cause(&error))),
            };
            match frame.map(|frame| frame.map(Frame::into_data)) {
                Ok(None) => return Ok(None),
                Ok(Some(Ok(chunk))) => return Ok(Some((chunk, (body, end)))),
                Ok(Some(_)) => {}
                Err(failure) => break failure,
            }
        };
        tokio::time::sleep(BEFORE_BREAKING_OFF).await;
        Err(failure)
    });
    chunks.boxed_local()
}

/// The length of an answer's body, if it is known. For HEAD, that of the body which a GET would have.
pub(super) fn length(exchange: &Exchange, answer: &Parts, body: &Incoming) -> Option<u64> {
    match *exchange.request.method() {
        Method::HEAD => answer.headers.get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok(),
        _ => body.size_hint().exact(),
    }
}

pub(super) fn respond(answer: &Parts, length: Option<u64>, chunks: Chunks) -> HttpResponse {
    match length {
        _ if answer.status.is_informational() => {
            super::respond::text(StatusCode::BAD_GATEWAY, "the backend switched protocols without being asked to")
        }
        Some(length) => head(answer).body(SizedStream::new(length, chunks)),
        None => head(answer).body(actix_web::body::BodyStream::new(chunks)),
    }
}

/// The start of the body with which a server refuses a request: what arrives of it within a few seconds.
pub(super) async fn refusal(mut body: Incoming) -> Vec<u8> {
    let mut text = Vec::new();
    let reading = async {
        while text.len() < LONGEST_REFUSAL
            && let Some(Ok(frame)) = body.frame().await
        {
            text.extend(frame.into_data().unwrap_or_default());
        }
    };
    let _ = tokio::time::timeout(Duration::from_secs(5), reading).await;
    text.truncate(LONGEST_REFUSAL);
    text
}
