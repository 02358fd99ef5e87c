//! Passes a request for an aggregated API to its backend.

use std::io;
use std::sync::Arc;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use coracle_kinds::Verb;
use coracle_registry::ApiError;
use futures_util::FutureExt;
use hyper::Response;
use hyper::body::Incoming;
use hyper::header::{HeaderValue, LOCATION};
use tokio::time::{Instant, sleep_until};

use super::exchange::Exchange;
use super::forward;
use super::respond::text;
use crate::apis::aggregation::Backend;

/// The backend that answers for the request's path, if it is not this server.
pub(super) async fn backend(exchange: &Exchange) -> Option<Arc<Backend>> {
    let (path, state) = (&exchange.info.path, &exchange.state);
    let below = path.strip_prefix("/openapi/v3").unwrap_or(path).strip_prefix("/apis/")?;
    let api_version = below.match_indices('/').nth(1).map_or(below, |(end, _)| &below[..end]);
    let target = exchange.info.target.as_ref();
    if target.is_none_or(|target| state.registry.offered_endpoint(&target.api_version, &target.plural).is_err()) {
        // If APIServices cannot be read, the last that were known still count.
        let _ = state.aggregator.synced().await;
    }
    state.aggregator.backend(api_version)
}

pub(super) async fn serve(exchange: &mut Exchange, backend: Arc<Backend>) -> Result<HttpResponse, ApiError> {
    // A backend that resolves them would serve another path than the one that was authorized.
    if exchange.info.path.split('/').any(|segment| [".", ".."].contains(&segment)) {
        return Err(ApiError::bad_request("the path of an aggregated API may not have '.' or '..' as a segment"));
    }
    let started = Instant::now();
    let upgrade = exchange.upgrade().map(|_| exchange.state.streams.open(exchange)).transpose()?;
    let uri = exchange.request.uri().path_and_query().map_or("/", |path| path.as_str()).to_owned();
    let mut request = forward::request(exchange, &uri).await?;
    let proto = request.headers_mut().try_insert("x-forwarded-proto", HeaderValue::from_static("https"));
    proto.map_err(ApiError::bad_request)?;
    let is_lasting = exchange.info.is_long_running();
    let Some(answer) = backend.forward(&exchange.call.user, request, is_lasting).await? else {
        return Ok(text(StatusCode::SERVICE_UNAVAILABLE, "service unavailable\n"));
    };
    match upgrade {
        Some(open) => {
            Ok(open.during(exchange.relay_upgrade(answer, async move { backend.lost().await }.boxed_local()).await?))
        }
        None => Ok(relay(exchange, backend, answer, started)),
    }
}

fn relay(exchange: &Exchange, backend: Arc<Backend>, answer: Response<Incoming>, started: Instant) -> HttpResponse {
    let (head, body) = answer.into_parts();
    // Clients follow a redirect with their credentials. One to a newer hash of an OpenAPI document is harmless.
    let same_path = format!("{}?", exchange.request.uri().path());
    let leads_away = |to: &HeaderValue| !to.as_bytes().starts_with(same_path.as_bytes());
    if head.status.is_redirection() && head.headers.get_all(LOCATION).iter().any(leads_away) {
        return text(StatusCode::BAD_GATEWAY, "the backend attempted to redirect this request, which is not permitted");
    }

    let watch = exchange.info.verb == Some(Verb::Watch) && head.status == 200;
    let endless = exchange.info.is_long_running();
    let deadline = started.checked_add(exchange.state.request_timeout).filter(|_| !endless);
    let open = watch.then(|| exchange.state.metrics.long_running(&exchange.labels()));
    let end = async move {
        let _open = open;
        if let Some(deadline) = deadline {
            sleep_until(deadline).await;
            return Err(io::ErrorKind::TimedOut.into());
        }
        backend.lost().await;
        // A watch that ends is opened again, and then learns how things stand.
        if watch { Ok(()) } else { Err(io::ErrorKind::BrokenPipe.into()) }
    };
    forward::respond(&head, forward::length(exchange, &head, &body), forward::chunks(body, end.boxed_local()))
}
