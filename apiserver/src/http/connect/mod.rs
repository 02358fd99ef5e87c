//! The subresources that lead out of the server: `log`, `exec`, `attach`, `portforward` and `proxy`.
//!
//! They last as long as their clients like, so they take no seat and have no deadline. Their number is bounded instead.

mod command;
mod html;
pub(super) mod links;
mod log;
mod proxy;
mod streams;

use std::time::Duration;

use actix_web::HttpResponse;
use coracle_kinds::SubresourceHandler;
use coracle_registry::{ApiError, Endpoint, Reason};
use coracle_schema::Value;
use hyper::body::Incoming;
use hyper::{Request, Response};

pub(super) use self::streams::Streams;
use super::exchange::Exchange;
use crate::net::outbound::{Body, Direct, OutboundError};
use crate::net::streams::SHUTTING_DOWN;

pub(super) struct Route {
    endpoint: Endpoint,
    /// The kind of the options that admission sees.
    kind: &'static str,
    /// The path up to the end of the subresource, percent-decoded.
    root: String,
    /// The rest of the path, percent-decoded. It need not be UTF-8.
    rest: Vec<u8>,
}

pub(super) fn route(exchange: &Exchange) -> Option<Route> {
    let target =
        exchange.info.target.as_ref().filter(|target| target.api_version == "v1" && !target.name.is_empty())?;
    if !exchange.info.is_connection() {
        return None;
    }
    let endpoint = exchange.state.registry.offered_endpoint("v1", &target.plural).ok()?;
    let SubresourceHandler::Connect { kind } = endpoint.resource().subresource(&target.subresource)?.handler else {
        return None;
    };
    let scope =
        if endpoint.resource().namespaced { format!("/namespaces/{}", target.namespace) } else { String::new() };
    let root = format!("/api/v1{scope}/{}/{}/{}", target.plural, target.name, target.subresource);
    let path: Vec<u8> = percent_encoding::percent_decode_str(exchange.request.uri().path()).collect();
    let rest = path.strip_prefix(root.as_bytes())?.to_vec();
    (target.subresource == "proxy" || matches!(rest[..], [] | [b'/'])).then_some(Route { endpoint, kind, root, rest })
}

pub(super) async fn serve(exchange: &mut Exchange, route: Route) -> Result<HttpResponse, ApiError> {
    let target = exchange.info.target.as_ref().ok_or_else(ApiError::no_route)?;
    exchange.call.namespace.clone_from(&target.namespace);
    exchange.call.name.clone_from(&target.name);
    exchange.call.subresource.clone_from(&target.subresource);
    let methods: &[&str] = match target.subresource.as_str() {
        "log" => &["GET"],
        "proxy" => &["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"],
        _ => &["GET", "POST"],
    };
    if !methods.contains(&exchange.request.method().as_str()) {
        return Err(ApiError::method_not_allowed());
    }
    let state = exchange.state.clone();
    let open = state.streams.open(exchange)?;
    let answer = async {
        match exchange.call.subresource.as_str() {
            "log" => log::serve(exchange).await,
            "proxy" => proxy::serve(exchange, &route).await,
            _ => command::serve(exchange, &route).await,
        }
    };
    let answer = state.stopping.run_until_cancelled(answer).await;
    Ok(open.during(answer.ok_or_else(|| ApiError::new(Reason::ServiceUnavailable, SHUTTING_DOWN))??))
}

impl Route {
    /// Gives the options as admission leaves them.
    async fn admit(&self, exchange: &Exchange, mut options: Value) -> Result<Value, ApiError> {
        if exchange.query.get("dryRun").is_some() {
            return Err(ApiError::bad_request("dryRun is not supported"));
        }
        // As in Go, whose zero values are left out.
        if let Some(fields) = options.as_object_mut() {
            fields.retain(|_, value| *value != false && *value != "");
        }
        (options["apiVersion"], options["kind"]) = ("v1".into(), self.kind.into());
        self.endpoint.admit_connection(&exchange.call, &mut options).await?;
        Ok(options)
    }
}

/// A kubelet begins its answer at once, however long the rest may take.
async fn ask(
    kubelet: &Direct,
    request: Request<Body>,
    patience: Duration,
) -> Result<Response<Incoming>, OutboundError> {
    tokio::time::timeout(patience, kubelet.send(request)).await.unwrap_or(Err(OutboundError::Timeout))
}

fn dial_failed(error: OutboundError) -> ApiError {
    ApiError::new(Reason::Unknown, format_args!("error dialing backend: {error}"))
}
