//! Whether a server has the keys of the cluster that it is about to serve.
//!
//! Keys are not in the store, so a cluster that has moved, or that lies in etcd, can arrive without them. New ones
//! would shut out every kubelet and every pod.

use std::path::Path;
use std::sync::Arc;

use coracle_controllers::{Controller, Controllers, without};
use coracle_registry::Registry;
use coracle_runtime::health::{Health, Severity};
use coracle_storage::Store;
use openssl::x509::X509;

use crate::base::cluster_authorities::{Authorities, is_generated};
use crate::base::{StartError, pki};
use crate::persistence::etcd::{paths, plain_collection};

/// A file in `pki`, by which the operator says that the keys there are to replace the cluster's.
const CONSENT: &str = "new-keys";
/// In [`paths::OWN`] of a RocksDB store that came from etcd: the [`Authorities`] that it came with.
pub(crate) const ORIGIN_KEY: &str = "origin";

/// How a server that may start differs from one that has all the keys.
#[derive(Default)]
pub(crate) struct KeyCheck {
    /// Whether it shares a cluster whose pods trust another authority than its own.
    is_stranger: bool,
    problem: Option<String>,
}

/// Which keys flags name, so that the data directory need not have them.
pub(crate) struct GivenKeys {
    /// A serving certificate, or the clients' authority.
    pub(crate) authority: bool,
    pub(crate) token_key: bool,
    pub(crate) front_proxy: bool,
}

pub(crate) fn may_replace(pki_dir: &Path) -> bool {
    pki_dir.join(CONSENT).exists()
}

/// `None` for a store that began in RocksDB.
pub(crate) async fn origin(store: &Store) -> Result<Option<Authorities>, StartError> {
    if !store.stored_collections().iter().any(|name| name == paths::OWN) {
        return Ok(None);
    }
    let stored = plain_collection(store, paths::OWN).get(ORIGIN_KEY, None).await.map_err(unreadable)?;
    stored.map(|stored| serde_json::from_slice(stored.value()).map_err(unreadable)).transpose()
}

fn unreadable(error: impl std::error::Error + Send + Sync + 'static) -> StartError {
    StartError::Bootstrap(error.into())
}

/// Whether an authority is absent, or was generated for want of the one that is `trusted`.
fn lacks(pki_dir: &Path, name: &str, trusted: &[X509]) -> Result<bool, StartError> {
    if trusted.is_empty() {
        return Ok(!pki_dir.join(format!("{name}.crt")).exists());
    }
    let own = pki::find_authority(pki_dir, name)?.map(|own| own.certificate);
    Ok(own.is_none_or(|own| is_generated(&own) && !trusted.contains(&own)))
}

/// For a store that is not empty, before any key is generated.
///
/// A cluster that has moved has no other server, so its start is refused. A replica starts, since the others go on
/// serving the cluster's clients, but leaves what they trust alone.
pub(crate) async fn check(given: GivenKeys, registry: &Arc<Registry>, pki_dir: &Path) -> Result<KeyCheck, StartError> {
    if may_replace(pki_dir) {
        return Ok(KeyCheck::default());
    }
    let is_shared = registry.is_shared();
    let known = if is_shared {
        let config_maps = registry.endpoint("v1", "configmaps").map_err(unreadable)?;
        // A ConfigMap that cannot be read must not keep the server from starting, which is needed to delete it.
        let read = Authorities::read(|namespace, name| config_maps.find(namespace, name)).await;
        read.inspect_err(|error| tracing::warn!(%error, "cannot tell which authorities the cluster trusts")).ok()
    } else {
        origin(registry.store()).await?
    };
    let known = known.unwrap_or_default();
    let (main, mut proxies) = (known.main(), known.proxies());
    // Servers that have generated theirs add them to the bundle.
    proxies.retain(|authority| !is_generated(authority));

    let lacks_authority = lacks(pki_dir, "ca", &main)?;
    let mut missing = Vec::new();
    if lacks_authority && !given.authority {
        missing.extend(["ca.crt", "ca.key"]);
    }
    // The key for tokens is generated together with the authority.
    let lacks_token_key = !pki_dir.join("sa.key").exists() || (!missing.is_empty() && pki_dir.join("ca.crt").exists());
    if lacks_token_key && !given.token_key {
        missing.push("sa.key");
    }
    let strands_clients = !missing.is_empty() && !main.is_empty();
    let signs_as_proxy = !given.front_proxy && !proxies.is_empty();
    let strands_backends = signs_as_proxy && lacks(pki_dir, "front-proxy-ca", &proxies)?;
    if strands_backends {
        missing.extend(["front-proxy-ca.crt", "front-proxy-ca.key"]);
    }

    let mut outcome = KeyCheck { is_stranger: is_shared && lacks_authority && !main.is_empty(), problem: None };
    if missing.is_empty() {
        return Ok(outcome);
    }
    let problem = format!(
        "{pki_dir:?} lacks this cluster's {}; copy them there from its earlier or other servers (kubeadm has them \
         in /etc/kubernetes/pki)",
        missing.join(", ")
    );
    let alternative = format!(", or create the file {:?} and give every client new credentials", pki_dir.join(CONSENT));
    if strands_clients && !is_shared {
        return Err(StartError::Flag { flag: "data-dir", problem: problem + &alternative });
    }
    tracing::warn!(problem, "generated keys are used for a cluster that has had others");
    outcome.problem = match (strands_clients, strands_backends && is_shared) {
        (true, _) => Some(problem + &alternative),
        (false, true) => Some(problem),
        (false, false) => None,
    };
    Ok(outcome)
}

impl KeyCheck {
    /// Those of the `wanted` controllers that may run.
    pub(crate) fn restrict(&self, wanted: &Controllers) -> Controllers {
        let spreading =
            [Controller::RootCaPublisher, Controller::TrustBundlePublisher, Controller::ServiceAccountToken];
        let left_out = spreading.into_iter().filter(|_| self.is_stranger);
        left_out.fold(wanted.clone(), |enabled, controller| without(&enabled, controller))
    }

    pub(crate) fn report_to(self, health: &Health) {
        if let Some(problem) = self.problem {
            health.add("cluster-keys", Severity::Degraded, move || Err(problem.clone()));
        }
    }
}
