//! `pods/exec`, `pods/attach` and `pods/portforward`: picks the way to the kubelet by what the client speaks.

use std::time::Duration;

use actix_web::HttpResponse;
use coracle_kinds::Feature;
use coracle_registry::ApiError;
use coracle_schema::{Value, json};
use futures_util::FutureExt;
use hyper::Request;
use hyper::header::{CONNECTION, UPGRADE};
use hyper::http::response::Parts;

use super::{Route, ask, dial_failed};
use crate::apis::node;
use crate::base::values::{items, text};
use crate::http::exchange::Exchange;
use crate::http::query::{Query, go_number_error};
use crate::http::upgrade::{Upgrade, pass_agreement, pass_refusal};
use crate::http::{authorize, forward};
use crate::net::outbound::Direct;
use crate::net::streams::{self, COMMAND_PROTOCOL, Channels};

const SPDY: &str = "SPDY/3.1";
const VERSION_HEADER: &str = "x-stream-protocol-version";
const WEBSOCKET_COMMANDS: &str = "v5.channel.k8s.io";
const PORT_FORWARD: &str = "portforward.k8s.io";
const TUNNEL: &str = "SPDY/3.1+portforward.k8s.io";

/// One request to one kubelet.
struct Destination {
    kubelet: Direct,
    uri: String,
    patience: Duration,
}

pub(super) async fn serve(exchange: &mut Exchange, route: &Route) -> Result<HttpResponse, ApiError> {
    let Exchange { state, call, query, .. } = &*exchange;
    let options = route.admit(exchange, options(query, &call.subresource)?).await?;
    // A WebSocket opens with GET, but the right to read must not run a command. That holds in 1.34 too, which has no
    // gate by which an operator could have chosen otherwise.
    let release = state.registry.release();
    let is_waived = release.is_at_least(35) && !release.has(Feature::AuthorizePodWebsocketUpgradeCreatePermission);
    if exchange.info.right != "create" && !is_waived {
        authorize::check_verb(exchange, "create").await?;
    }
    let pod = node::read(&state.registry, "pods", &call.namespace, &call.name).await?;
    let (namespace, name, forwards) = (&call.namespace, &call.name, call.subresource == "portforward");
    let path = match forwards {
        true => format!("/portForward/{namespace}/{name}"),
        false => {
            format!("/{}/{namespace}/{name}/{}", call.subresource, node::container(&pod, text(&options["container"]))?)
        }
    };
    let homeless = || ApiError::bad_request(format_args!("pod {name} does not have a host assigned"));
    let kubelet =
        state.nodes.kubelet(&state.registry, pod["spec"]["nodeName"].as_str().ok_or_else(homeless)?, true).await?;
    let destination = Destination { kubelet, uri: with_query(path, &options), patience: state.request_timeout };

    let offers = |protocol| exchange.wants_websocket() && exchange.websocket_protocols().any(|one| one == protocol);
    match exchange.upgrade() {
        None => Err(ApiError::bad_request("Upgrade request required")),
        Some(_) if forwards && offers(TUNNEL) => tunnel(exchange, destination).await,
        Some(_) if !forwards && offers(WEBSOCKET_COMMANDS) => translate(exchange, destination, &options),
        Some(_) => relay(exchange, destination).await,
    }
}

fn options(query: &Query, subresource: &str) -> Result<Value, ApiError> {
    if subresource == "portforward" {
        let ports = query.all("ports").flat_map(|list| list.split(',')).map(|port| {
            let why = |error| format!("cannot convert to []int32: {}", go_number_error("ParseUint", port, &error));
            port.parse::<u16>().map_err(|error| ApiError::bad_request(why(error)))
        });
        let ports = ports.collect::<Result<Vec<_>, _>>()?;
        return Ok(if ports.is_empty() { json!({}) } else { json!({ "ports": ports }) });
    }
    let flags = ["stdin", "stdout", "stderr", "tty"].map(|name| (name, query.flag(name) == Some(true)));
    let mut options: Value = flags.into_iter().collect();
    options["container"] = query.text("container").into();
    if subresource == "exec" {
        options["command"] = query.get("command").map(|_| query.all("command").collect::<Value>()).into();
    }
    Ok(options)
}

/// The kubelet has other names for the options.
fn with_query(path: String, options: &Value) -> String {
    let mut query = form_urlencoded::Serializer::new(String::new());
    query.extend_pairs(items(&options["command"]).map(|word| ("command", text(word))));
    let flags = [("stderr", "error"), ("stdin", "input"), ("stdout", "output"), ("tty", "tty")];
    query.extend_pairs(flags.iter().filter(|(ours, _)| options[ours] == true).map(|(_, theirs)| (theirs, "1")));
    let ports: Vec<String> = items(&options["ports"]).map(Value::to_string).collect();
    query.extend_pairs((!ports.is_empty()).then(|| ("port", ports.join(","))));
    match query.finish() {
        query if query.is_empty() => path,
        query => format!("{path}?{query}"),
    }
}

fn speaks(answer: &Parts, version: &str) -> bool {
    let header = |name: &str| answer.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    header("upgrade").eq_ignore_ascii_case(SPDY) && header(VERSION_HEADER) == version
}

impl Destination {
    /// Asks for SPDY, on behalf of a WebSocket client.
    async fn spdy(&self, version: &str) -> Result<Upgrade, ApiError> {
        let request = Request::post(&self.uri).header(CONNECTION, "Upgrade").header(UPGRADE, SPDY);
        let request =
            request.header(VERSION_HEADER, version).body(forward::no_body()).map_err(ApiError::bad_request)?;
        match Upgrade::of(ask(&self.kubelet, request, self.patience).await.map_err(dial_failed)?).await? {
            Upgrade::Agreed(answer, _) if !speaks(&answer, version) => {
                Err(ApiError::internal(format_args!("the kubelet does not speak {version} over {SPDY}")))
            }
            outcome => Ok(outcome),
        }
    }
}

async fn tunnel(exchange: &Exchange, destination: Destination) -> Result<HttpResponse, ApiError> {
    let (head, stopping) = (exchange.accept_websocket(Some(TUNNEL))?, exchange.state.stopping.clone());
    match destination.spdy(PORT_FORWARD).await? {
        Upgrade::Refused(answer, body) => Ok(pass_refusal(&answer, body)),
        Upgrade::Agreed(_, kubelet) => {
            exchange.switch(head, Box::new(|client| streams::tunnel(client, kubelet, stopping).boxed_local()))
        }
    }
}

/// The kubelet is dialled after the handshake: kubectl would meet a failed one by trying again with SPDY.
fn translate(exchange: &Exchange, destination: Destination, options: &Value) -> Result<HttpResponse, ApiError> {
    let [stdin, stdout, stderr, tty] = ["stdin", "stdout", "stderr", "tty"].map(|name| options[name] == true);
    let (channels, stopping) = (Channels { stdin, stdout, stderr, tty }, exchange.state.stopping.clone());
    let dial = async move {
        match destination.spdy(COMMAND_PROTOCOL).await? {
            Upgrade::Agreed(_, kubelet) => Ok(kubelet),
            Upgrade::Refused(_, body) => {
                let why = String::from_utf8_lossy(&body);
                Err(ApiError::internal(format_args!("unable to upgrade connection: {}", why.trim())))
            }
        }
    };
    let session = Box::new(move |client| streams::translate(client, channels, dial, stopping).boxed_local());
    exchange.switch(exchange.accept_websocket(Some(WEBSOCKET_COMMANDS))?, session)
}

async fn relay(exchange: &mut Exchange, destination: Destination) -> Result<HttpResponse, ApiError> {
    let mut request = forward::request(exchange, &destination.uri).await?;
    request.headers_mut().remove(hyper::header::COOKIE);
    let answer = ask(&destination.kubelet, request, destination.patience).await.map_err(dial_failed)?;
    let stopping = exchange.state.stopping.clone();
    match Upgrade::of(answer).await? {
        Upgrade::Refused(answer, body) => Ok(pass_refusal(&answer, body)),
        Upgrade::Agreed(answer, kubelet) => {
            let has_status = speaks(&answer, COMMAND_PROTOCOL) || speaks(&answer, WEBSOCKET_COMMANDS);
            let session = async move |client| match has_status {
                true => streams::relay_command(client, kubelet, stopping).await,
                false => drop(stopping.run_until_cancelled(streams::relay(client, kubelet)).await),
            };
            exchange.switch(pass_agreement(&answer), Box::new(|client| session(client).boxed_local()))
        }
    }
}
