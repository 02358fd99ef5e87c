//! Routes the paths that name no resource: version, health, metrics, diagnostics, discovery, OpenAPI and token keys.

use std::time::Instant;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::http::header::CACHE_CONTROL;
use bytes::Bytes;
use coracle_kinds::{Feature, Verb};
use coracle_registry::{About, AccessRequest, ApiError};
use coracle_runtime::health::Detail;
use coracle_runtime::version;
use coracle_schema::json;

use super::exchange::Exchange;
use super::respond::text;
use super::{scrape, verbosity};
use crate::operations::diagnostics::ServerStatus;

const HEALTH_ENDPOINTS: [&str; 3] = ["healthz", "livez", "readyz"];
const ISSUER_PATHS: [&str; 2] = ["/.well-known/openid-configuration", "/openid/v1/jwks"];

pub(super) async fn serve(exchange: &mut Exchange) -> Result<HttpResponse, ApiError> {
    if exchange.info.path == "/debug/flags/v" && exchange.state.profiling {
        return verbosity::serve(exchange).await;
    }
    let (exchange, state) = (&*exchange, &exchange.state);
    let segments: Vec<&str> = exchange.info.path.trim_matches('/').split('/').collect();
    if ["", "apis", "openapi"].contains(&segments[0]) {
        // If the definitions cannot be read, the built-in groups are still worth listing.
        let _ = tokio::join!(state.definitions.synced(), state.aggregator.synced());
    }
    let issuer = state.access.authenticator.service_accounts.discovery.as_ref();
    let has_statusz = state.registry.release().has(Feature::ComponentStatusz);
    let response = match segments.as_slice() {
        [""] => {
            let mut paths = state.discovery.paths();
            paths.extend(
                HEALTH_ENDPOINTS
                    .iter()
                    .chain(&["metrics", "metrics/slis", "openapi/v2", "openapi/v3", "version"])
                    .map(|path| format!("/{path}")),
            );
            paths.extend(issuer.iter().flat_map(|_| ISSUER_PATHS.map(str::to_owned)));
            paths.extend(has_statusz.then(|| "/statusz".to_owned()));
            paths.sort();
            indented(&json!({ "paths": paths }))
        }
        ["version"] => indented(&version::info(state.registry.release().minor())),
        ["statusz"] if has_statusz => super::statusz::serve(exchange)?,
        ["debug", "clients"] => indented(&json!({"clients": state.clients.list(Instant::now())})),
        ["debug", "status"] => {
            let mut status = ServerStatus::gather(&state.registry, &state.health, &state.clients);
            status.count_keys(state.registry.store(), state.keyring.as_deref()).await;
            status.check_objects(&state.managers, &state.registry).await;
            indented(&json!(status))
        }
        ["debug", "api_priority_and_fairness", "dump_priority_levels"] => {
            text(StatusCode::OK, state.limits.fairness.as_ref().ok_or_else(ApiError::no_route)?.table())
        }
        ["metrics"] => {
            // Entries end by lying quiet, so their gauge is right only after a look at them.
            state.clients.list(Instant::now());
            scrape::serve(exchange, |state, out| state.metrics.render(state.registry.store(), &state.health, out))
                .await?
        }
        ["metrics", "slis"] => {
            scrape::serve(exchange, |state, out| state.metrics.render_indicators(&state.health, out)).await?
        }
        [endpoint, check @ ..] if HEALTH_ENDPOINTS.contains(endpoint) => {
            health(exchange, endpoint, &check.join("/")).await?
        }
        [".well-known", "openid-configuration"] => {
            cacheable(super::media::JSON, &issuer.ok_or_else(ApiError::no_route)?.configuration)
        }
        ["openid", "v1", "jwks"] => {
            cacheable("application/jwk-set+json", &issuer.ok_or_else(ApiError::no_route)?.key_set)
        }
        ["api", rest @ ..] => state.discovery.serve(exchange, true, rest)?,
        ["apis", rest @ ..] => state.discovery.serve(exchange, false, rest)?,
        ["openapi", rest @ ..] => state.openapi.serve(exchange, rest).await?,
        _ => return Err(ApiError::no_route()),
    };
    if exchange.info.verb == Some(Verb::Get) || exchange.info.is_head {
        Ok(response)
    } else {
        Err(ApiError::method_not_allowed())
    }
}

fn indented(value: &coracle_schema::Value) -> HttpResponse {
    HttpResponse::Ok().content_type(super::media::JSON).body(format!("{value:#}"))
}

fn cacheable(media_type: &'static str, body: &Bytes) -> HttpResponse {
    HttpResponse::Ok()
        .content_type(media_type)
        .insert_header((CACHE_CONTROL, "public, max-age=3600"))
        .body(body.clone())
}

async fn health(exchange: &Exchange, endpoint: &str, check: &str) -> Result<HttpResponse, ApiError> {
    let health = &exchange.state.health;
    if !check.is_empty() {
        return Ok(match health.run(endpoint, check).ok_or_else(ApiError::no_route)? {
            Ok(()) => text(StatusCode::OK, "ok"),
            Err(why) => text(StatusCode::INTERNAL_SERVER_ERROR, format!("internal server error: {why}\n")),
        });
    }
    let excluded: Vec<&str> = exchange.query.all("exclude").collect();
    let (mut passed, mut report) = health.report(endpoint, &excluded, Detail::Families);
    if passed && exchange.query.get("verbose").is_none() {
        return Ok(text(StatusCode::OK, "ok"));
    }
    // Whoever may read discovery learns the names of the installed APIs there too.
    let discovery = AccessRequest { user: &exchange.call.user, verb: "get", about: About::Path("/apis") };
    if exchange.state.access.authorizer.decide(&discovery).await.allowed() {
        (passed, report) = health.report(endpoint, &excluded, Detail::EveryCheck);
    }
    Ok(text(if passed { StatusCode::OK } else { StatusCode::INTERNAL_SERVER_ERROR }, report))
}
