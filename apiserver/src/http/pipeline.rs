//! The way of every request.

use std::panic::AssertUnwindSafe;
use std::time::{Duration, Instant};

use actix_web::http::header::{self, HeaderName, HeaderValue};
use actix_web::{HttpRequest, HttpResponse, web};
use futures_util::FutureExt;

use super::exchange::Exchange;
use super::{State, authenticate, authorize, impersonate, paths, proxy, resources};
use crate::status::ApiError;

pub(super) async fn handle(request: HttpRequest, payload: web::Payload, state: web::Data<State>) -> HttpResponse {
    let started = Instant::now();
    let mut exchange = Exchange::new(request, payload.into_inner(), state.into_inner());
    let outcome = AssertUnwindSafe(filter_and_serve(&mut exchange)).catch_unwind().await;
    let outcome = outcome.unwrap_or_else(|_| Err(ApiError::internal("the handler panicked")));
    super::reads::answered(&exchange, &outcome);

    let Exchange { request, info, call, .. } = &exchange;
    let (method, path, user) = (request.method().as_str(), &info.path, &call.user.name);
    let mut response = outcome.unwrap_or_else(|error| {
        if error.reason.code() == 500 {
            tracing::error!(method, path, user, error = error.message, "a request failed");
        }
        exchange.fail(&error)
    });
    let (code, elapsed) = (response.status().as_u16(), started.elapsed());
    tracing::debug!(method, path, user, code, ?elapsed, "request");
    // An open watch counts itself when it ends.
    if info.verb != "watch" || code != 200 {
        exchange.state.metrics.request_ended(&exchange.labels(), code, elapsed);
    }

    exchange.add_warnings(&mut response);
    let headers = response.headers_mut();
    if !headers.contains_key(header::CACHE_CONTROL) {
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache, private"));
    }
    if let Ok(id) = HeaderValue::try_from(uuid::Uuid::new_v4().to_string()) {
        headers.insert(HeaderName::from_static("audit-id"), id);
    }
    response
}

/// The filters, in order. Nothing reads the body, or says whether a route exists, before authorization.
async fn filter_and_serve(exchange: &mut Exchange) -> Result<HttpResponse, ApiError> {
    let state = exchange.state.clone();
    exchange.call.user = authenticate::user(exchange).await?;
    if let Some(other) = impersonate::user(exchange).await? {
        exchange.call.user = other;
    }
    authorize::check(exchange).await?;

    let timeout = timeout(exchange)?;
    let serve = async {
        if let Some(backend) = proxy::backend(exchange).await {
            // A backend has seats of its own, so that one that hangs cannot fill the server's.
            return proxy::serve(exchange, backend).await;
        }
        if exchange.info.target.is_none() {
            // Health and discovery take no seat, so that a busy server does not look dead.
            return paths::serve(exchange).await;
        }
        let mutating = !["get", "list", "watch"].contains(&exchange.info.verb);
        let _seat = state.limits.admit(mutating).await?;
        let _counted = state.metrics.in_flight(mutating);
        resources::serve(exchange).await
    };
    // A watch's deadline covers only its start.
    let outcome = tokio::time::timeout(timeout, serve).await;
    outcome.unwrap_or_else(|_| Err(ApiError::timeout("request did not complete within the allotted timeout")))
}

/// A client may shorten the server's time limit, but not extend it.
fn timeout(exchange: &Exchange) -> Result<Duration, ApiError> {
    let limit = exchange.state.request_timeout;
    let text = exchange.query.text("timeout");
    if text.is_empty() {
        return Ok(limit);
    }
    let asked = coracle_schema::duration::parse(text).map_err(|error| {
        ApiError::bad_request(format_args!("invalid timeout specified in the request URL - {error}"))
    })?;
    Ok(if asked.is_positive() { asked.unsigned_abs().min(limit) } else { limit })
}
