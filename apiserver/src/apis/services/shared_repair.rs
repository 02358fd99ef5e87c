//! The repair of claims that other servers share.
//!
//! A claim without a Service may be a leak, or another server's whose Service is about to be written. Only time
//! tells them apart, so a claim is freed once several rounds in a row have found it unused.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use coracle_registry::{ApiError, Object, Registry};
use coracle_storage::{At, Error as StorageError, Revision, Selection};

use super::bitmap::{Bitmap, Ports};
use super::claim::{Claim, Owner};
use super::ledger::{self, Ledger, MANAGED_BY};
use super::repair;

/// No shorter than a request may take, by default.
pub(super) const INTERVAL: Duration = Duration::from_secs(60);
const ROUNDS_TO_FREE: u32 = 3;

#[derive(Default)]
pub(super) struct SharedRepair {
    /// How many rounds in a row have found a claim unused. An address's claim is told from a later one by its
    /// revision. A port has only its number.
    suspects: HashMap<(Claim, Option<Revision>), u32>,
    /// The revision at which a round last found nothing wrong.
    sound_at: Option<Revision>,
}

impl SharedRepair {
    pub(super) async fn round(
        &mut self,
        ledger: &Ledger,
        bitmap: &Bitmap,
        registry: &Arc<Registry>,
    ) -> Result<(), ApiError> {
        let (services, addresses) = (registry.endpoint("v1", "services")?, ledger::addresses(registry)?);
        let mut last_change = None;
        for collection in [services.raw(ledger.exemption), addresses.raw(ledger.exemption), &bitmap.collection] {
            last_change = last_change.max(Some(collection.last_change().await?));
        }
        if last_change <= self.sound_at {
            return Ok(());
        }
        let earlier = std::mem::take(&mut self.suspects);
        let mut is_leak = |suspect| {
            let rounds = earlier.get(&suspect).map_or(1, |rounds| rounds + 1);
            self.suspects.insert(suspect, rounds);
            rounds >= ROUNDS_TO_FREE
        };
        let revision = registry.store().revision().await?;
        let mut needed = repair::needed(registry, At::Exact(revision)).await?;

        let port =
            |(claim, _): &(Claim, Owner)| if let Claim::Port(port) = claim { u16::try_from(*port).ok() } else { None };
        let mut taken: BTreeSet<u16> = needed.iter().filter_map(port).collect();
        let (written_at, stored) = bitmap.read(At::Exact(revision)).await?;
        for &port in stored.iter().flat_map(|stored| &stored.taken) {
            if !taken.contains(&port) && !is_leak((Claim::Port(port.into()), None)) {
                taken.insert(port);
            }
        }
        let range = stored.as_ref().map_or(&bitmap.range, |stored| &stored.range).clone();
        let ports = Ports { range, taken };
        let mut is_sound = stored.as_ref() == Some(&ports);
        if !is_sound && bitmap.write(written_at, &ports).await? && stored.is_some() {
            tracing::info!("made the record of node ports agree with the Services");
        }

        for entry in addresses.stored().list(&Selection::all(), At::Exact(revision), None).await?.entries {
            let Ok(claim) = entry.key().parse().map(Claim::Address) else { continue };
            let owner = Owner::of_address(&addresses.value(&Object::Stored(entry.clone()))?);
            let is_needed = owner.is_some_and(|owner| needed.remove(&(claim, owner)));
            let is_managed = entry.attributes().label(MANAGED_BY.0) == Some(MANAGED_BY.1);
            if !is_needed && is_managed && is_leak((claim, Some(entry.revision()))) {
                match addresses.raw(ledger.exemption).delete(entry.key(), entry.revision()).await {
                    Ok(_) => tracing::info!(address = entry.key(), "freed a leaked cluster IP"),
                    Err(StorageError::Conflict | StorageError::NotFound) => {}
                    Err(error) => return Err(error.into()),
                }
            }
            tokio::task::coop::consume_budget().await;
        }
        for (claim, owner) in needed.iter().filter(|(claim, _)| matches!(claim, Claim::Address(_))) {
            is_sound = false;
            if ledger::in_use(registry, owner).await?.contains(claim) {
                repair::restore(ledger, registry, *claim, owner).await?;
            }
        }
        self.sound_at = (is_sound && self.suspects.is_empty()).then_some(revision);
        Ok(())
    }
}
