//! ResourceQuota: a write is charged to the quotas of its namespace before it is stored.
//!
//! The charge is a compare-and-swap on the quota, so no number of racing writes, on any number of servers, exceeds it.
//! Nothing is refunded: the quota controller may have counted again in between, and a refund would then free too much.

mod extended_resources;
mod verdict;

use async_trait::async_trait;
use coracle_kinds::{Feature, Verb};
use coracle_registry::{ApiError, Call, Endpoint, Exemption, Object, Operation, Request, Turns, meta};
use coracle_schema::{Cursor, Value, managed};
use jiff::Timestamp;

pub(super) use self::verdict::LimitedResource;
use self::verdict::{Write, used_after};
use crate::access::admission::Plugin;
use coracle_kinds::amounts::{self, Amounts, beyond};
use coracle_kinds::quota::usage;

pub(crate) struct ResourceQuota {
    limited: Vec<LimitedResource>,
    /// The writes in one namespace take turns, instead of racing for its quotas.
    turns: Turns<16>,
    /// Charging a quota is part of admitting another write.
    exemption: Exemption,
}

/// One quota's share of a write.
struct Charge {
    index: usize,
    cost: Amounts,
    used: Amounts,
}

impl ResourceQuota {
    pub(crate) fn new(limited: Vec<LimitedResource>, exemption: Exemption) -> Self {
        ResourceQuota { limited, turns: Turns::default(), exemption }
    }

    /// What is still to pay. Fails unless every quota can bear it.
    fn plan(
        &self,
        request: &Request<'_>,
        object: &Value,
        extended: Option<Amounts>,
        quotas: &[Value],
    ) -> Result<Vec<Charge>, String> {
        let (object, old) = (request.read(object), request.old.map(|old| request.read(old)));
        let write = Write { collection: request.target().0, object, old, extended, now: Timestamp::now() };
        let views: Vec<Cursor<'_>> = quotas.iter().map(Cursor::untyped).collect();
        let (paid, mut charges) = (request.call.charges.0.lock(), Vec::new());
        for (index, cost) in write.costs(&views, &self.limited)?.into_iter().enumerate() {
            let cost = beyond(&cost, paid.by_quota.get(meta(&quotas[index], "uid")).unwrap_or(&Amounts::new()));
            if !cost.is_empty() {
                charges.push(Charge { index, used: used_after(&views[index], &cost)?, cost });
            }
        }
        Ok(charges)
    }
}

#[async_trait]
impl Plugin for ResourceQuota {
    fn handles(&self, request: &Request<'_>) -> bool {
        let resource = request.endpoint.resource();
        match (request.operation, request.target()) {
            (_, ("events", _)) => false,
            // What cannot be listed is not stored, so nothing would ever take it off the count.
            (Operation::Create, (_, "")) => resource.namespaced && resource.verbs.contains(&Verb::List),
            (Operation::Update, target) => {
                matches!(target, ("pods", "" | "resize") | ("services", "") | ("persistentvolumeclaims", "" | "status"))
            }
            _ => false,
        }
    }

    async fn validate(&self, request: &Request<'_>, object: &Value) -> Result<(), ApiError> {
        if request.old.is_some_and(|old| !usage::may_grow(request.target(), &request.read(object), &request.read(old)))
        {
            return Ok(());
        }
        let (call, endpoint) = (request.call, request.source(("v1", "resourcequotas"))?);
        let mut turn = None;
        'judge: loop {
            let entries = request.entries(&endpoint).await?;
            if entries.is_empty() && self.limited.is_empty() {
                return Ok(());
            }
            let quotas = entries.iter().map(|entry| endpoint.value(&Object::Stored(entry.clone())));
            let quotas: Vec<Value> = quotas.collect::<Result<_, _>>()?;
            let counts_as_extended = request.target().0 == usage::DEVICE_CLAIMS
                && request.endpoint.resource().release.has(Feature::DRAExtendedResource);
            let extended =
                if counts_as_extended { Some(extended_resources::of_claim(request, object).await?) } else { None };
            let charges = self.plan(request, object, extended, &quotas).map_err(|why| request.forbid(object, why))?;
            if charges.is_empty() || call.dry_run {
                return Ok(());
            }
            if turn.is_none() {
                turn = Some(self.turns.take(&call.namespace).await);
                continue;
            }
            request.announce_charge();
            for Charge { index, cost, used } in charges {
                let own = Call::system(&call.namespace, meta(&quotas[index], "name"));
                let charged = with_used(&endpoint, &own, &quotas[index], &used);
                if endpoint.exempt(self.exemption).swap(&own, &entries[index], charged).await?.is_none() {
                    continue 'judge;
                }
                let paid = &mut call.charges.0.lock().by_quota;
                let paid = paid.entry(meta(&quotas[index], "uid").to_owned()).or_default();
                cost.into_iter().for_each(|(entry, amount)| amounts::add(paid, &entry, amount));
            }
            return Ok(());
        }
    }
}

fn with_used(quotas: &Endpoint, call: &Call, quota: &Value, used: &Amounts) -> Value {
    let mut charged = quota.clone();
    charged["status"]["used"] = used.iter().map(|(entry, amount)| (entry.as_str(), amount.to_string())).collect();
    let writer = managed::Write::new(quotas.resource().ownership(), "v1", &call.field_manager, Timestamp::now());
    writer.subresource("status").update(Some(quota), &mut charged);
    charged
}
