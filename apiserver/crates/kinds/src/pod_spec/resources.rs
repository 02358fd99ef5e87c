//! Resources of the pod as a whole: the totals of its containers, `spec.resources`, and claims on devices.

use std::collections::{BTreeMap, BTreeSet};

use coracle_schema::{Cursor, Quantity};
use foldhash::{HashMap, HashSet};

use super::{Holder, annotations, is_sidecar, is_windows, set_members};
use crate::rules::names;
use crate::rules::resources::{self, Requirements, amount, is_huge_pages};
use crate::{CauseType, FieldErrors};

/// Whether `spec.resources` may name a resource.
pub(crate) fn is_pod_level(name: &str) -> bool {
    matches!(name, "cpu" | "memory") || is_huge_pages(name)
}

pub(crate) fn has_pod_level(spec: &Cursor<'_>) -> bool {
    spec.get("resources.limits").keys().chain(spec.get("resources.requests").keys()).any(is_pod_level)
}

/// The most that a pod's containers need at any one time. `list` is `resources.requests` or `resources.limits`.
pub fn container_totals<'a>(spec: &Cursor<'a>, list: &str) -> BTreeMap<&'a str, Quantity> {
    let plus = |totals: &BTreeMap<&str, Quantity>, name: &str, field: &Cursor<'_>| {
        totals.get(name).map_or(amount(field), |total| total.clone() + amount(field))
    };
    let mut running = BTreeMap::new();
    for (name, field) in spec.get("containers").items().flat_map(|container| container.get(list).entries()) {
        running.insert(name, plus(&running, name, &field));
    }
    // Each init container runs beside the sidecars that were started before it.
    let (mut sidecars, mut starting) = (BTreeMap::new(), Vec::new());
    for container in spec.get("initContainers").items() {
        for (name, field) in container.get(list).entries() {
            if is_sidecar(&container) {
                running.insert(name, plus(&running, name, &field));
                sidecars.insert(name, plus(&sidecars, name, &field));
            } else {
                // A sum is written in the notation of its first term.
                starting.push((name, sidecars.get(name).map_or(amount(&field), |them| amount(&field) + them.clone())));
            }
        }
    }
    for (name, needed) in starting {
        if running.get(name).is_none_or(|total| needed > *total) {
            running.insert(name, needed);
        }
    }
    running
}

pub(super) fn validate_pod_level(spec: &Cursor<'_>, claims: &ClaimNames<'_>, errors: &mut FieldErrors) {
    let Some(own) = spec.get("resources").present() else { return };
    if is_windows(spec) {
        return errors.forbidden(own, "may not be set for a windows pod");
    }
    if own.is_given("claims") {
        errors.forbidden(own.get("claims"), "claims may not be set for Resources at pod-level");
    }
    Requirements { name_rule: validate_pod_level_name }.validate(&own, errors);
    claims.validate_uses(&own.get("claims"), errors);

    for list in ["requests", "limits"] {
        // Containers may overcommit the pod's limits, except on huge pages.
        let totals = container_totals(spec, &format!("resources.{list}")).into_iter();
        for (name, total) in totals.filter(|(name, _)| list == "requests" || is_huge_pages(name)) {
            let field = own.get(list).key(name);
            if field.quantity().is_some_and(|own| own < total) {
                let rule = format!("must be greater than or equal to aggregate container {list} of {total}");
                errors.invalid(&field, rule);
            }
        }
    }
    for (index, container) in spec.get("containers").items().enumerate() {
        for (name, field) in container.get("resources.limits").entries() {
            if let Some(limit) = own.get("limits").key(name).quantity().filter(|limit| *limit < amount(&field)) {
                let path = own.path().child("containers").index(index).key(name).child("limits");
                errors.invalid(&field.at(path), format_args!("must be less than or equal to pod limits of {limit}"));
            }
        }
    }
}

fn validate_pod_level_name(name: &str, field: &Cursor<'_>, errors: &mut FieldErrors) {
    errors.check_text(field, name, resources::name);
    if resources::name(name).is_empty() && !is_pod_level(name) {
        errors.not_supported(&Cursor::untyped(&name.into()).at(field), &["cpu", "hugepages-", "memory"]);
    }
}

/// The entries of `spec.resourceClaims`, which containers refer to.
pub(super) struct ClaimNames<'a>(BTreeSet<&'a str>);

pub(super) fn validate_pod_claims<'a>(pod: &Cursor<'a>, holder: Holder, errors: &mut FieldErrors) -> ClaimNames<'a> {
    let claims = pod.get("spec.resourceClaims");
    let mut seen = BTreeSet::new();
    for claim in claims.items() {
        let name = claim.get("name");
        if errors.require(&name) {
            if seen.insert(name.str()) {
                errors.check(&name, names::dns_label);
            } else {
                errors.duplicate(&name);
            }
        }
        let sources = set_members(&claim, &["resourceClaimName", "resourceClaimTemplateName"]);
        match sources.len() {
            0 => errors.invalid(&claim, "must specify one of: `resourceClaimName`, `resourceClaimTemplateName`"),
            1 => {}
            _ => {
                let rule = "at most one of `resourceClaimName` or `resourceClaimTemplateName` may be specified";
                errors.invalid(&claim, rule);
            }
        }
        sources.iter().for_each(|(_, source)| errors.check(source, names::dns_subdomain));
    }
    if holder == Holder::Pod && annotations::is_mirror(pod) && !claims.is_empty() {
        errors.forbidden("[]", "static pods do not support resource claims");
    }
    ClaimNames(seen)
}

impl ClaimNames<'_> {
    /// Checks a `resources.claims`. A claim is used either whole, or by some of its requests, each once.
    pub(super) fn validate_uses(&self, uses: &Cursor<'_>, errors: &mut FieldErrors) {
        let mut used: HashMap<&str, HashSet<&str>> = HashMap::default();
        for entry in uses.items() {
            let (name, request) = (entry.get("name").at(&entry), entry.get("request"));
            if !errors.require(&name) {
                continue;
            }
            let requests = used.entry(name.str()).or_default();
            if requests.contains("") {
                errors.duplicate(&name);
            } else if request.is_empty() {
                if !requests.is_empty() {
                    errors.duplicate(&name);
                }
            } else {
                errors.check(&request, names::dns_label);
                if requests.contains(request.str()) {
                    errors.duplicate_value(&entry, format!("{}/{}", name.str(), request.str()));
                }
            }
            requests.insert(request.str());
            if !self.0.contains(name.str()) {
                errors.add(CauseType::NotFound, &entry, Some(name.value()), self);
            }
        }
    }
}

/// The hint for a name that is not among them.
impl std::fmt::Display for ClaimNames<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        const MAX_SHOWN: usize = 64;
        out.write_str("must be one of the names in pod.spec.resourceClaims")?;
        if self.0.is_empty() {
            return out.write_str(" which is empty");
        }
        for (index, name) in self.0.iter().take(MAX_SHOWN).enumerate() {
            write!(out, "{} {name:.253}", if index == 0 { ':' } else { ',' })?;
        }
        out.write_str(if self.0.len() > MAX_SHOWN { ", ..." } else { "" })
    }
}
