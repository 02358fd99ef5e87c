//! Opens the connections of a pool: TCP, then a proxy's tunnel if there is one, then TLS.

use std::error::Error;
use std::future::{Ready, ready};
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use hyper::Uri;
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_util::client::legacy::connect::dns::Name;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::time::Instant;
use tower_service::Service;

use super::credentials::Chain;
use super::proxy::Proxy;
use super::{Address, OutboundError, Settings, url, with_cause};
use crate::net::streams::Pipe;

/// With Linux's nine probes, a quiet stream to a machine that has vanished fails within a minute.
const KEEP_ALIVE_AFTER: Duration = Duration::from_secs(15);
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(5);

/// A handshake takes more than a millisecond of processor time, so a burst of calls opens its connections at this pace.
const DIAL_INTERVAL: Duration = Duration::from_millis(5);
const DIALS_AT_ONCE: u32 = 4;
/// A lasting demand for more connections than that builds no backlog.
const LONGEST_DIAL_WAIT: Duration = Duration::from_millis(500);

/// The connections of one pool are all of one kind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Route {
    pub(super) proxied: bool,
    pub(super) http2: bool,
}

#[derive(Clone)]
pub(super) struct Connector {
    pub(super) settings: Arc<Settings>,
    pub(super) chain: Option<Arc<Chain>>,
    pub(super) route: Route,
    /// The time at which the last connection was due.
    pub(super) last_dial: Arc<Mutex<Option<Instant>>>,
}

impl Connector {
    /// When the next connection may be opened, unless that is at once.
    fn next_turn(&self) -> Option<Instant> {
        let (now, mut last) = (Instant::now(), self.last_dial.lock());
        let due = last.map_or(now, |last| (last + DIAL_INTERVAL).clamp(now, now + LONGEST_DIAL_WAIT));
        *last = Some(due);
        due.checked_sub(DIAL_INTERVAL * DIALS_AT_ONCE).filter(|turn| *turn > now)
    }

    async fn connect(&self, target: &Uri) -> Result<Stream, OutboundError> {
        if let Some(turn) = self.next_turn() {
            tokio::time::sleep_until(turn).await;
        }
        let Settings { tls, proxies, checked, .. } = &*self.settings;
        let proxy = if self.route.proxied { proxies.choose(target)? } else { None };
        let pipe = match proxy {
            Some(proxy) => self.through(proxy, target).await.map_err(OutboundError::Proxy)?,
            None => dial(target, checked).await?,
        };
        if !url::is_secure(target) {
            let is_forwarded = proxy.is_some_and(|proxy| proxy.forwards(target));
            return Ok(Stream { io: TokioIo::new(pipe), is_forwarded, is_http2: false });
        }
        let name = tls.server_name.as_deref().unwrap_or(url::host(target));
        let secured = tls.handshake(pipe, name, self.chain.as_deref(), self.route.http2).await?;
        if let Some(certificate) = secured.ssl().peer_certificate() {
            tls.presented.get_or_init(|| certificate);
        }
        let is_http2 = secured.ssl().selected_alpn_protocol() == Some(b"h2");
        Ok(Stream { io: TokioIo::new(Box::new(secured)), is_forwarded: false, is_http2 })
    }

    async fn through(&self, proxy: &Proxy, target: &Uri) -> Result<Pipe, String> {
        let described = |error: OutboundError| error.to_string();
        let mut pipe = dial(&proxy.uri, &[]).await.map_err(described)?;
        if url::is_secure(&proxy.uri) {
            let handshake = self.settings.tls.handshake(pipe, url::host(&proxy.uri), self.chain.as_deref(), false);
            pipe = Box::new(handshake.await.map_err(described)?);
        }
        if proxy.forwards(target) {
            return Ok(pipe);
        }
        // The proxy's own lookup could give another address than the one that was checked.
        let socket = match self.settings.checked.first() {
            Some(ip) => Address::Host { host: ip.to_string(), port: url::port(target) }.authority(),
            None => url::socket(target),
        };
        let (target, open) = (url::at(target, &socket).map_err(described)?, Open(Some(TokioIo::new(pipe))));
        let tunnel = if proxy.is_socks() {
            let mut socks = SocksV5::new(proxy.uri.clone(), open);
            if let Some(login) = proxy.login.clone() {
                socks = socks.with_auth(login.0, login.1);
            }
            socks.call(target).await.map_err(|error| with_cause(&error))?
        } else {
            let mut http = Tunnel::new(proxy.uri.clone(), open);
            if let Some(login) = &proxy.login {
                http = http.with_auth(login.header().map_err(described)?);
            }
            http.call(target).await.map_err(|error| with_cause(&error))?
        };
        Ok(tunnel.into_inner())
    }
}

/// Of a host with addresses of both families, the second family gets its turn if the first is slow.
async fn dial(target: &Uri, checked: &[IpAddr]) -> Result<Pipe, OutboundError> {
    let mut tcp = HttpConnector::new_with_resolver(Lookup(checked.to_vec()));
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEP_ALIVE_AFTER));
    tcp.set_keepalive_interval(Some(KEEP_ALIVE_INTERVAL));
    let socket = url::socket(target);
    match tcp.call(url::at(target, &socket)?).await {
        Ok(stream) => Ok(Box::new(stream.into_inner())),
        Err(error) => Err(OutboundError::Connect { target: socket, why: error.source().unwrap_or(&error).to_string() }),
    }
}

impl Service<Uri> for Connector {
    type Response = Stream;
    type Error = OutboundError;
    type Future = BoxFuture<'static, Result<Stream, OutboundError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), OutboundError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, target: Uri) -> Self::Future {
        let connector = self.clone();
        Box::pin(async move {
            let late = |_| OutboundError::Connect { target: url::socket(&target), why: "timed out".to_owned() };
            tokio::time::timeout(connector.settings.connect_timeout, connector.connect(&target)).await.map_err(late)?
        })
    }
}

/// Gives the addresses that it holds, and looks the name up if there are none.
#[derive(Clone)]
struct Lookup(Vec<IpAddr>);

impl Service<Name> for Lookup {
    type Response = std::vec::IntoIter<SocketAddr>;
    type Error = io::Error;
    type Future = BoxFuture<'static, io::Result<Self::Response>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, name: Name) -> Self::Future {
        let mut addresses: Vec<SocketAddr> = self.0.iter().map(|&ip| (ip, 0).into()).collect();
        Box::pin(async move {
            if addresses.is_empty() {
                addresses.extend(tokio::net::lookup_host((name.as_str(), 0)).await?);
            }
            Ok(addresses.into_iter())
        })
    }
}

/// A connection to a proxy, for hyper-util's tunnels, which expect to open one.
struct Open(Option<TokioIo<Pipe>>);

impl Service<Uri> for Open {
    type Response = TokioIo<Pipe>;
    type Error = io::Error;
    type Future = Ready<io::Result<TokioIo<Pipe>>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Uri) -> Self::Future {
        ready(self.0.take().ok_or(io::ErrorKind::NotConnected.into()))
    }
}

/// A connection, with what the pool has to know of it.
pub(super) struct Stream {
    io: TokioIo<Pipe>,
    is_forwarded: bool,
    is_http2: bool,
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        let connected = Connected::new().proxy(self.is_forwarded);
        if self.is_http2 { connected.negotiated_h2() } else { connected }
    }
}

impl Read for Stream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context<'_>, into: ReadBufCursor<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_read(context, into)
    }
}

impl Write for Stream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.io).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.io).poll_shutdown(context)
    }
}
