//! The claims of one write to a Service, from picking them until the write has ended.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use coracle_registry::{ApiError, Endpoint, Registry, Transaction};
use coracle_schema::Value;
use futures_util::future::join_all;

use super::claim::{Claim, Owner};
use super::ledger::{Ledger, Turn};

pub(super) struct PendingClaims {
    ledger: Arc<Ledger>,
    services: Endpoint,
    owner: Owner,
    /// The claims of the Service before this write.
    held: HashSet<Claim>,
    picked: HashSet<Claim>,
    /// Those of `picked` that have been stored for this write.
    won: HashSet<Claim>,
    /// Those of `held` that this write gives up.
    shed: HashSet<Claim>,
    is_update: bool,
    dry_run: bool,
    /// Taken on first need, so that a write that changes no claim waits for nothing.
    turn: Option<Turn>,
    /// Whether the store may hold claims that nobody is going to need.
    unsettled: bool,
}

impl PendingClaims {
    pub(super) fn new(
        ledger: &Arc<Ledger>,
        services: &Endpoint,
        owner: Owner,
        old: Option<&Value>,
        dry_run: bool,
    ) -> Self {
        PendingClaims {
            ledger: ledger.clone(),
            services: services.clone(),
            owner,
            held: old.map(Claim::held_by).unwrap_or_default(),
            picked: HashSet::new(),
            won: HashSet::new(),
            shed: HashSet::new(),
            is_update: old.is_some(),
            dry_run,
            turn: None,
            unsettled: false,
        }
    }

    async fn take_turn(&mut self) {
        if self.turn.is_none() && !self.dry_run {
            self.turn = Some(self.ledger.turn(self.registry(), &self.owner).await);
        }
    }

    pub(super) fn registry(&self) -> &Arc<Registry> {
        self.services.registry()
    }

    pub(super) fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    pub(super) fn has_claims_to_write(&self) -> bool {
        !self.dry_run && !self.picked.is_empty()
    }

    /// Sets aside a value that the client asked for. Returns whether it was free.
    pub(super) async fn pick(&mut self, claim: Claim) -> Result<bool, ApiError> {
        self.take_turn().await;
        // A claim in the owner's name may come from a concurrent update, which this one is going to be retried after.
        // A create has no right to the claims of a living namesake. On another server, the write that made the claim
        // may be under way, and give it back when it fails.
        let adopts = !self.ledger.is_shared()
            && (self.is_update || self.services.find(&self.owner.namespace, &self.owner.name).await?.is_none());
        self.pick_if_free(claim, adopts).await
    }

    /// Sets aside the first free value.
    pub(super) async fn pick_any(
        &mut self,
        candidates: impl Iterator<Item = Claim>,
    ) -> Result<Option<Claim>, ApiError> {
        self.take_turn().await;
        for claim in candidates {
            if self.pick_if_free(claim, false).await? {
                return Ok(Some(claim));
            }
            tokio::task::coop::consume_budget().await;
        }
        Ok(None)
    }

    async fn pick_if_free(&mut self, claim: Claim, adopts: bool) -> Result<bool, ApiError> {
        if self.held.contains(&claim) || self.picked.contains(&claim) {
            return Ok(false);
        }
        // Reserving comes before looking, so that a claim is always either reserved or stored when another looks.
        if !self.dry_run && !self.ledger.reserved.lock().insert(claim) {
            return Ok(false);
        }
        self.picked.insert(claim);
        let free = !self.ledger.exists(self.registry(), claim).await?
            || (adopts && self.ledger.belongs_to(self.registry(), claim, &self.owner).await?);
        if !free {
            self.picked.remove(&claim);
            self.unreserve([claim]);
        }
        Ok(free)
    }

    fn unreserve(&self, claims: impl IntoIterator<Item = Claim>) {
        if !self.dry_run {
            let mut reserved = self.ledger.reserved.lock();
            for claim in claims {
                reserved.remove(&claim);
            }
        }
    }

    /// Stores the picked claims together, so that they share a synced write. `needed` are those of the new Service.
    pub(super) async fn write(mut self, needed: &HashSet<Claim>) -> Result<Option<Box<dyn Transaction>>, ApiError> {
        if self.dry_run || (self.picked.is_empty() && self.held.is_subset(needed)) {
            return Ok(None);
        }
        self.take_turn().await;
        self.unsettled = true;
        self.shed = &self.held - needed;
        let (ledger, registry, owner) = (&self.ledger, self.registry(), &self.owner);
        let writes = self.picked.iter().map(|&claim| async move {
            let is_new = ledger.create(registry, claim, owner).await?;
            let is_own = is_new || (!ledger.is_shared() && ledger.belongs_to(registry, claim, owner).await?);
            Ok::<_, ApiError>(is_own.then_some(claim))
        });
        let outcomes = join_all(writes).await;
        self.won = outcomes.iter().flatten().flatten().copied().collect();
        let error = match outcomes.into_iter().collect::<Result<Vec<_>, _>>() {
            Ok(won) if !won.contains(&None) => return Ok(Some(Box::new(self))),
            Ok(_) => ApiError::conflict(
                self.services.subject(&self.owner.name),
                "its address has just been claimed; try again",
            ),
            Err(error) => error,
        };
        Box::new(self).finish(false).await;
        Err(error)
    }
}

#[async_trait]
impl Transaction for PendingClaims {
    async fn finish(mut self: Box<Self>, committed: bool) {
        // A shared port has no owner to check, so only the write that took it or gave it up may free it.
        let doubtful = match (self.ledger.is_shared(), committed) {
            (true, true) => self.shed.clone(),
            (true, false) => self.won.clone(),
            (false, true) => self.held.clone(),
            (false, false) => &self.held | &self.picked,
        };
        if !doubtful.is_empty() {
            self.ledger.release_unused(self.registry(), &self.owner, doubtful).await;
        }
        self.unsettled = false;
    }
}

impl Drop for PendingClaims {
    fn drop(&mut self) {
        self.unreserve(self.picked.iter().copied());
        if self.unsettled {
            self.ledger.doubt();
        }
    }
}
