//! HTTPS to other servers: webhooks, aggregated APIs and token issuers.
//!
//! This side uses hyper and its `http` 1 types, and the listener uses actix's. Redirects are never followed.

mod address;
mod direct;
mod tls;

use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{ACCEPT, CONTENT_TYPE, HOST, HeaderValue, USER_AGENT};
use hyper::{Request, Response, Uri};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::net::TcpStream;

pub(crate) use address::{Address, Resolver, port_name, ready_endpoints};
pub(crate) use direct::{Direct, with_cause};
pub(crate) use tls::Tls;

const MAX_IDLE_CONNECTIONS: usize = 16;
/// A firewall may have forgotten an older connection, and a request on it would wait out its whole deadline.
const MAX_IDLE_TIME: Duration = Duration::from_secs(90);
const MAX_ANSWER_BYTES: usize = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum OutboundError {
    #[error("{0}")]
    Config(String),
    #[error("{0}")]
    Resolve(String),
    #[error("dial tcp {target}: {source}")]
    Connect { target: String, source: std::io::Error },
    #[error("tls: {0}")]
    Tls(String),
    #[error("the exchange failed: {0}")]
    Exchange(String),
    #[error("context deadline exceeded")]
    Timeout,
    #[error("the server answered {code}: {excerpt:?}")]
    Refused { code: u16, excerpt: String },
    #[error("the answer is not JSON: {0}")]
    Malformed(String),
}

pub(crate) fn exchange_failed(error: impl std::fmt::Display) -> OutboundError {
    OutboundError::Exchange(error.to_string())
}

pub(crate) type Body = UnsyncBoxBody<Bytes, std::io::Error>;
type Sender = SendRequest<Body>;

pub(crate) fn whole_body(body: Full<Bytes>) -> Body {
    body.map_err(|never| match never {}).boxed_unsync()
}

/// One server, with the connections that are kept open to it.
pub(crate) struct Peer {
    address: Address,
    tls: Tls,
    /// Each with the `host:port` that it leads to, since a Service may move, and the time of its last use.
    idle: Arc<Mutex<Vec<(String, Sender, Instant)>>>,
}

impl Peer {
    pub(crate) fn new(address: Address, tls: Tls) -> Self {
        Peer { address, tls, idle: Arc::default() }
    }

    /// A peer and the path on it, from an `https://` URL.
    pub(crate) fn from_url(url: &str, tls: Tls) -> Result<(Self, String), OutboundError> {
        let uri = url.parse::<Uri>().ok().filter(|uri| uri.scheme_str() == Some("https"));
        let uri = uri.ok_or_else(|| OutboundError::Config(format!("{url:?} is not an https URL")))?;
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let path = uri.path_and_query().map_or("/", |path| path.as_str()).to_owned();
        Ok((Peer::new(Address::Host { host, port: uri.port_u16().unwrap_or(443) }, tls), path))
    }

    /// A peer and the path on it, from a webhook's `clientConfig`.
    pub(crate) fn from_client_config(config: &Value) -> Result<(Self, String), OutboundError> {
        let bundle = BASE64_STANDARD.decode(config["caBundle"].as_str().unwrap_or_default());
        let tls = Tls::trusting(bundle.map_err(|error| OutboundError::Config(format!("bad caBundle: {error}")))?);
        let (peer, path) = match (config["url"].as_str(), &config["service"]) {
            (Some(url), _) => Peer::from_url(url, tls)?,
            (None, service) => {
                (Peer::new(Address::of_service(service), tls), service["path"].as_str().unwrap_or("").to_owned())
            }
        };
        // envtest writes `//path`, which a Go server answers with a redirect.
        Ok((peer, crate::clean_path::clean(&path)))
    }

    /// Sends a request whose URI is only a path and a query. The caller sets the deadline.
    pub(crate) async fn send(
        &self,
        resolver: &Resolver,
        request: Request<Full<Bytes>>,
    ) -> Result<Response<Incoming>, OutboundError> {
        self.stream(resolver, request.map(whole_body)).await
    }

    /// Like [`Self::send`], for a body that is still arriving.
    pub(crate) async fn stream(
        &self,
        resolver: &Resolver,
        mut request: Request<Body>,
    ) -> Result<Response<Incoming>, OutboundError> {
        let target = resolver.resolve(&self.address).await?;
        let headers = request.headers_mut();
        headers.insert(HOST, HeaderValue::try_from(self.address.authority()).map_err(exchange_failed)?);
        headers.entry(USER_AGENT).or_insert(HeaderValue::from_static(concat!("coracle/", env!("CARGO_PKG_VERSION"))));
        loop {
            let kept = self.take_idle(&target);
            let fresh = kept.is_none();
            let mut sender = match kept {
                Some(sender) => sender,
                None => self.connect(&target).await?,
            };
            match sender.try_send_request(request).await {
                Ok(response) => {
                    self.keep(target, sender);
                    return Ok(response);
                }
                // The other side had closed a kept connection, and nothing was sent on it.
                Err(mut failure) => match failure.take_message() {
                    Some(unsent) if !fresh => request = unsent,
                    _ => return Err(exchange_failed(failure.into_error())),
                },
            }
        }
    }

    /// Sends a request and reads a successful answer, as JSON, within `timeout`.
    pub(crate) async fn fetch_json(
        &self,
        resolver: &Resolver,
        request: Request<Full<Bytes>>,
        timeout: Duration,
    ) -> Result<Value, OutboundError> {
        let exchange = async {
            let (head, body) = self.send(resolver, request).await?.into_parts();
            let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await.map_err(exchange_failed)?.to_bytes();
            if !head.status.is_success() {
                let excerpt = String::from_utf8_lossy(&body[..body.len().min(256)]).trim().to_owned();
                return Err(OutboundError::Refused { code: head.status.as_u16(), excerpt });
            }
            let parsed =
                coracle_schema::json::parse(&body).map_err(|error| OutboundError::Malformed(error.to_string()))?;
            Ok(parsed.value)
        };
        tokio::time::timeout(timeout, exchange).await.unwrap_or(Err(OutboundError::Timeout))
    }

    pub(crate) async fn post_json(
        &self,
        resolver: &Resolver,
        path: &str,
        body: &Value,
        timeout: Duration,
    ) -> Result<Value, OutboundError> {
        let request = Request::post(path).header(CONTENT_TYPE, "application/json").header(ACCEPT, "application/json");
        self.fetch_json(resolver, request.body(body.to_string().into()).map_err(exchange_failed)?, timeout).await
    }

    pub(crate) fn authority(&self) -> String {
        self.address.authority()
    }

    /// The certificate that the server showed on the first connection.
    pub(crate) fn certificate(&self) -> Option<&openssl::x509::X509> {
        self.tls.presented.get()
    }

    fn take_idle(&self, target: &str) -> Option<Sender> {
        let mut idle = self.idle.lock();
        idle.retain(|(_, sender, used)| !sender.is_closed() && used.elapsed() < MAX_IDLE_TIME);
        let position = idle.iter().rposition(|(other, ..)| other == target)?;
        Some(idle.remove(position).1)
    }

    /// Takes a connection back once its answer has been read to the end.
    fn keep(&self, target: String, mut sender: Sender) {
        let idle = Arc::downgrade(&self.idle);
        tokio::spawn(async move {
            if sender.ready().await.is_ok()
                && let Some(idle) = idle.upgrade()
            {
                let mut idle = idle.lock();
                if idle.len() == MAX_IDLE_CONNECTIONS {
                    idle.remove(0);
                }
                idle.push((target, sender, Instant::now()));
            }
        });
    }

    async fn connect(&self, target: &str) -> Result<Sender, OutboundError> {
        let failed = |source| OutboundError::Connect { target: target.to_owned(), source };
        let socket = TcpStream::connect(target).await.map_err(failed)?;
        socket.set_nodelay(true).map_err(failed)?;
        let stream = self.tls.handshake(&self.address.server_name(), socket).await?;
        let (sender, connection) = http1::handshake(TokioIo::new(stream)).await.map_err(exchange_failed)?;
        // It ends with its sender or its socket. Its errors reach the request that they concern.
        tokio::spawn(connection.with_upgrades());
        Ok(sender)
    }
}
