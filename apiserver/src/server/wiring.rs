//! Starts the parts of a server in order, and stops them again.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use coracle_controllers::{Context, Controller};
use coracle_registry::{ApiError, Exemption, Registry};
use coracle_runtime::Runtime;
use coracle_runtime::health::Health;
use coracle_storage::Store;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::control_plane::{self, ControlPlane};
use crate::Config;
use crate::access::admission::{self, Chain};
use crate::access::audit::Auditor;
use crate::access::{Access, AccessHandle, Authenticator, AuthorizerChain};
use crate::apis::aggregation::{self, FrontProxy};
use crate::apis::node::Nodes;
use crate::apis::services::{EndpointReconciler, OwnServiceController, Services};
use crate::apis::{behaviours, bootstrap, custom};
use crate::base::{StartError, data_dir, pki};
use crate::http::{self, Listener, State};
use crate::net::outbound::{OwnListener, Resolver};
use crate::operations::certificates::Certificates;
use crate::operations::cluster_keys::{self, KeyCheck};
use crate::operations::{advertise, diagnostics, manifests, migrate, replicas, snapshot};
use crate::persistence::encryption::{self, Keyring};
use crate::persistence::etcd;

/// The parts of a server that its handle needs.
pub(super) struct Running {
    pub(super) address: SocketAddr,
    pub(super) data_dir: PathBuf,
    pub(super) authority: Arc<pki::Identity>,
    pub(super) health: Health,
    /// Fails `/readyz`. `stopping` follows after the configured delay.
    pub(super) draining: CancellationToken,
    pub(super) stopping: CancellationToken,
    /// Cuts short the time that requests get after `stopping`.
    pub(super) hurry: CancellationToken,
    /// Empty once everything has stopped.
    pub(super) supervisor: TaskTracker,
}

impl Running {
    /// Returns once requests are served.
    pub(super) async fn start(mut config: Config) -> Result<Running, StartError> {
        if config.anonymous_auth && config.authorization.allows_everyone() {
            tracing::warn!("anonymous requests are refused, since the authorizer AlwaysAllow is in use");
            config.anonymous_auth = false;
        }
        if config.control_plane {
            config.controllers = coracle_controllers::on_control_plane(&config.controllers);
        }
        config.check()?;
        config.tls.look_in_cert_dir();
        let keyring = encryption::load(config.encryption_provider_config.as_deref()).await?;
        let data_dir = std::path::absolute(&config.data_dir).map_err(data_dir::failed(&config.data_dir))?;
        data_dir::create(&data_dir)?;
        snapshot::refuse_unfinished(&data_dir)?;
        if !config.etcd.is_used() {
            migrate::refuse_unfinished(&data_dir)?;
        }
        let options = config.for_store(keyring.clone());
        // The store's lock guards the whole directory, so nothing else in it is touched before.
        let (store, etcd) = etcd::open_store(&config.etcd, &data_dir, keyring.clone(), options).await?;
        let begun = OnceLock::new();
        let started = Self::serve(&config, &data_dir, keyring, store.clone(), etcd, &begun).await;
        if started.is_err() {
            if let Some((runtime, registry)) = begun.get() {
                runtime.end_tasks().await;
                registry.close();
            }
            store.close().await;
        }
        started
    }

    async fn serve(
        config: &Config,
        data_dir: &Path,
        keyring: Option<Arc<Keyring>>,
        store: Store,
        etcd: Option<etcd::Attachment>,
        to_end_on_failure: &OnceLock<(Runtime, Arc<Registry>)>,
    ) -> Result<Running, StartError> {
        encryption::check_keys(&store, keyring.as_deref(), data_dir, &config.etcd.root()).await?;
        let listener =
            Listener::bind(SocketAddr::new(config.bind_address, config.secure_port), config.permit_port_sharing)?
                .for_http2(config.http2_max_streams_per_connection, config.goaway_chance)?
                .for_browsers(&config.strict_transport_security_directives, &config.cors_allowed_origins)?;
        let (bound, address) = (listener.address(), advertise::reachable(listener.address()));
        let (advertised, follow_address) =
            advertise::follow(config.bind_address, config.advertise_address, address.port());

        // The registry. Whatever may write without admission once it serves is given `exemption` below.
        let first_start = store.stored_collections().iter().all(|name| name == etcd::paths::OWN);
        let resources = config.settle_release(&store, first_start).await?;
        let (exemption, access_handle) = (Exemption::grant(), AccessHandle::default());
        let mut behaviours = behaviours::built_in(&access_handle, exemption);
        let (ranges, node_ports) = (&config.service_cluster_ip_range, &config.service_node_port_range);
        let services = Services::install(ranges, node_ports, &store, exemption, &mut behaviours);
        let event_ttl =
            if config.controllers.contains(Controller::EventExpiry) { config.event_ttl } else { Duration::ZERO };
        let registry = Registry::new(store.clone(), resources, &behaviours, event_ttl);
        etcd.iter().for_each(|etcd| etcd.serve(&registry));

        // Keys and certificates.
        let pki_dir = data_dir.join("pki");
        let keys = match first_start {
            true => KeyCheck::default(),
            false => cluster_keys::check(config.given_keys(), &registry, &pki_dir).await?,
        };
        let enabled = keys.restrict(&config.controllers);
        let authority = Arc::new(pki::load(&pki_dir)?);
        let authenticator = Authenticator::load(
            &config.for_authentication(),
            &pki_dir,
            &authority.certificate,
            *advertised.borrow(),
            exemption,
        )?;
        let front_proxy = FrontProxy::load(&config.front_proxy, &pki_dir)?;
        let certificates =
            Certificates::load(&config.for_certificates(), data_dir, authority.clone(), address, advertised.clone())?;
        let tls = http::tls_acceptor(certificates.serving())?;
        let own_certificate = certificates.serving();
        let nodes = Nodes::load(&config.kubelet, &authority)?;
        let own_listener = OwnListener { address, authority: authority.clone() };
        let resolver = Resolver::new(&registry, config.enable_aggregator_routing, own_listener);

        // The first objects.
        let postponed = bootstrap::begin(&registry).await?;
        let signing_key = config.authentication.service_account.signing_key_file.as_deref();
        let shared_authority = config.shares_authority().then_some(&authority.certificate);
        let is_endpoint = config.endpoint_reconciler_type == EndpointReconciler::Lease;
        let replica =
            replicas::join(&store, advertised.clone(), data_dir, shared_authority, signing_key, is_endpoint).await?;
        let own_service =
            OwnServiceController::start(services, registry.clone(), advertised.clone(), config.for_own_service()).await;

        // The first tasks.
        let runtime = Runtime::new(&store, &config.informers);
        to_end_on_failure.get_or_init(|| (runtime.clone(), registry.clone()));
        keys.report_to(&runtime.health);
        let root_ca = certificates.start(&runtime, own_service.cluster_ips());
        runtime.spawn(follow_address);
        let definitions = custom::start(&runtime, &registry, resolver.clone(), exemption).map_err(unstarted)?;
        // A failure shows in the informer's check. The server still starts, so that the cause can be dealt with.
        let _ = definitions.synced().await;

        // Access. From here on, writes pass admission.
        authenticator.start(&runtime);
        let authorizer = Arc::new(AuthorizerChain::start(&config.authorization, &runtime, &registry).await?);
        let admission = Chain::start(&admission::Dependencies {
            config: &config.admission,
            runtime: &runtime,
            registry: &registry,
            authorizer: &authorizer,
            resolver: &resolver,
            exemption,
            makes_default_accounts: enabled.contains(Controller::ServiceAccount),
        })?;
        let access = Arc::new(Access { authenticator, authorizer: authorizer.clone() });
        access_handle.set(&access);
        registry.finish_bootstrap(Arc::new(admission), authorizer);

        // The other tasks, and the controllers.
        own_service.add_check(&runtime.health);
        runtime.spawn(own_service.run());
        runtime.finish("built-in-objects", "the disk does not take them yet", Box::pin(postponed));
        diagnostics::disk::watch(&runtime, &store);
        encryption::start(keyring.as_ref(), config.encryption_provider_config_automatic_reload, &runtime, &store);
        snapshot::start(&config.snapshots, &runtime, &store, data_dir)?;
        let trusted = access.authenticator.client_authorities.bundles.subscribe();
        let (aggregator, registered) =
            aggregation::start(&runtime, &registry, resolver, front_proxy, trusted, first_start).map_err(unstarted)?;
        let controllers = Context {
            enabled,
            registry: registry.clone(),
            aggregator: Arc::new(aggregator.clone()),
            root_ca,
            exemption,
        };
        let auditor = Auditor::start(&config.audit, &runtime)?;
        tokio::join!(
            registered,
            replicas::start_controllers(replica.as_ref(), &runtime, controllers.clone(), first_start)
        );
        let control_plane = ControlPlane::start(control_plane::Parts {
            config,
            runtime: &runtime,
            context: &controllers,
            access: &access,
            authority: &authority,
            serving: own_certificate,
            auditor: auditor.as_ref(),
        });
        let control_plane = control_plane.await?;

        let audit = auditor.clone().map(|auditor| Arc::new(http::audit::in_process::InProcessAudit(auditor)) as _);
        manifests::keep_applied(config.manifests_dir.as_deref(), &runtime, &registry, &definitions, audit).await?;

        // The listener, and the stop.
        let parts = http::Parts {
            registry: registry.clone(),
            access: access.clone(),
            definitions,
            aggregator,
            auditor,
            nodes,
            managers: diagnostics::Managers::new(controllers.enabled),
            keyring,
            advertised,
        };
        let state = State::new(&config.for_http(), &runtime, parts);
        let (health, stopping, hurry) = (runtime.health.clone(), runtime.stopping.clone(), CancellationToken::new());
        let draining = runtime.draining.clone();
        runtime.spawn(stop_after_delay(runtime.clone(), config.shutdown_delay_duration));
        let serving = listener.serve(tls, Arc::new(state), hurry.clone())?;
        let (version, kubernetes) = (coracle_runtime::version::GIT_VERSION, registry.release().minor());
        let supervisor = TaskTracker::new();
        supervisor.spawn(async move {
            serving.await;
            runtime.end_tasks().await;
            control_plane.step_down().await;
            if let Some(replica) = replica {
                replica.leave().await;
            }
            store.close().await;
            drop((etcd, access));
            registry.close();
        });
        supervisor.close();
        tracing::info!(%address, %bound, ?data_dir, version, %kubernetes, "serving");
        Ok(Running { address, data_dir: data_dir.to_owned(), authority, health, draining, stopping, hurry, supervisor })
    }
}

/// The delay lets load balancers see `/readyz` fail, and turn away, before the port closes.
async fn stop_after_delay(runtime: Runtime, delay: Duration) {
    runtime.draining.cancelled().await;
    if !delay.is_zero() {
        tracing::info!(?delay, "no longer ready; requests are served until --shutdown-delay-duration is over");
        tokio::time::sleep(delay).await;
    }
    runtime.stopping.cancel();
}

fn unstarted(error: ApiError) -> StartError {
    StartError::Bootstrap(error.into())
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stopping.cancel();
    }
}
