//! Decides, without I/O, what a write costs each quota of its namespace and whether they can all bear it.

use std::collections::BTreeSet;

use coracle_schema::Cursor;
use jiff::Timestamp;
use serde::Deserialize;

use coracle_kinds::amounts::{self, Amounts, beyond};
use coracle_kinds::quota::scopes::{Scope, Traits};
use coracle_kinds::quota::{pod_usage, usage};

/// Something that may be used only where a quota covers it.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct LimitedResource {
    #[serde(default)]
    api_group: String,
    resource: String,
    #[serde(default)]
    match_contains: Vec<String>,
    #[serde(default)]
    match_scopes: Vec<Scope>,
}

pub(super) struct Write<'a> {
    pub(super) collection: &'a str,
    pub(super) object: Cursor<'a>,
    pub(super) old: Option<Cursor<'a>>,
    /// Set for a claim on devices that also counts as extended resources.
    pub(super) extended: Option<Amounts>,
    pub(super) now: Timestamp,
}

impl Write<'_> {
    /// What the write adds to each of `quotas`, in their order.
    pub(super) fn costs(&self, quotas: &[Cursor<'_>], limited: &[LimitedResource]) -> Result<Vec<Amounts>, String> {
        let Write { collection, object, extended, now, .. } = self;
        let mut whole = usage::of(collection, object, *now);
        whole.extend(extended.clone().unwrap_or_default());
        let tracks =
            |entry: &str| usage::tracks(collection, entry) || (extended.is_some() && pod_usage::is_extended(entry));
        let growth = beyond(&whole, &self.old.as_ref().map(|old| usage::of(collection, old, *now)).unwrap_or_default());
        let (mut costs, mut covered_entries, mut covered_scopes) = (Vec::new(), BTreeSet::new(), Vec::new());
        let traits = Traits::of(collection, object);
        let mut grows = !growth.is_empty();
        for quota in quotas {
            let name = quota.get("metadata.name").str();
            let scopes = Scope::of_quota(quota).map_err(|error| format!("failed quota: {name}: {error}"))?;
            covered_scopes.extend(scopes.iter().filter(|it| it.matches(&traits)).map(|it| it.scope_name));
            let is_in_scope =
                |object: &Cursor<'_>| scopes.iter().all(|scope| scope.matches(&Traits::of(collection, object)));
            // The status is what counts. The quota controller copies the limits there once it has added up the usage.
            let entries: Vec<&str> = quota.get("status.hard").keys().filter(|it| tracks(it)).collect();
            if entries.is_empty() || !is_in_scope(object) {
                costs.push(Amounts::new());
                continue;
            }
            if *collection == "pods" {
                pod_usage::check_stated(object, &entries).map_err(|why| format!("failed quota: {name}: {why}"))?;
            }
            if entries.iter().any(|entry| !quota.get("status.used").key(entry).exists()) {
                return Err(format!("status unknown for quota: {name}, resources: {}", entries.join(",")));
            }
            // An object that moves into a scope is new to it.
            let mut cost = if self.old.as_ref().is_some_and(is_in_scope) { growth.clone() } else { whole.clone() };
            grows |= !cost.is_empty();
            cost.retain(|entry, amount| amount.is_positive() && entries.contains(&entry.as_str()));
            costs.push(cost);
            covered_entries.extend(entries);
        }
        if !grows {
            return Ok(costs);
        }

        let own = limited
            .iter()
            .filter(|it| collection.split_once('.').unwrap_or((collection, "")) == (&it.resource, &it.api_group));
        let is_limited = |entry: &str| own.clone().flat_map(|it| &it.match_contains).any(|part| entry.contains(part));
        let used = whole.iter().filter(|(_, amount)| amount.is_positive()).map(|(entry, _)| entry.as_str());
        let uncovered: Vec<&str> = used.filter(|entry| is_limited(entry) && !covered_entries.contains(entry)).collect();
        if !uncovered.is_empty() {
            return Err(format!("insufficient quota to consume: {}", uncovered.join(",")));
        }
        let scopes = limited.iter().flat_map(|it| &it.match_scopes).filter(|scope| scope.matches(&traits));
        let uncovered = scopes.filter(|scope| !covered_scopes.contains(&scope.scope_name));
        match uncovered.map(Scope::to_string).collect::<Vec<_>>().join(" ").as_str() {
            "" => Ok(costs),
            scopes => Err(format!("insufficient quota to match these scopes: [{scopes}]")),
        }
    }
}

/// The quota's `status.used` with `cost` added, if that is within its limits.
pub(super) fn used_after(quota: &Cursor<'_>, cost: &Amounts) -> Result<Amounts, String> {
    let [before, hard] = ["status.used", "status.hard"].map(|list| amounts::read(&quota.get(list)));
    let mut after = before.clone();
    cost.iter().for_each(|(entry, amount)| amounts::add(&mut after, entry, amount.clone()));
    let exceeded: Vec<&String> = cost.keys().filter(|entry| after.get(*entry) > hard.get(*entry)).collect();
    if exceeded.is_empty() {
        return Ok(after);
    }
    let [requested, used, limited] = [cost, &before, &hard].map(|list| {
        let shown = exceeded.iter().filter_map(|entry| Some(format!("{entry}={}", list.get(*entry)?)));
        shown.collect::<Vec<_>>().join(",")
    });
    let name = quota.get("metadata.name").str();
    Err(format!("exceeded quota: {name}, requested: {requested}, used: {used}, limited: {limited}"))
}
