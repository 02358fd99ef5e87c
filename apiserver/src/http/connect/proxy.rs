//! `pods/proxy`, `services/proxy` and `nodes/proxy`: any request, passed on to a port there.

use std::io;

use actix_web::HttpResponse;
use actix_web::http::{Method, header};
use coracle_registry::{ApiError, Reason};
use coracle_schema::json;
use futures_util::FutureExt;
use hyper::header::{HeaderValue, LOCATION};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::links::Links;
use super::{Route, dial_failed, html};
use crate::apis::node::ProxyTarget;
use crate::base::clean_path::clean_keeping_slash;
use crate::base::values::text;
use crate::http::exchange::Exchange;
use crate::http::forward;
use crate::net::streams::SHUTTING_DOWN;

/// What Go escapes in a path.
const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~')
    .remove(b'$')
    .remove(b'&')
    .remove(b'+')
    .remove(b',')
    .remove(b'/')
    .remove(b':')
    .remove(b';')
    .remove(b'=')
    .remove(b'@');
/// With these a pod could open this server's origin to any other.
const CROSS_ORIGIN: [&str; 4] = [
    "access-control-allow-credentials",
    "access-control-allow-headers",
    "access-control-allow-methods",
    "access-control-allow-origin",
];

pub(super) async fn serve(exchange: &mut Exchange, route: &Route) -> Result<HttpResponse, ApiError> {
    let asked = String::from_utf8_lossy(&route.rest);
    let options = route.admit(exchange, json!({ "path": asked })).await?;
    let rest = if text(&options["path"]) == asked { &route.rest[..] } else { text(&options["path"]).as_bytes() };
    let (state, call, plural) = (exchange.state.clone(), &exchange.call, &route.endpoint.resource().plural);
    let ProxyTarget { server, is_kubelet } =
        state.nodes.proxy_target(&state.registry, plural, &call.namespace, &call.name).await?;

    let (root, upgrade) = (percent_encode(route.root.as_bytes(), IN_PATH).to_string(), exchange.upgrade().is_some());
    let query = exchange.request.uri().query().filter(|query| !query.is_empty());
    // An upgrade is authorized as a mere `get`, and its query could name a command for the kubelet to run.
    let query = query.filter(|_| !(upgrade && is_kubelet)).map_or_else(String::new, |query| format!("?{query}"));
    // Relative links work only below a slash.
    if rest.is_empty() && !upgrade && [Method::GET, Method::HEAD].contains(exchange.request.method()) {
        return Ok(HttpResponse::MovedPermanently()
            .insert_header((header::LOCATION, format!("{root}/{query}")))
            .finish());
    }

    let path = clean_keeping_slash(&percent_encode(rest, IN_PATH).to_string());
    let host = exchange.header(header::HOST).into_owned();
    let mut request = forward::request(exchange, &format!("{path}{query}")).await?;
    let mut set = |name: &'static str, value: &str| {
        let value = HeaderValue::try_from(value).map_err(ApiError::bad_request)?;
        request.headers_mut().try_insert(name, value).map_err(ApiError::bad_request)
    };
    set("x-forwarded-uri", &format!("{root}{path}"))?;
    set("host", &if host.is_empty() { server.authority() } else { host.clone() })?;
    let answer = server.send(request).await;
    let stopping = state.stopping.clone();
    if upgrade {
        return exchange.relay_upgrade(answer.map_err(dial_failed)?, stopping.cancelled_owned().boxed_local()).await;
    }

    let unreachable =
        |error| ApiError::new(Reason::ServiceUnavailable, format!("error trying to reach service: {error}"));
    let (mut head, body) = answer.map_err(unreachable)?.into_parts();
    CROSS_ORIGIN.into_iter().for_each(|name| drop(head.headers.remove(name)));
    let length = forward::length(exchange, &head, &body);
    let end = stopping.cancelled_owned().map(|()| Err(io::Error::other(SHUTTING_DOWN)));
    let chunks = forward::chunks(body, end.boxed_local());
    let links = Links { root, backend: server.authority(), front: host };
    if let Some(location) = head.headers.get_mut(LOCATION) {
        let rewritten = links.rewrite(&String::from_utf8_lossy(location.as_bytes()));
        if let Some(rewritten) = rewritten.and_then(|url| HeaderValue::from_bytes(url.as_bytes()).ok()) {
            *location = rewritten;
        }
    } else if html::is_page(&head) && exchange.request.method() != Method::HEAD {
        return html::respond(exchange, &head, length, chunks, links).await;
    }
    Ok(forward::respond(&head, length, chunks))
}
