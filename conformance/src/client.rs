//! A plain HTTP client for an API server. It knows no kinds and never retries, so a test sees what the server did.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use http_body_util::Full;
use hyper::body::Incoming;
use serde_json::Value;
use tokio::time::timeout;

use crate::transport::Transport;
use crate::{Credentials, Kubeconfig, Protocol, Response, Watch};

/// A client for one server. Clones share a connection, which closes when the last of them and their watches is dropped.
///
/// ```no_run
/// # async fn example() -> anyhow::Result<()> {
/// use coracle_conformance::{Client, Kubeconfig};
///
/// let client = Client::new(&Kubeconfig::load("admin.kubeconfig")?)?;
/// let page = client.get("/api/v1/namespaces").query("limit", 1).send().await?.expect(200)?.json()?;
/// let mut watch = client.get("/api/v1/namespaces?watch=true").watch().await?;
/// let first = watch.next_event().await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Client {
    transport: Arc<Transport>,
    protocol: Protocol,
    timeout: Duration,
}

impl Client {
    /// Speaks HTTP/2 with a timeout of 30 s. Nothing connects until the first request.
    pub fn new(config: &Kubeconfig) -> Result<Self> {
        let transport = Arc::new(Transport::new(config.clone())?);
        Ok(Self { transport, protocol: Protocol::Http2, timeout: Duration::from_secs(30) })
    }

    pub fn with_protocol(&self, protocol: Protocol) -> Self {
        Self { protocol, ..self.clone() }
    }

    /// Bounds each whole request, and each wait for the next part of a watch.
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    /// A client for the same server on connections of its own.
    pub fn with_credentials(&self, credentials: Credentials) -> Result<Self> {
        let config = Kubeconfig { credentials, ..self.transport.config.clone() };
        Ok(Self { transport: Arc::new(Transport::new(config)?), ..self.clone() })
    }

    pub fn anonymous(&self) -> Result<Self> {
        self.with_credentials(Credentials::default())
    }

    /// Starts a request. `path` goes out as it is and may end in a query.
    pub fn request(&self, method: &str, path: impl Into<String>) -> Request {
        let (client, method) = (self.clone(), method.to_owned());
        Request { client, method, target: path.into(), headers: Vec::new(), body: Bytes::new() }
    }

    pub fn get(&self, path: impl Into<String>) -> Request {
        self.request("GET", path)
    }

    pub fn post(&self, path: impl Into<String>) -> Request {
        self.request("POST", path)
    }

    pub fn put(&self, path: impl Into<String>) -> Request {
        self.request("PUT", path)
    }

    pub fn patch(&self, path: impl Into<String>) -> Request {
        self.request("PATCH", path)
    }

    pub fn delete(&self, path: impl Into<String>) -> Request {
        self.request("DELETE", path)
    }
}

/// A request that has not been sent.
#[derive(Clone)]
#[must_use]
pub struct Request {
    client: Client,
    method: String,
    target: String,
    headers: Vec<(String, String)>,
    body: Bytes,
}

impl Request {
    /// Adds a query parameter, escaped.
    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        self.target.push(if self.target.contains('?') { '&' } else { '?' });
        self.target += &form_urlencoded::Serializer::new(String::new()).append_pair(name, &value.to_string()).finish();
        self
    }

    /// Adds a header, beside any others of that name.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.to_ascii_lowercase(), value.into()));
        self
    }

    /// Sets the body and leaves `Content-Type` to the caller.
    pub fn body(mut self, body: impl Into<Bytes>) -> Self {
        self.body = body.into();
        self
    }

    /// Sets `Content-Type`, in place of an earlier one.
    pub fn content_type(mut self, content_type: &str) -> Self {
        self.headers.retain(|(name, _)| name != "content-type");
        self.header("content-type", content_type)
    }

    /// Sets a JSON body. Its type is `application/json` unless [`Self::content_type`] says otherwise.
    pub fn json(self, body: &Value) -> Self {
        let request = if self.has_header("content-type") { self } else { self.content_type("application/json") };
        request.body(body.to_string())
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.client.timeout = timeout;
        self
    }

    /// Reads the whole response. Any status code is `Ok`.
    pub async fn send(self) -> Result<Response> {
        let exchange = async { Response::read(self.line(), self.open().await?).await };
        self.bounded(exchange).await
    }

    /// Returns once the response's head is in, and leaves the body to be read in parts. It adds no `watch=true`.
    pub async fn watch(self) -> Result<Watch> {
        Ok(Watch::new(self.line(), self.bounded(self.open()).await?, self.client.timeout))
    }

    async fn bounded<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let limit = self.client.timeout;
        let outcome = timeout(limit, work).await.with_context(|| format!("no answer within {limit:?}"));
        outcome.flatten().with_context(|| self.line())
    }

    async fn open(&self) -> Result<hyper::Response<Incoming>> {
        let transport = &self.client.transport;
        let mut request = hyper::Request::builder().method(self.method.as_str());
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        if !self.has_header("user-agent") {
            request = request.header("user-agent", "coracle-conformance");
        }
        if let Some(token) = transport.config.credentials.token.as_ref().filter(|_| !self.has_header("authorization")) {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        transport.send(self.client.protocol, &self.target, request.body(Full::new(self.body.clone()))?).await
    }

    fn has_header(&self, wanted: &str) -> bool {
        self.headers.iter().any(|(name, _)| name == wanted)
    }

    fn line(&self) -> String {
        format!("{} {}", self.method, self.target)
    }
}
