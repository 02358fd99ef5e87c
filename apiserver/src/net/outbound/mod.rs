//! HTTP to other servers: webhooks, aggregated APIs, token issuers and kubelets. They were all written for Go's client,
//! so this one behaves as that does.
//!
//! This side uses hyper and its `http` 1 types, and the listener uses actix's.

mod address;
mod client;
mod connection;
mod connector;
mod credentials;
mod direct;
mod exec_plugin;
mod fetch;
mod kubeconfig;
mod own_listener;
mod proxy;
mod reloading;
mod tls;
mod url;
mod webhook;

use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};

pub(crate) use address::{Address, Resolver, port_name, ready_endpoints};
pub(crate) use client::{Client, Settings};
pub(crate) use connection::Connection;
pub(crate) use credentials::Credentials;
pub(crate) use direct::Direct;
pub(crate) use fetch::{Retries, json, request};
pub(crate) use own_listener::OwnListener;
pub(crate) use proxy::Proxies;
pub(crate) use tls::Tls;
pub(crate) use webhook::{WebhookClient, WebhookUsers};

/// What is escaped in a segment of a path, or in the name of a header.
pub(crate) const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum OutboundError {
    #[error("{0}")]
    Config(String),
    #[error("{0}")]
    Resolve(String),
    #[error("dial tcp {target}: {why}")]
    Connect { target: String, why: String },
    #[error("proxyconnect tcp: {0}")]
    Proxy(String),
    #[error("tls: {0}")]
    Tls(String),
    /// The connection was made, and broke.
    #[error("the exchange failed: {0}")]
    Exchange(String),
    #[error("{0}")]
    Redirect(&'static str),
    #[error("context deadline exceeded")]
    Timeout,
    #[error("the server answered {code}: {excerpt:?}")]
    Refused { code: u16, excerpt: String },
    #[error("the answer cannot be read: {0}")]
    Malformed(String),
}

pub(crate) fn bad_config(error: impl std::fmt::Display) -> OutboundError {
    OutboundError::Config(error.to_string())
}

/// hyper's own words say only what it was doing.
pub(crate) fn with_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}

pub(crate) type Body = UnsyncBoxBody<Bytes, std::io::Error>;

pub(crate) fn whole_body(body: Full<Bytes>) -> Body {
    body.map_err(|never| match never {}).boxed_unsync()
}
