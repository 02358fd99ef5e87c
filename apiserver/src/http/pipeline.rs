//! The way of every request.

use std::panic::AssertUnwindSafe;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use actix_web::body::{BodySize, MessageBody};
use actix_web::http::header::{self, HeaderValue};
use actix_web::{HttpRequest, HttpResponse, web};
use coracle_kinds::Verb;
use coracle_registry::ApiError;
use coracle_storage::allowing_stale;
use futures_util::FutureExt;

use super::deadline::{can_do_without_etcd, deadline_in, time_limit, within};
use super::exchange::{AUDIT_ID, Exchange};
use super::paced::{self, Paced};
use super::transport::Peer;
use super::{State, audit, authenticate, authorize, connect, fairness, impersonate, paths, proxy, resources};
use crate::access::ANONYMOUS;
use crate::access::audit::Stage;

pub(super) async fn handle(
    request: HttpRequest,
    peer: web::ReqData<Rc<Peer>>,
    payload: web::Payload,
    state: web::Data<State>,
) -> HttpResponse {
    let started = Instant::now();
    let mut exchange = Exchange::new(request, peer.into_inner(), payload.into_inner(), state.into_inner());
    let serving = allowing_stale(can_do_without_etcd(&exchange), filter_and_serve(&mut exchange));
    let outcome = AssertUnwindSafe(serving).catch_unwind().await;
    let panicked = outcome.is_err();
    let outcome = outcome.unwrap_or_else(|_| Err(ApiError::internal("the handler panicked")));
    super::reads::answered(&exchange, &outcome);

    let Exchange { request, info, call, .. } = &exchange;
    let (method, path, user) = (request.method().as_str(), &info.path, &call.user.name);
    let mut response = outcome.unwrap_or_else(|error| {
        if error.reason.code() == 500 {
            tracing::error!(method, path, user, error = error.message, "a request failed");
        }
        exchange.trail.iter().for_each(|trail| trail.failed(&error));
        exchange.fail(&error)
    });
    let (code, elapsed) = (response.status().as_u16(), started.elapsed());
    tracing::debug!(method, path, user, code, ?elapsed, "request");
    // An open watch counts itself when it ends.
    if info.verb != Some(Verb::Watch) || ![101, 200].contains(&code) {
        let (labels, waited) = (exchange.labels(), exchange.queued_for.get() + call.webhook_time.lock().0);
        exchange.state.metrics.request_ended(&labels, code, elapsed, waited);
        if code == 504 {
            exchange.state.metrics.request_terminated(&labels, code);
        }
    }

    exchange.add_warnings(&mut response);
    let headers = response.headers_mut();
    if !headers.contains_key(header::CACHE_CONTROL) {
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache, private"));
    }
    exchange.ticket.iter().for_each(|ticket| ticket.sign(headers));
    headers.insert(AUDIT_ID, exchange.audit_id.clone());
    hand_over(exchange, response, panicked).await
}

/// A long body takes its seat along, and an endless one its audit trail too.
async fn hand_over(exchange: Exchange, response: HttpResponse, panicked: bool) -> HttpResponse {
    let Exchange { state, info, mut trail, seat, .. } = exchange;
    let (code, size) = (response.status().as_u16(), response.body().size());
    let goes_on = info.is_long_running() && size == BodySize::Stream;
    if let Some(trail) = &trail {
        let is_long_running = info.is_long_running() && code != 401;
        let stage = match () {
            () if panicked => Stage::Panic,
            // That is where the reference records a failed authentication.
            () if is_long_running || code == 401 => Stage::ResponseStarted,
            () => Stage::ResponseComplete,
        };
        trail.answered(stage, code, is_long_running && !panicked).await;
    }
    trail.take_if(|_| !goes_on);
    let is_long = size == BodySize::Stream || matches!(size, BodySize::Sized(bytes) if bytes > paced::WINDOW as u64);
    if !is_long {
        return response;
    }
    // A person may page through a log at any pace.
    let must_read = seat.is_some() || !info.is_long_running() && code != 101;
    response.map_body(|_, body| {
        let paced = Paced::new(body, Box::new((seat, trail)));
        match must_read {
            true => paced.with_patience(state.request_timeout, state.limits.stalled.clone()).boxed(),
            false => paced.boxed(),
        }
    })
}

/// The filters, in order. Nothing reads the body, or says whether a route exists, before authorization.
///
/// Branches are boxed, since every request's future would otherwise be as large as the largest of them.
async fn filter_and_serve(exchange: &mut Exchange) -> Result<HttpResponse, ApiError> {
    let state = exchange.state.clone();
    let limit = time_limit(exchange);
    let deadline = deadline_in(*limit.as_ref().unwrap_or(&state.request_timeout));
    let identified = within(deadline, &state, authenticate::user(exchange)).await.map(|user| exchange.call.user = user);
    match identified.is_ok() && exchange.call.user.name != ANONYMOUS {
        true => exchange.peer.connection.authenticated(),
        false => exchange.peer.connection.showed_none(),
    }
    audit::open(exchange);
    identified?;
    if let Some(trail) = &exchange.trail {
        trail.received().await?;
    }
    if let Some(other) = within(deadline, &state, impersonate::user(exchange)).await? {
        exchange.trail.iter().for_each(|trail| trail.impersonated(&other));
        exchange.call.user = other.user;
    }
    if let Some(fairness) = state.limits.fairness.as_ref().filter(|_| !exchange.info.is_connection()) {
        if fairness.lacks_plan() {
            Box::pin(fairness.enforce()).await;
        }
        exchange.ticket = fairness.classify(&authorize::access_request(exchange, None));
    }
    within(deadline, &state, authorize::check(exchange)).await?;
    if exchange.info.target.is_some() {
        exchange.peer.connection.take_place()?;
    }

    if let Some(route) = connect::route(exchange) {
        return Box::pin(connect::serve(exchange, route)).await;
    }
    let limit = limit?;
    let serve = async {
        let backend = proxy::backend(exchange).await;
        let mut admitted = state.limits.admit(exchange, limit, backend.is_some()).await?;
        if let Some(backend) = backend {
            // A backend that hangs must not fill a level that the whole cluster shares. It has seats of its own.
            let _seat = exchange.ticket.as_ref().is_some_and(|it| !it.has_default_level()).then_some(admitted);
            return Box::pin(proxy::serve(exchange, backend)).await;
        }
        let Some(target) = &exchange.info.target else { return Box::pin(paths::serve(exchange)).await };
        let is_mutating = exchange.info.is_mutating();
        let reconfigured = state.limits.fairness.as_ref().filter(|_| is_mutating && target.group == fairness::GROUP);
        let _until_started = (exchange.info.verb == Some(Verb::Watch)).then(|| admitted.take_seat());
        exchange.seat = Some(Arc::new(admitted));
        let _counted = state.metrics.in_flight(is_mutating);
        let response = resources::serve(exchange).await?;
        if let Some(fairness) = reconfigured {
            Box::pin(fairness.enforce()).await;
        }
        Ok(response)
    };
    // A watch's deadline covers only its start.
    within(deadline, &state, serve).await
}
