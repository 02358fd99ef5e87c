//! `pods/log`: a container's log from its kubelet, as plain text or over a WebSocket.

use std::io;
use std::time::Duration;

use actix_web::HttpResponse;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use coracle_kinds::FieldErrors;
use coracle_registry::{ApiError, Reason, Subject};
use coracle_schema::time;
use futures_util::{FutureExt, StreamExt, stream};
use hyper::Request;

use crate::apis::node;
use crate::http::exchange::Exchange;
use crate::http::forward::{self, Chunks};
use crate::http::query::Query;
use crate::net::streams::SHUTTING_DOWN;
use crate::net::streams::websocket::{self, Message};

const BINARY: &str = "binary.k8s.io";
const BASE64: &str = "base64.binary.k8s.io";

pub(super) async fn serve(exchange: &mut Exchange) -> Result<HttpResponse, ApiError> {
    let Exchange { state, call, query, .. } = &*exchange;
    let options = options(query, &call.name)?;
    let pod = node::read(&state.registry, "pods", &call.namespace, &call.name).await?;
    let container = node::container(&pod, query.text("container"))?;
    let Some(node) = pod["spec"]["nodeName"].as_str() else { return Ok(HttpResponse::NoContent().finish()) };
    let verify = query.flag("insecureSkipTLSVerifyBackend") != Some(true);
    let kubelet = state.nodes.kubelet(&state.registry, node, verify).await?;

    let uri = format!("/containerLogs/{}/{}/{container}{options}", call.namespace, call.name);
    let request = Request::get(&uri).body(forward::no_body()).map_err(ApiError::internal)?;
    let answer = super::ask(&kubelet, request, state.request_timeout).await;
    let url = format!("https://{}{uri}", kubelet.authority());
    let answer = answer.map_err(|error| ApiError::new(Reason::Unknown, format_args!("Get {url:?}: {error}")))?;
    let (head, body) = answer.into_parts();
    if !head.status.is_success() {
        return Err(refused(head.status.as_u16(), &String::from_utf8_lossy(&forward::refusal(body).await), &call.name));
    }

    let stopping = state.stopping.clone();
    let end = stopping.cancelled_owned().map(|()| Err(io::Error::other(SHUTTING_DOWN)));
    let chunks = forward::chunks(body, end.boxed_local());
    if exchange.wants_websocket() {
        return over_websocket(exchange, chunks);
    }
    Ok(HttpResponse::Ok().content_type("text/plain").streaming(chunks))
}

/// Checks the PodLogOptions, and gives the kubelet's query with its `?`.
fn options(query: &Query, pod: &str) -> Result<String, ApiError> {
    let (mut errors, mut passed) = (FieldErrors::default(), form_urlencoded::Serializer::new(String::new()));
    for name in ["follow", "previous", "timestamps"].into_iter().filter(|name| query.flag(name) == Some(true)) {
        passed.append_pair(name, "true");
    }
    let since = Some(query.text("sinceTime")).filter(|text| !["", "null"].contains(text));
    if let Some(since) = since {
        passed.append_pair("sinceTime", &time::format(time::parse(since).map_err(ApiError::bad_request)?));
    }
    for (name, least, rule) in [
        ("tailLines", 0, "must be greater than or equal to 0"),
        ("limitBytes", 1, "must be greater than 0"),
        ("sinceSeconds", 1, "must be greater than 0"),
    ] {
        match query.integer(name)? {
            Some(_) if name == "sinceSeconds" && since.is_some() => {
                errors.forbidden("[]", "at most one of `sinceTime` or `sinceSeconds` may be specified");
            }
            Some(number) if number < least => errors.invalid_value(name, number, rule),
            Some(number) => drop(passed.append_pair(name, &number.to_string())),
            None => {}
        }
    }
    if query.get("stream").is_some() {
        errors.forbidden("stream", "may not be specified");
    }
    if !errors.is_empty() {
        return Err(ApiError::invalid(Subject { group: "", kind: "PodLogOptions", name: pod }, &errors));
    }
    Ok(Some(passed.finish()).filter(|query| !query.is_empty()).map_or_else(String::new, |query| format!("?{query}")))
}

/// kubectl shows these messages.
fn refused(code: u16, body: &str, pod: &str) -> ApiError {
    let (reason, message) = match code {
        400 => return ApiError::bad_request(body),
        500 => return ApiError::internal(body),
        300..400 => return ApiError::new(Reason::Unknown, "the kubelet redirected the request: redirects forbidden"),
        401 => (Reason::Unauthorized, "the server has asked for the client to provide credentials"),
        403 => (Reason::Forbidden, body),
        404 => (Reason::NotFound, "the server could not find the requested resource"),
        405 => (Reason::MethodNotAllowed, "the server does not allow this method on the requested resource"),
        429 => {
            (Reason::TooManyRequests, "the server has received too many requests and has asked us to try again later")
        }
        503 => (Reason::ServiceUnavailable, "the server is currently unable to handle the request"),
        _ => return ApiError::internal(format_args!("the kubelet answered {code}: {body}")),
    };
    let subject = Subject { group: "", kind: "pods/log", name: pod };
    ApiError::new(reason, format_args!("{message} ( pods/log {pod})")).about(subject)
}

fn over_websocket(exchange: &Exchange, chunks: Chunks) -> Result<HttpResponse, ApiError> {
    let protocol = exchange.websocket_protocols().find(|offered| [BINARY, BASE64].contains(offered));
    if protocol.is_none() && exchange.websocket_protocols().next().is_some() {
        let why = format!("a log is sent with the WebSocket protocol {BINARY} or {BASE64}");
        return Err(ApiError::forbidden(Subject::default(), why));
    }
    let as_text = protocol == Some(BASE64);
    // An empty message tells the client that the connection stands.
    let messages = stream::iter([Ok(Bytes::new())]).chain(chunks).map(move |chunk| match chunk {
        Ok(bytes) if as_text => Ok(Message::text(BASE64_STANDARD.encode(bytes))),
        Ok(bytes) => Ok(Message::Binary(bytes)),
        Err(error) => Err(format!("the log was cut short: {error}")),
    });
    // A person may page through a log at any pace.
    let session = Box::new(|client| websocket::send_all(client, messages.boxed_local(), Duration::MAX).boxed_local());
    exchange.switch(exchange.accept_websocket(protocol)?, session)
}
