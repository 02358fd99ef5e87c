//! Making claims and Services agree again: after a crash, a failed write or the deletion of a claim by a client.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use coracle_registry::{ApiError, Behaviour, Endpoint, Object, Registry, meta};
use coracle_schema::Value;
use coracle_storage::{At, Selection};
use futures_util::future::try_join_all;

use super::claim::{Claim, Owner};
use super::ledger::{self, Ledger, MANAGED_BY};

/// Frees the claims that no Service needs, and writes those that are missing. Writes nothing if all is well.
pub(super) async fn run(ledger: &Ledger, registry: &Arc<Registry>) -> Result<(), ApiError> {
    let mut needed = needed(registry, At::Present).await?;
    let stored = stored(ledger, registry).await?;
    let is_needed = |claim: Claim, owner: &Owner| needed.contains(&(claim, owner.clone()));
    let leaks: Vec<_> =
        stored.iter().filter(|&(&claim, owner)| !owner.as_ref().is_some_and(|owner| is_needed(claim, owner))).collect();
    if !leaks.is_empty() {
        try_join_all(leaks.iter().map(|&(&claim, owner)| ledger.release(registry, claim, owner.as_ref()))).await?;
        tracing::info!(count = leaks.len(), "freed leaked cluster IPs and node ports");
        // A write whose request went away may have been queued ahead of those deletions.
        needed = self::needed(registry, At::Present).await?;
    }
    let freed: HashSet<Claim> = leaks.into_iter().map(|(&claim, _)| claim).collect();
    let intact =
        |claim, owner| !freed.contains(claim) && stored.get(claim).is_some_and(|found| found.as_ref() == Some(owner));
    let missing = needed.iter().filter(|(claim, owner)| !intact(claim, owner));
    let restorations: Vec<_> = missing.map(|(claim, owner)| restore(ledger, registry, *claim, owner)).collect();
    try_join_all(restorations).await.map(drop)
}

pub(super) async fn needed(registry: &Arc<Registry>, at: At) -> Result<HashSet<(Claim, Owner)>, ApiError> {
    let services = registry.endpoint("v1", "services")?;
    let mut needed = HashSet::new();
    for entry in services.stored().list(&Selection::all(), at, None).await?.entries {
        let service = services.value(&Object::Stored(entry))?;
        needed.extend(Claim::held_by(&service).into_iter().map(|claim| (claim, Owner::of_service(&service))));
        tokio::task::coop::consume_budget().await;
    }
    Ok(needed)
}

/// The claims that the server wrote. Other programs keep IPAddresses of their own.
async fn stored(ledger: &Ledger, registry: &Arc<Registry>) -> Result<HashMap<Claim, Option<Owner>>, ApiError> {
    let mut stored = HashMap::new();
    for entry in ledger.ports.list(&Selection::all(), At::Present, None).await?.entries {
        stored.extend(entry.key().parse().map(|port| (Claim::Port(port), Owner::from_key(entry.value()))));
    }
    let addresses = ledger::addresses(registry)?;
    for entry in addresses.stored().list(&Selection::all(), At::Present, None).await?.entries {
        if let (Ok(address), true) = (entry.key().parse(), entry.attributes().label(MANAGED_BY.0) == Some(MANAGED_BY.1))
        {
            stored.insert(Claim::Address(address), Owner::of_address(&addresses.value(&Object::Stored(entry))?));
        }
        tokio::task::coop::consume_budget().await;
    }
    Ok(stored)
}

pub(super) async fn restore(
    ledger: &Ledger,
    registry: &Arc<Registry>,
    claim: Claim,
    owner: &Owner,
) -> Result<(), ApiError> {
    if ledger.claim(registry, claim, owner).await? {
        tracing::info!(service = %owner, value = %claim, "restored a claim");
    } else {
        tracing::error!(service = %owner, value = %claim, "another object has claimed the value; recreate the Service");
    }
    Ok(())
}

/// Puts back an IPAddress that a client deletes while its Service still has the address.
pub(super) struct Addresses(pub(super) Arc<Ledger>);

#[async_trait]
impl Behaviour for Addresses {
    async fn removed(&self, endpoint: &Endpoint, object: &Value) {
        let (ledger, registry) = (&self.0, endpoint.registry());
        let (Some(owner), Ok(address)) = (Owner::of_address(object), meta(object, "name").parse()) else { return };
        let (claim, _turn) = (Claim::Address(address), ledger.turn(registry, &owner).await);
        let outcome = match ledger::in_use(registry, &owner).await {
            Ok(used) if used.contains(&claim) => restore(ledger, registry, claim, &owner).await,
            other => other.map(drop),
        };
        if let Err(error) = outcome {
            tracing::warn!(service = %owner, error = error.message, "cannot restore an IPAddress yet");
            ledger.doubt();
        }
    }
}
