//! An `audit.k8s.io/v1` Event, as far as it is known when a request arrives.

use std::net::IpAddr;

use actix_web::http::header::{self, HeaderName};
use coracle_kinds::User;
use coracle_registry::{About, AccessRequest};
use coracle_schema::{Value, json};

use super::super::exchange::Exchange;
use crate::access::audit::Level;

const MAX_AGENT_BYTES: usize = 1024;
const MAX_FORWARDED: usize = 16;

pub(super) fn new(exchange: &Exchange, access_request: &AccessRequest<'_>, level: Level) -> Value {
    let agent = exchange.header(header::USER_AGENT);
    let origin = json!({
        "auditID": String::from_utf8_lossy(exchange.audit_id.as_bytes()),
        "requestURI": exchange.request.uri().path_and_query().map(|uri| uri.as_str()),
        "sourceIPs": sources(exchange),
        "userAgent": agent[..agent.floor_char_boundary(MAX_AGENT_BYTES)],
    });
    from_origin(origin, access_request, level)
}

/// `origin` has the fields that tell how the request came.
pub(super) fn from_origin(origin: Value, access_request: &AccessRequest<'_>, level: Level) -> Value {
    let mut event = without_empty(origin);
    event.set_type("audit.k8s.io/v1", "Event");
    event["level"] = json!(level);
    event["requestReceivedTimestamp"] = coracle_schema::time::format_micro(jiff::Timestamp::now()).into();
    event["verb"] = access_request.verb.into();
    event["user"] = user(access_request.user);
    if let About::Resource(target) = access_request.about {
        event["objectRef"] = without_empty(json!({
            "resource": target.resource,
            "namespace": target.namespace,
            "name": target.name,
            "apiGroup": target.group,
            "apiVersion": target.version,
            "subresource": target.subresource,
        }));
    }
    event
}

pub(super) fn user(User { name, uid, groups, extra, .. }: &User) -> Value {
    without_empty(json!({"username": name, "uid": uid, "groups": groups, "extra": extra}))
}

/// One line, in which no character of a client's text can act on a terminal.
pub(super) fn line(event: &Value) -> Vec<u8> {
    (crate::operations::diagnostics::ascii_json(&event.to_string()) + "\n").into_bytes()
}

fn without_empty(mut object: Value) -> Value {
    let is_empty = |value: &Value| value.is_null() || *value == "" || *value == json!([]) || *value == json!({});
    object.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !is_empty(value)));
    object
}

/// The addresses that the client claims to forward for, and last the one that it connected from.
fn sources(exchange: &Exchange) -> Vec<IpAddr> {
    let forwarded = exchange.header(header::X_FORWARDED_FOR);
    let mut sources: Vec<IpAddr> =
        forwarded.split(',').filter_map(|text| text.trim().parse().ok()).take(MAX_FORWARDED).collect();
    let real = exchange.header(HeaderName::from_static("x-real-ip")).parse().ok();
    sources.extend(real.filter(|real| !sources.contains(real)));
    let peer = Some(exchange.peer.address.ip().to_canonical());
    sources.extend(peer.filter(|peer| sources.last() != Some(peer)));
    sources
}
