//! Passes a request for an aggregated API to its backend. Bodies stream both ways, at the pace of the slower side.

use std::io;
use std::pin::pin;
use std::sync::Arc;

use actix_web::HttpResponse;
use actix_web::body::SizedStream;
use actix_web::dev::Payload;
use actix_web::http::{StatusCode, header};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Body as _, Frame, Incoming};
use hyper::header::{CONNECTION, HeaderName, HeaderValue, LOCATION};
use hyper::{HeaderMap, Request, Response};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use super::departure::{PROBE_INTERVAL, client_has_left};
use super::exchange::Exchange;
use super::respond::text;
use crate::aggregation::Backend;
use crate::outbound::{Body, whole_body};
use crate::status::ApiError;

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
const LONG_RUNNING_SUBRESOURCES: [&str; 5] = ["attach", "exec", "log", "portforward", "proxy"];

/// The backend that answers for the request's path, if it is not this server.
pub(super) async fn backend(exchange: &Exchange) -> Option<Arc<Backend>> {
    let (path, state) = (&exchange.info.path, &exchange.state);
    let below = path.strip_prefix("/openapi/v3").unwrap_or(path).strip_prefix("/apis/")?;
    let api_version = below.match_indices('/').nth(1).map_or(below, |(end, _)| &below[..end]);
    let target = exchange.info.target.as_ref();
    if target.is_none_or(|target| state.registry.endpoint(&target.api_version, &target.plural).is_err()) {
        // If APIServices cannot be read, the last that were known still count.
        let _ = state.aggregator.synced().await;
    }
    state.aggregator.backend(api_version)
}

pub(super) async fn serve(exchange: &mut Exchange, backend: Arc<Backend>) -> Result<HttpResponse, ApiError> {
    if exchange.request.headers().contains_key(header::UPGRADE) {
        return Err(ApiError::bad_request("protocol upgrades are not supported for aggregated APIs"));
    }
    // A backend that resolves them would serve another path than the one that was authorized.
    if exchange.info.path.split('/').any(|segment| [".", ".."].contains(&segment)) {
        return Err(ApiError::bad_request("the path of an aggregated API may not have '.' or '..' as a segment"));
    }
    let started = Instant::now();
    let body = request_body(&mut exchange.payload).await?;
    let request = outgoing(exchange, body).map_err(ApiError::bad_request)?;
    match backend.forward(&exchange.call.user, request).await? {
        Some(response) => relay(exchange, backend, response, started),
        None => Ok(text(StatusCode::SERVICE_UNAVAILABLE, "service unavailable\n")),
    }
}

fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let named = headers.get_all(CONNECTION).iter().flat_map(|value| value.to_str().unwrap_or_default().split(','));
    let named: Vec<String> = named.map(|name| name.trim().to_owned()).collect();
    named.iter().map(String::as_str).chain(HOP_BY_HOP).for_each(|name| drop(headers.remove(name)));
}

fn outgoing(exchange: &Exchange, body: Body) -> Result<Request<Body>, hyper::http::Error> {
    let incoming = &exchange.request;
    let uri = incoming.uri().path_and_query().map_or("/", |path| path.as_str());
    let mut request = Request::builder().method(incoming.method().as_str()).uri(uri).body(body)?;
    let headers = request.headers_mut();
    for (name, value) in incoming.headers() {
        headers.try_append(HeaderName::try_from(name.as_str())?, HeaderValue::from_bytes(value.as_bytes())?)?;
    }
    remove_hop_by_hop(headers);
    if let Some(peer) = incoming.peer_addr() {
        let earlier = headers.get_all("x-forwarded-for").iter().filter_map(|value| value.to_str().ok());
        let hops = earlier.map(|hop| format!("{hop}, ")).collect::<String>() + &peer.ip().to_canonical().to_string();
        headers.try_insert("x-forwarded-for", hops.try_into()?)?;
    }
    headers.try_insert("x-forwarded-proto", HeaderValue::from_static("https"))?;
    Ok(request)
}

/// Takes the payload only if there is a body. A payload cannot leave its thread, so a task there feeds a channel.
async fn request_body(payload: &mut Payload) -> Result<Body, ApiError> {
    let first = loop {
        match payload.next().await {
            None => return Ok(whole_body(Full::default())),
            Some(Ok(chunk)) if chunk.is_empty() => {}
            Some(Ok(chunk)) => break chunk,
            Some(Err(error)) => return Err(ApiError::bad_request(format_args!("the body cannot be read: {error}"))),
        }
    };
    let (sender, mut receiver) = mpsc::channel(1);
    let mut chunks = stream::iter([Ok(first)]).chain(Payload::take(payload));
    actix_web::rt::spawn(async move {
        loop {
            let chunk = tokio::select! {
                chunk = chunks.next() => chunk,
                () = sender.closed() => None,
            };
            let Some(chunk) = chunk else { break };
            let frame = chunk.map(Frame::data).map_err(|error| io::Error::other(error.to_string()));
            if sender.send(frame).await.is_err() {
                break;
            }
        }
    });
    Ok(StreamBody::new(stream::poll_fn(move |context| receiver.poll_recv(context))).boxed_unsync())
}

fn relay(
    exchange: &mut Exchange,
    backend: Arc<Backend>,
    response: Response<Incoming>,
    started: Instant,
) -> Result<HttpResponse, ApiError> {
    let (mut head, body) = response.into_parts();
    // Clients follow a redirect with their credentials. One to a newer hash of an OpenAPI document is harmless.
    let same_path = format!("{}?", exchange.request.uri().path());
    let leads_away = |to: &HeaderValue| !to.as_bytes().starts_with(same_path.as_bytes());
    if head.status.is_redirection() && head.headers.get_all(LOCATION).iter().any(leads_away) {
        return Ok(text(
            StatusCode::BAD_GATEWAY,
            "the backend attempted to redirect this request, which is not permitted",
        ));
    }
    let code = StatusCode::from_u16(head.status.as_u16()).ok().filter(|code| !code.is_informational());
    let mut response = HttpResponse::build(code.unwrap_or(StatusCode::BAD_GATEWAY));
    remove_hop_by_hop(&mut head.headers);
    for (name, value) in head.headers.iter().filter(|(name, _)| *name != hyper::header::CONTENT_LENGTH) {
        response.append_header((name.as_str(), value.as_bytes()));
    }

    let (info, size) = (&exchange.info, body.size_hint().exact());
    let watch = info.verb == "watch" && head.status == 200;
    let subresource = info.target.as_ref().map_or("", |target| &target.subresource);
    let endless = watch || LONG_RUNNING_SUBRESOURCES.contains(&subresource);
    let deadline = started.checked_add(exchange.state.request_timeout).filter(|_| !endless);
    let open = watch.then(|| exchange.state.metrics.watch_opened(&exchange.labels()).0);
    let answer = Answer { backend, body, probe: Payload::take(&mut exchange.payload), deadline, watch };
    let chunks = stream::try_unfold((answer, open), async |(mut answer, open)| {
        Ok::<_, io::Error>(answer.next().await?.map(|chunk| (chunk, (answer, open))))
    });
    Ok(match size {
        Some(size) => response.body(SizedStream::new(size, chunks)),
        None => response.streaming(chunks),
    })
}

struct Answer {
    backend: Arc<Backend>,
    body: Incoming,
    probe: Payload,
    deadline: Option<Instant>,
    watch: bool,
}

impl Answer {
    /// An error breaks the response off, so that a part is never taken for the whole.
    async fn next(&mut self) -> io::Result<Option<Bytes>> {
        let mut lost = pin!(async {
            if self.deadline.is_some() { std::future::pending().await } else { self.backend.lost().await }
        });
        loop {
            if self.deadline.is_some_and(|deadline| deadline <= Instant::now()) {
                return Err(io::ErrorKind::TimedOut.into());
            }
            tokio::select! {
                biased;
                frame = self.body.frame() => match frame.transpose().map_err(io::Error::other)?.map(Frame::into_data) {
                    None => return Ok(None),
                    // An empty chunk would stall an HTTP/2 response.
                    Some(Ok(chunk)) if !chunk.is_empty() => return Ok(Some(chunk)),
                    Some(_) => {}
                },
                // A watch that ends is opened again, and then learns how things stand.
                () = &mut lost => return if self.watch { Ok(None) } else { Err(io::ErrorKind::BrokenPipe.into()) },
                () = sleep(PROBE_INTERVAL) => {
                    if client_has_left(&mut self.probe) {
                        return Ok(None);
                    }
                }
            }
        }
    }
}
