//! The server behind one remote APIService, and what was last heard from it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use coracle_discovery::{ApiResource, Transport, Version};
use coracle_kinds::User;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::header::{ACCEPT, CONTENT_TYPE};
use hyper::{Method, Request, Response, StatusCode};
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, watch};
use tokio_util::sync::CancellationToken;

use super::FrontProxy;
use super::api_service::{ApiService, Condition, Remote};
use super::openapi::Published;
use crate::auth::MASTERS;
use crate::host::Host;
use crate::outbound::{self, Body, OutboundError, Peer, Resolver, Tls};
use crate::status::{ApiError, Reason};

/// For each of the server's own requests.
const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: usize = 32 << 20;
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
    pub(super) openapi: Mutex<Published>,
    pub(super) recheck: Notify,
    /// Cancelled when the APIService goes or leads elsewhere, and when the server stops.
    pub(super) retired: CancellationToken,
    pub(super) resolver: Resolver,
    peer: Peer,
    front_proxy: Arc<FrontProxy>,
    seats: Semaphore,
}

impl Backend {
    /// Until its first check, a backend is taken to be like the one that it replaces, or as its APIService says.
    pub(super) fn new(
        host: &Host,
        service: &ApiService,
        remote: &Remote,
        front_proxy: &Arc<FrontProxy>,
        replaced: Option<&Backend>,
    ) -> Self {
        let mut tls = Tls::trusting(remote.ca_bundle.clone());
        tls.skip_verification = remote.skip_verification;
        tls.identity = Some(front_proxy.identity.clone());
        tls.intermediates.clone_from(&front_proxy.intermediates);
        Backend {
            name: service.name.clone(),
            group: service.group.clone(),
            version: service.version.clone(),
            remote: remote.clone(),
            condition: watch::Sender::new(service.condition.clone()),
            resources: Mutex::new(replaced.and_then(|old| old.resources.lock().clone())),
            openapi: Mutex::new(replaced.map(|old| old.openapi.lock().clone()).unwrap_or_default()),
            recheck: Notify::new(),
            retired: host.stopping.child_token(),
            resolver: Resolver::new(host),
            peer: Peer::new(remote.address.clone(), tls),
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

    pub(super) fn health(&self) -> Result<(), String> {
        match &*self.condition.borrow() {
            Condition { available: true, .. } => Ok(()),
            Condition { reason, .. } if reason.is_empty() => Err("it has not been checked yet".to_owned()),
            Condition { reason, message, .. } => Err(format!("{reason}: {message}")),
        }
    }

    /// Its resources, unless discovery of them is failing.
    pub(crate) fn current_resources(&self) -> Option<Arc<[ApiResource]>> {
        let available = self.condition.borrow().available;
        self.resources.lock().clone().filter(|_| available)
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
            outcome = self.peer.stream(&self.resolver, request) => outcome,
        };
        if let Err(error) = &outcome {
            tracing::debug!(apiservice = self.name, error = error.to_string(), "a proxied request failed");
            self.check_soon();
        }
        Ok(outcome.ok())
    }

    /// One of the server's own requests. Any answer but a success is [`OutboundError::Refused`].
    pub(super) async fn ask(
        &self,
        user: &User,
        method: Method,
        path: &str,
        accept: &str,
        body: &'static str,
    ) -> Result<Bytes, OutboundError> {
        let mut request = Request::builder().method(method).uri(path).header(ACCEPT, accept);
        if !body.is_empty() {
            request = request.header(CONTENT_TYPE, "application/json");
        }
        let mut request = request.body(Full::from(body)).map_err(outbound::exchange_failed)?;
        self.front_proxy.identify(request.headers_mut(), user).map_err(outbound::exchange_failed)?;
        let exchange = async {
            let (head, body) = self.peer.send(&self.resolver, request).await?.into_parts();
            let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await.map_err(outbound::exchange_failed)?;
            if head.status.is_success() { Ok(body.to_bytes()) } else { Err(refused(head.status)) }
        };
        tokio::time::timeout(TIMEOUT, exchange).await.unwrap_or(Err(OutboundError::Timeout))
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
        let get = || self.ask(&user, Method::GET, path, accept, "");
        match get().await {
            // A kept connection may close just as it is used.
            Err(OutboundError::Exchange(_)) => get().await,
            outcome => outcome,
        }
        .map(Vec::from)
    }
}
