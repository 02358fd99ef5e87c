//! One request on a connection of its own, with or without TLS: for kubelets and pods, which come and go.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper::header::{HOST, HeaderValue};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;

use super::{Address, Body, OutboundError, Tls, exchange_failed};
use crate::streams::Pipe;

/// With Linux's nine probes, a quiet stream to a machine that has vanished fails within a minute.
const KEEP_ALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(15)).with_interval(Duration::from_secs(5));

/// It also bounds the head of an answer.
const LARGEST_READ: usize = 128 << 10;

pub(crate) struct Direct {
    pub(crate) host: String,
    pub(crate) port: u16,
    /// The addresses of `host` that were checked. If there are none, it is looked up.
    pub(crate) checked: Vec<IpAddr>,
    pub(crate) tls: Option<Arc<Tls>>,
    /// For connecting and the TLS handshake.
    pub(crate) timeout: Duration,
}

impl Direct {
    pub(crate) fn authority(&self) -> String {
        Address::Host { host: self.host.clone(), port: self.port }.authority()
    }

    /// The connection closes when the answer is dropped.
    pub(crate) async fn send(&self, mut request: Request<Body>) -> Result<Response<Incoming>, OutboundError> {
        let authority = HeaderValue::try_from(self.authority()).map_err(exchange_failed)?;
        request.headers_mut().entry(HOST).or_insert(authority);
        let late = || OutboundError::Connect { target: self.authority(), source: std::io::ErrorKind::TimedOut.into() };
        let pipe = tokio::time::timeout(self.timeout, self.connect()).await.map_err(|_| late())??;
        let (mut sender, connection) = http1::Builder::new()
            .max_buf_size(LARGEST_READ)
            .handshake(TokioIo::new(pipe))
            .await
            .map_err(exchange_failed)?;
        tokio::spawn(connection.with_upgrades());
        sender.send_request(request).await.map_err(|error| exchange_failed(with_cause(&error)))
    }

    async fn connect(&self) -> Result<Pipe, OutboundError> {
        let failed = |source| OutboundError::Connect { target: self.authority(), source };
        let checked: Vec<SocketAddr> = self.checked.iter().map(|&ip| (ip, self.port).into()).collect();
        let socket = match checked.as_slice() {
            [] => TcpStream::connect((self.host.as_str(), self.port)).await,
            checked => TcpStream::connect(checked).await,
        };
        let socket = socket.map_err(failed)?;
        socket
            .set_nodelay(true)
            .and_then(|()| SockRef::from(&socket).set_tcp_keepalive(&KEEP_ALIVE))
            .map_err(failed)?;
        Ok(match &self.tls {
            Some(tls) => Box::new(tls.handshake(&self.host, socket).await?),
            None => Box::new(socket),
        })
    }
}

/// hyper's own words say only what it was doing.
pub(crate) fn with_cause(error: &hyper::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}
