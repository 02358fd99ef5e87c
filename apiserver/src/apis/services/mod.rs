//! Cluster IPs and node ports, and the Service through which the cluster reaches this server.
//!
//! Each value that a Service holds has a claim, a key that only one writer can create. Claims are written before the
//! Service and deleted after it, so a crash can leak a value but never give it out twice. A repair frees the leaks.
//!
//! ```text
//! settle IP families -> pick values -> validate -> write claims -> write Service -> delete unused claims
//! ```

pub(crate) mod bitmap;
mod claim;
mod cluster_ips;
mod ledger;
mod node_ports;
mod own_objects;
mod own_service;
mod pending_claims;
mod pool;
mod repair;
mod shared_repair;

use std::ops::RangeInclusive;
use std::sync::Arc;

use async_trait::async_trait;
use coracle_kinds::{Context, FieldErrors, IpFamily, Resource, settle_ip_families};
use coracle_registry::{
    ApiError, Behaviour, Behaviours, Call, Endpoint, Exemption, Reason, Subject, Transaction, meta,
};
use coracle_schema::{Cursor, Editor, Value};
use coracle_storage::Store;
use ipnet::IpNet;

use self::claim::{Claim, Owner};
use self::ledger::Ledger;
pub(crate) use self::ledger::NODE_PORTS;
pub use self::own_objects::EndpointReconciler;
pub(crate) use self::own_objects::OwnServiceSettings;
pub(crate) use self::own_service::OwnServiceController;
use self::pending_claims::PendingClaims;
use crate::base::StartError;

pub(crate) const DEFAULT_NODE_PORTS: RangeInclusive<u16> = 30000..=32767;
const NETWORKING: &str = "networking.k8s.io/v1";
/// Host bits of the smallest range that the flag takes.
const MIN_HOST_BITS: u8 = 3;
/// How often a write picks again when another server has claimed its pick first.
const REPICKS: usize = 32;

pub(crate) struct Services {
    /// One range, or one of each family. The first is the primary.
    ranges: Vec<IpNet>,
    node_ports: RangeInclusive<u16>,
    ledger: Arc<Ledger>,
}

/// Why a Service does not get its values.
enum Refusal {
    Invalid(FieldErrors),
    Failed(ApiError),
}

impl From<ApiError> for Refusal {
    fn from(error: ApiError) -> Self {
        Refusal::Failed(error)
    }
}

impl Refusal {
    fn invalid(path: &str, value: impl Into<Value>, why: impl std::fmt::Display) -> Self {
        let mut errors = FieldErrors::default();
        errors.invalid_value(path, value, why);
        Refusal::Invalid(errors)
    }
}

/// Checks the flags of this module.
pub(crate) fn check(
    ranges: &[IpNet],
    node_ports: &RangeInclusive<u16>,
    own: OwnServiceSettings,
) -> Result<(), StartError> {
    let refuse = |flag, problem: &str| Err(StartError::Flag { flag, problem: problem.to_owned() });
    let families: Vec<bool> = ranges.iter().map(|range| range.addr().is_ipv4()).collect();
    if !matches!(families[..], [_] | [true, false] | [false, true]) {
        return refuse("service-cluster-ip-range", "give one range, or one IPv4 range and one IPv6 range");
    }
    if ranges.iter().any(|range| range.max_prefix_len() - range.prefix_len() < MIN_HOST_BITS) {
        return refuse("service-cluster-ip-range", "give ranges of at least 8 addresses");
    }
    if ranges.iter().any(|range| range.network().to_canonical() != range.network()) {
        return refuse("service-cluster-ip-range", "write an IPv4 range as IPv4");
    }
    if node_ports.is_empty() || node_ports.contains(&0) {
        return refuse("service-node-port-range", "give ports from 1 to 65535, the lower one first");
    }
    if own.node_port.is_some_and(|port| !node_ports.contains(&port)) {
        return refuse("kubernetes-service-node-port", "give a port within --service-node-port-range, or 0");
    }
    Ok(())
}

impl Services {
    /// The ranges have passed [`check`].
    pub(crate) fn install(
        ranges: &[IpNet],
        node_ports: &RangeInclusive<u16>,
        store: &Store,
        exemption: Exemption,
        behaviours: &mut Behaviours,
    ) -> Arc<Self> {
        let services = Arc::new(Services {
            ranges: ranges.iter().map(IpNet::trunc).collect(),
            node_ports: node_ports.clone(),
            ledger: Arc::new(Ledger::new(store, node_ports, exemption)),
        });
        behaviours.add("services", services.clone());
        behaviours.add("ipaddresses.networking.k8s.io", Arc::new(repair::Addresses(services.ledger.clone())));
        services
    }

    /// Completes a prepared Service with values that `pending_claims` has picked.
    async fn fill(
        &self,
        pending_claims: &mut PendingClaims,
        resource: &Resource,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<(), Refusal> {
        let families: Vec<IpFamily> = self.ranges.iter().map(|range| IpFamily::of(range.addr())).collect();
        settle_ip_families(
            &mut Editor::new(object, &resource.ty).edit("spec"),
            old.map(|old| Cursor::new(old, &resource.ty).get("spec")).as_ref(),
            &families,
            resource.release,
        )
        .map_err(Refusal::Invalid)?;
        let (spec, old) = (&mut object["spec"], old.map(|old| &old["spec"]));
        cluster_ips::fill(pending_claims, spec, old, self.own_address()).await?;
        node_ports::fill(pending_claims, spec, old, &self.node_ports).await
    }

    async fn allocate(
        &self,
        endpoint: &Endpoint,
        call: &Call,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Transaction>>, ApiError> {
        let (resource, owner) = (endpoint.resource(), Owner::of_service(object));
        let rejected = |rejection| ApiError::rejected(resource, &owner.name, rejection);
        // Preparing says which values an update inherits or sheds. The registry prepares again, to the same effect.
        let context = Context::new(jiff::Timestamp::now(), &call.user, endpoint.resource().release);
        match old {
            Some(old) => resource.prepare_update(resource.strategy.as_ref(), object, old, &context),
            None => resource.prepare_create(object, "", &context),
        }
        .map_err(rejected)?;

        // An update that drops the last finalizer removes the Service. It needs no claims, and must not hold the
        // turn that `removed` waits for.
        let leaving = !meta(object, "deletionTimestamp").is_empty() && object["metadata"]["finalizers"].is_null();
        let mut pending_claims =
            PendingClaims::new(&self.ledger, endpoint, owner.clone(), old, call.dry_run || leaving);
        self.fill(&mut pending_claims, resource, object, old).await.map_err(|refusal| match refusal {
            Refusal::Invalid(errors) => ApiError::invalid(Subject::kind(resource, &owner.name), &errors),
            Refusal::Failed(error) => error,
        })?;
        if pending_claims.has_claims_to_write() {
            // A Service that is going to be refused costs no write.
            resource.check(resource.strategy.as_ref(), &mut object.clone(), old).map_err(rejected)?;
        }
        pending_claims.write(&Claim::held_by(object)).await
    }

    /// The first address of the primary range, which belongs to the `kubernetes` Service.
    fn own_address(&self) -> Option<std::net::IpAddr> {
        cluster_ips::first_host(self.ranges.first()?)
    }
}

#[async_trait]
impl Behaviour for Services {
    async fn begin(
        &self,
        endpoint: &Endpoint,
        call: &Call,
        object: &mut Value,
        old: Option<&Value>,
    ) -> Result<Option<Box<dyn Transaction>>, ApiError> {
        if !call.subresource.is_empty() {
            return Ok(None);
        }
        for _ in (0..REPICKS).filter(|_| self.ledger.is_shared()) {
            let mut filled = object.clone();
            match self.allocate(endpoint, call, &mut filled, old).await {
                Err(error) if error.reason == Reason::Conflict => {}
                outcome => return outcome.inspect(|_| *object = filled),
            }
        }
        self.allocate(endpoint, call, object, old).await
    }

    async fn removed(&self, endpoint: &Endpoint, object: &Value) {
        let owner = Owner::of_service(object);
        let _turn = self.ledger.turn(endpoint.registry(), &owner).await;
        self.ledger.release_unused(endpoint.registry(), &owner, Claim::held_by(object)).await;
    }
}
