//! Starts the parts of a server in order, and stops them again.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use coracle_storage::Store;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::access::Access;
use crate::aggregation::{self, FrontProxy};
use crate::auth::Authenticator;
use crate::behaviours::Behaviours;
use crate::certificates::{self, Certificates};
use crate::cluster_keys::{self, Standing};
use crate::encryption::{self, Keyring};
use crate::health::Health;
use crate::host::Host;
use crate::http::{self, Listener, State};
use crate::node::Nodes;
use crate::outbound::OwnListener;
use crate::registry::Registry;
use crate::services::{self, Keeper, Services};
use crate::{Config, Controller, StartError, advertise, bootstrap, custom, data_dir, etcd, pki, replicas};

/// The parts of a server that its handle needs.
pub(crate) struct Running {
    pub(crate) address: SocketAddr,
    pub(crate) data_dir: PathBuf,
    pub(crate) authority: Arc<pki::Identity>,
    pub(crate) health: Health,
    pub(crate) stopping: CancellationToken,
    /// Cuts short the time that requests get after `stopping`.
    pub(crate) hurry: CancellationToken,
    /// Empty once everything has stopped.
    pub(crate) supervisor: TaskTracker,
}

impl Running {
    /// Returns once requests are served.
    pub(crate) async fn start(mut config: Config) -> Result<Running, StartError> {
        if config.anonymous_auth && config.authorization.allows_everyone() {
            tracing::warn!("anonymous requests are refused, since the authorizer AlwaysAllow is in use");
            config.anonymous_auth = false;
        }
        config.admission.check()?;
        services::check(&config)?;
        certificates::check(&config)?;
        let keyring = config.encryption_provider_config.as_deref().map(Keyring::load).transpose()?.map(Arc::new);
        let data_dir = std::path::absolute(&config.data_dir).map_err(data_dir::failed(&config.data_dir))?;
        data_dir::create(&data_dir)?;
        crate::snapshot::refuse_unfinished(&data_dir)?;
        let mut options = coracle_storage::Options::default();
        options.watch_cache = config.watch_cache;
        options.cache_bytes = config.watch_cache_budget;
        options.compaction_interval = config.compaction_interval;
        options.codec = keyring.clone().map(|keyring| keyring as _);
        options.scrub = keyring.is_some();
        options.etcd_patience = config.request_timeout;
        // The store's lock guards the whole directory, so nothing else in it is touched before.
        let (store, etcd) = etcd::open_store(&config.etcd, &data_dir, keyring.clone(), options).await?;
        let host = OnceLock::new();
        let started = Self::serve(&config, &data_dir, keyring, store.clone(), etcd, &host).await;
        if started.is_err() {
            if let Some(host) = host.get() {
                host.end_tasks().await;
                host.registry.set_access(None);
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
        to_end_on_failure: &OnceLock<Host>,
    ) -> Result<Running, StartError> {
        encryption::check_keys(&store, keyring.as_deref(), data_dir, &config.etcd.root()).await?;
        let listener = Listener::bind(SocketAddr::new(config.bind_address, config.secure_port))?;
        let (bound, address) = (listener.address(), advertise::reachable(listener.address()));
        let (advertised, follow_address) = advertise::follow(config, address.port());

        let mut behaviours = Behaviours::built_in();
        let services = Services::install(config, &store, &mut behaviours);
        let event_ttl =
            if config.controllers.contains(Controller::EventExpiry) { config.event_ttl } else { Duration::ZERO };
        let registry = Registry::new(store.clone(), coracle_kinds::built_in(), &behaviours, event_ttl);
        etcd.iter().for_each(|etcd| etcd.serve(&registry));
        let first_start = store.stats().collections.iter().all(|collection| collection.objects == 0);

        let keys = match first_start {
            true => Standing::default(),
            false => cluster_keys::check(config, &registry, &data_dir.join("pki")).await?,
        };
        let authority = Arc::new(pki::load(&data_dir.join("pki"))?);
        let authenticator =
            Authenticator::load(config, &data_dir.join("pki"), &authority.certificate, *advertised.borrow())?;
        let front_proxy = FrontProxy::load(&config.front_proxy, &data_dir.join("pki"))?;
        let certificates = Certificates::load(config, data_dir, authority.clone(), address, advertised.clone())?;
        let tls = http::tls_acceptor(certificates.serving())?;
        let nodes = Nodes::load(&config.kubelet, &authority)?;

        let postponed = bootstrap::begin(&registry).await?;
        let replica = replicas::join(config, &store, advertised.clone(), data_dir, &authority.certificate).await?;
        let keeper = Keeper::start(services, registry.clone(), advertised.clone()).await;

        let own_listener = Some(OwnListener { address, authority: authority.clone() });
        let host = Host { keyring, own_listener, ..Host::new(Arc::new(keys.restrict(config)), registry, first_start) };
        to_end_on_failure.get_or_init(|| host.clone());
        keys.report_to(&host.health);
        let trust = certificates.start(&host, keeper.cluster_ips());
        host.spawn(follow_address);
        let definitions = custom::start(&host).map_err(|error| StartError::Bootstrap(error.into()))?;
        // A failure shows in the informer's check. The server still starts, so that the cause can be dealt with.
        let _ = definitions.synced().await;
        let access = Access::start(&host, authenticator).await?;
        keeper.add_check(&host.health);
        host.spawn(keeper.run());
        host.spawn(postponed);
        crate::diagnostics::disk::watch(&host);
        crate::snapshot::start(&host)?;
        let trusted = access.authenticator.trust.bundles.subscribe();
        let (aggregator, registered) =
            aggregation::start(&host, front_proxy, trusted).map_err(|error| StartError::Bootstrap(error.into()))?;
        tokio::join!(registered, replicas::start_controllers(replica.as_ref(), &host, &aggregator, trust));

        let state = State::new(&host, advertised, access, definitions, aggregator, nodes)?;
        let (health, stopping, hurry) = (host.health.clone(), host.stopping.clone(), CancellationToken::new());
        let serving = listener.serve(tls, Arc::new(state), hurry.clone())?;
        let supervisor = TaskTracker::new();
        supervisor.spawn(async move {
            serving.await;
            host.end_tasks().await;
            if let Some(replica) = replica {
                replica.leave().await;
            }
            store.close().await;
            drop(etcd);
            host.registry.set_access(None);
        });
        supervisor.close();
        tracing::info!(%address, %bound, ?data_dir, version = crate::version::GIT_VERSION, "serving");
        Ok(Running { address, data_dir: data_dir.to_owned(), authority, health, stopping, hurry, supervisor })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.stopping.cancel();
    }
}
