//! The server behind one remote APIService, and what was last heard from it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use coracle_discovery::{ApiResource, Transport, Version};
use coracle_kinds::User;
use coracle_registry::{ApiError, MASTERS, Reason};
use coracle_runtime::Runtime;
use coracle_schema::Value;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::HOST;
use hyper::{Method, Request, Response, StatusCode};
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, watch};
use tokio_util::sync::CancellationToken;

use super::FrontProxy;
use super::api_service::{ApiService, Condition, Remote};
use super::openapi::Published;
use crate::base::pki::verify::Authorities;
use crate::net::outbound::{self, Body, Client, OutboundError, Resolver, Settings, Tls, bad_config};

/// For each of the server's own requests.
const TIMEOUT: Duration = Duration::from_secs(5);
/// How many proxied requests may wait for a backend's answer. They take none of the server's own seats.
const SEATS: usize = 400;

pub(crate) struct Backend {
    pub(super) name: String,
    pub(crate) group: String,
    pub(crate) version: String,
    pub(super) remote: Remote,
    /// The last verdict. It counts even if it could not be stored.
    pub(super) condition: watch::Sender<Condition>,
    /// The last that were discovered, if any ever were.
    pub(super) resources: Mutex<Option<Arc<[ApiResource]>>>,
    /// Why they are out of date, though the backend is available.
    pub(super) discovery_failure: Mutex<Option<String>>,
    pub(super) openapi: Mutex<Published>,
    pub(super) recheck: Notify,
    /// Cancelled when the APIService goes or leads elsewhere, and when the server stops.
    pub(super) retired: CancellationToken,
    pub(super) resolver: Resolver,
    /// A bad `caBundle` fails every request.
    clients: Result<Clients, OutboundError>,
    front_proxy: Arc<FrontProxy>,
    seats: Semaphore,
}

/// A backend limits the streams of an HTTP/2 connection, and further ones wait. So clients' requests cannot hold up the
/// server's own, and watches cannot hold up either.
struct Clients {
    own: Client,
    brief: Client,
    /// A connection for each request.
    lasting: Client,
}

impl Clients {
    fn new(remote: &Remote, front_proxy: &FrontProxy) -> Result<Self, OutboundError> {
        let authorities = (!remote.skip_verification).then(|| Authorities::of_bundle(&remote.ca_bundle));
        let tls = Tls::new(authorities.transpose().map_err(bad_config)?, Some(remote.address.server_name()));
        let mut settings = Settings::new(Arc::new(tls), front_proxy.credentials.clone());
        let (own, brief) = (Client::new(settings.clone()), Client::new(settings.clone()));
        settings.http2 = false;
        Ok(Clients { own, brief, lasting: Client::new(settings) })
    }
}

impl Backend {
    /// Until its first check, a backend is taken to be like the one that it replaces, or as its APIService says.
    pub(super) fn new(
        runtime: &Runtime,
        resolver: &Resolver,
        service: &ApiService,
        remote: &Remote,
        front_proxy: &Arc<FrontProxy>,
        replaced: Option<&Backend>,
    ) -> Self {
        Backend {
            name: service.name.clone(),
            group: service.group.clone(),
            version: service.version.clone(),
            remote: remote.clone(),
            condition: watch::Sender::new(service.condition.clone()),
            resources: Mutex::new(replaced.and_then(|old| old.resources.lock().clone())),
            discovery_failure: Mutex::default(),
            openapi: Mutex::new(replaced.map(|old| old.openapi.lock().clone()).unwrap_or_default()),
            recheck: Notify::new(),
            retired: runtime.stopping.child_token(),
            resolver: resolver.clone(),
            clients: Clients::new(remote, front_proxy),
            front_proxy: front_proxy.clone(),
            seats: Semaphore::new(SEATS),
        }
    }

    pub(crate) fn api_version(&self) -> String {
        format!("{}/{}", self.group, self.version)
    }

    pub(super) fn root(&self) -> String {
        format!("/apis/{}", self.api_version())
    }

    pub(super) fn check_soon(&self) {
        self.recheck.notify_one();
    }

    pub(super) fn drop_connections(&self) {
        self.clients.iter().flat_map(|all| [&all.own, &all.brief, &all.lasting]).for_each(Client::drop_connections);
    }

    pub(super) fn health(&self) -> Result<(), String> {
        match &*self.condition.borrow() {
            Condition { available: true, .. } => self.discovery_failure.lock().clone().map_or(Ok(()), Err),
            Condition { reason, .. } if reason.is_empty() => Err("it has not been checked yet".to_owned()),
            Condition { reason, message, .. } => Err(format!("{reason}: {message}")),
        }
    }

    /// Its resources, unless discovery of them is failing.
    pub(crate) fn current_resources(&self) -> Option<Arc<[ApiResource]>> {
        let available = self.condition.borrow().available;
        let current = available && self.discovery_failure.lock().is_none();
        self.resources.lock().clone().filter(|_| current)
    }

    pub(super) fn discovery(&self) -> Version {
        let last_known = self.resources.lock().as_deref().unwrap_or_default().to_vec();
        Version::new(&self.version, last_known, self.current_resources().is_none())
    }

    /// Ends once there is no point in waiting for the backend.
    pub(crate) async fn lost(&self) {
        let mut condition = self.condition.subscribe();
        self.retired.run_until_cancelled(async { drop(condition.wait_for(|now| !now.available).await) }).await;
    }

    /// Passes a client's request on. `None` if the backend is unavailable, or turns out to be.
    pub(crate) async fn forward(
        &self,
        user: &User,
        mut request: Request<Body>,
        is_lasting: bool,
    ) -> Result<Option<Response<Incoming>>, ApiError> {
        self.front_proxy.identify(request.headers_mut(), user)?;
        let _seat = self.seats.try_acquire().map_err(|_| {
            ApiError::new(Reason::TooManyRequests, "Too many requests, please try again later.").with_retry_after(1)
        })?;
        let mut condition = self.condition.subscribe();
        // A request outlasts a change to the APIService, such as a new `caBundle`.
        let outcome = tokio::select! {
            biased;
            _ = condition.wait_for(|now| !now.available) => return Ok(None),
            outcome = self.pass_on(request, is_lasting) => outcome,
        };
        if let Err(error) = &outcome {
            tracing::debug!(apiservice = self.name, error = error.to_string(), "a proxied request failed");
            self.check_soon();
        }
        Ok(outcome.ok())
    }

    async fn pass_on(&self, mut request: Request<Body>, is_lasting: bool) -> Result<Response<Incoming>, OutboundError> {
        let clients = self.clients.as_ref().map_err(Clone::clone)?;
        let path = request.uri().to_string();
        *request.uri_mut() = self.url(&path).await?.parse().map_err(bad_config)?;
        request.headers_mut().remove(HOST);
        if is_lasting { &clients.lasting } else { &clients.brief }.send(request).await
    }

    async fn url(&self, path: &str) -> Result<String, OutboundError> {
        Ok(format!("https://{}{path}", self.resolver.resolve(&self.remote.address).await?))
    }

    /// One of the server's own requests. Any answer but a success is [`OutboundError::Refused`].
    pub(super) async fn ask(
        &self,
        user: &User,
        method: Method,
        path: &str,
        accept: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<Bytes, OutboundError> {
        let clients = self.clients.as_ref().map_err(Clone::clone)?;
        let mut request = outbound::request(method, &self.url(path).await?, accept, body)?;
        self.front_proxy.identify(request.headers_mut(), user).map_err(bad_config)?;
        let (head, body) = clients.own.fetch_here(request, TIMEOUT).await?.into_parts();
        if head.status.is_success() { Ok(body) } else { Err(refused(head.status)) }
    }

    /// Waits for the first bytes of the answer to a watch, and says whether any came before its end.
    pub(super) async fn begins_to_answer(&self, user: &User, path: &str) -> Result<bool, OutboundError> {
        let clients = self.clients.as_ref().map_err(Clone::clone)?;
        let mut request = outbound::request(Method::GET, &self.url(path).await?, "application/json", None)?;
        self.front_proxy.identify(request.headers_mut(), user).map_err(bad_config)?;
        let (head, mut body) =
            clients.lasting.send(request.map(|body| outbound::whole_body(body.into()))).await?.into_parts();
        if !head.status.is_success() {
            return Err(refused(head.status));
        }
        Ok(body
            .frame()
            .await
            .is_some_and(|frame| frame.is_ok_and(|frame| frame.data_ref().is_some_and(|data| !data.is_empty()))))
    }
}

/// The body is left out: it may differ each time, and the error goes into stored conditions.
fn refused(status: StatusCode) -> OutboundError {
    OutboundError::Refused { code: status.as_u16(), excerpt: status.canonical_reason().unwrap_or_default().to_owned() }
}

impl Transport for Backend {
    type Error = OutboundError;

    async fn get(&self, path: &str, accept: &str) -> Result<Vec<u8>, OutboundError> {
        let user = User::new("system:kube-aggregator", [MASTERS]);
        self.ask(&user, Method::GET, path, accept, None).await.map(Vec::from)
    }
}
