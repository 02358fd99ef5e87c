//! Sends one request, on a connection from a pool.

use std::error::Error;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hyper::body::{Body as _, Incoming};
use hyper::header::{HOST, HeaderValue, PROXY_AUTHORIZATION, UPGRADE};
use hyper::{Request, Response, StatusCode};
use hyper_util::client::legacy;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use parking_lot::Mutex;

use super::connector::{Connector, Route};
use super::credentials::Chain;
use super::{Address, Body, Credentials, OutboundError, Proxies, Resolver, Tls};
use super::{bad_config, url, whole_body, with_cause};

const MAX_IDLE_CONNECTIONS: usize = 25;
const MAX_IDLE_TIME: Duration = Duration::from_secs(90);
/// It also bounds the head of an answer.
const LARGEST_READ: u32 = 128 << 10;
/// The connection's window is wide, so that answers which nobody reads hold up no others.
const STREAM_WINDOW: u32 = 256 << 10;
const CONNECTION_WINDOW: u32 = 1 << 30;
/// While a request is open on a silent HTTP/2 connection.
const PING_AFTER: Duration = Duration::from_secs(30);
const PING_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(crate) struct Settings {
    pub(super) tls: Arc<Tls>,
    pub(super) credentials: Arc<Credentials>,
    pub(crate) proxies: Proxies,
    /// Whether it is offered to the server.
    pub(crate) http2: bool,
    /// Whether [`Client::fetch`] asks for gzip.
    pub(super) compression: bool,
    /// For connecting, the tunnel and the TLS handshake together.
    pub(super) connect_timeout: Duration,
    /// If there are any, these addresses are dialled, whatever a lookup of the host would give.
    pub(super) checked: Vec<IpAddr>,
    /// A Service that URLs may name as `NAME.NAMESPACE.svc:PORT`.
    pub(super) service: Option<(Address, Resolver)>,
}

impl Settings {
    pub(crate) fn new(tls: Arc<Tls>, credentials: Arc<Credentials>) -> Self {
        Settings {
            tls,
            credentials,
            proxies: Proxies::of_environment(),
            http2: true,
            compression: true,
            connect_timeout: Duration::from_secs(30),
            checked: Vec::new(),
            service: None,
        }
    }
}

type Pool = legacy::Client<Connector, Body>;

pub(crate) struct Client {
    pub(super) settings: Arc<Settings>,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    /// What their connections show.
    chain: Option<Arc<Chain>>,
    pools: Vec<(Route, Arc<Pool>)>,
    /// Whether they may hold a connection from an earlier request.
    used: bool,
}

impl Client {
    pub(crate) fn new(settings: Settings) -> Self {
        Client { settings: Arc::new(settings), kept: Mutex::default() }
    }

    /// Later requests get new connections. Those under way go on.
    pub(crate) fn drop_connections(&self) {
        *self.kept.lock() = Kept::default();
    }

    /// Sends a request with a whole URL, and gives whatever is answered. The caller sets the deadline.
    pub(crate) async fn send(&self, request: Request<Body>) -> Result<Response<Incoming>, OutboundError> {
        if request.method().is_safe() && request.body().is_end_stream() {
            return self.send_repeatable(&request.map(|_| Bytes::new()), true).await;
        }
        self.send_once(request, true).await
    }

    /// For a request that does no harm if it arrives twice. The server may have closed a kept connection just as it
    /// was used, or a firewall may have forgotten it, and then the others are no better.
    pub(super) async fn send_repeatable(
        &self,
        request: &Request<Bytes>,
        identified: bool,
    ) -> Result<Response<Incoming>, OutboundError> {
        let send = || self.send_once(request.clone().map(|body| whole_body(body.into())), identified);
        let may_be_stale = self.kept.lock().used;
        match send().await {
            Err(OutboundError::Exchange(_)) if may_be_stale => {
                self.drop_connections();
                send().await
            }
            outcome => outcome,
        }
    }

    /// Unless it is `identified`, the request gets none of the credentials' headers.
    pub(super) async fn send_once(
        &self,
        mut request: Request<Body>,
        identified: bool,
    ) -> Result<Response<Incoming>, OutboundError> {
        let shown = self.settings.credentials.show().await?;
        if identified {
            request.headers_mut().extend(shown.headers);
        }
        let route = self.address(&mut request).await?;
        let answer = self.pool(route, shown.chain).request(request).await.map_err(|error| {
            let cause = error.source().unwrap_or(&error);
            cause.downcast_ref().cloned().unwrap_or_else(|| OutboundError::Exchange(with_cause(cause)))
        })?;
        self.kept.lock().used = true;
        if identified && answer.status() == StatusCode::UNAUTHORIZED {
            self.settings.credentials.refused();
        }
        Ok(answer)
    }

    /// Leaves in the URL the host to connect to, and in `Host` the one that was written, if they differ.
    async fn address(&self, request: &mut Request<Body>) -> Result<Route, OutboundError> {
        let (written, upgrade) = (request.uri().clone(), request.headers().contains_key(UPGRADE));
        // A proxy that is sent the request itself would not pass an upgrade on.
        let proxy = self.settings.proxies.choose(&written)?.filter(|proxy| !(upgrade && proxy.forwards(&written)));
        if let Some(login) = proxy.filter(|proxy| proxy.forwards(&written)).and_then(|proxy| proxy.login.as_ref()) {
            request.headers_mut().insert(PROXY_AUTHORIZATION, login.header()?);
        }
        // It is looked up for each request, so that none goes to an endpoint that is no longer ready.
        if let Some((service, resolver)) = &self.settings.service
            && proxy.is_none()
            && url::socket(&written) == service.authority()
        {
            *request.uri_mut() = url::at(&written, &resolver.resolve(service).await?)?;
        }
        // hyper-util would leave a default port out.
        if *request.uri() != written || written.port_u16() == Some(url::default_port(&written)) {
            let host = HeaderValue::try_from(url::authority(&written)).map_err(bad_config)?;
            request.headers_mut().entry(HOST).or_insert(host);
        }
        // HTTP/2 has no upgrades, and some servers refuse a `Host` in it.
        let http2 = self.settings.http2 && !upgrade && !request.headers().contains_key(HOST);
        Ok(Route { proxied: proxy.is_some(), http2 })
    }

    fn pool(&self, route: Route, chain: Option<Arc<Chain>>) -> Arc<Pool> {
        let mut kept = self.kept.lock();
        if kept.chain.as_ref().map(Arc::as_ptr) != chain.as_ref().map(Arc::as_ptr) {
            *kept = Kept { chain: chain.clone(), ..Kept::default() };
        }
        if let Some((_, pool)) = kept.pools.iter().find(|(other, _)| *other == route) {
            return pool.clone();
        }
        let pool = legacy::Client::builder(TokioExecutor::new())
            .timer(TokioTimer::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(MAX_IDLE_TIME)
            .pool_max_idle_per_host(MAX_IDLE_CONNECTIONS)
            .http1_max_buf_size(LARGEST_READ as usize)
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http2_max_header_list_size(LARGEST_READ)
            .http2_initial_stream_window_size(STREAM_WINDOW)
            .http2_initial_connection_window_size(CONNECTION_WINDOW)
            .http2_keep_alive_interval(PING_AFTER)
            .http2_keep_alive_timeout(PING_TIMEOUT)
            .build(Connector { settings: self.settings.clone(), chain, route, last_dial: Arc::default() });
        let pool = Arc::new(pool);
        kept.pools.push((route, pool.clone()));
        pool
    }
}
