//! Which IP families a Service gets, given those that the cluster has.

use std::net::IpAddr;

use coracle_schema::{Cursor, Editor};

use super::shape::HEADLESS;
use super::{ServiceShape, cluster_ips};
use crate::rules::network;
use crate::{FieldErrors, Release};

const POLICY: &str = "ipFamilyPolicy";
const SINGLE: &str = "SingleStack";
const REQUIRE_DUAL: &str = "RequireDualStack";
/// The two lists that have an item per family, and what messages call an item.
const LISTS: [(&str, &str, &str); 2] =
    [("clusterIPs", "cluster IP", "cluster IPs"), ("ipFamilies", "IP family", "IP families")];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(clippy::exhaustive_enums)]
pub enum IpFamily {
    V4,
    V6,
}

impl IpFamily {
    pub fn of(address: IpAddr) -> Self {
        if address.is_ipv4() { IpFamily::V4 } else { IpFamily::V6 }
    }

    /// As `spec.ipFamilies` spells it.
    pub fn name(self) -> &'static str {
        match self {
            IpFamily::V4 => "IPv4",
            IpFamily::V6 => "IPv6",
        }
    }

    pub(super) fn of_text(address: &str) -> Option<Self> {
        network::parse_ip(address).map(Self::of)
    }

    pub(super) fn other(self) -> Self {
        match self {
            IpFamily::V4 => IpFamily::V6,
            IpFamily::V6 => IpFamily::V4,
        }
    }
}

/// Completes `ipFamilyPolicy` and `ipFamilies` in the spec of a prepared Service. `configured` holds the cluster's
/// families, the primary one first.
///
/// On success `clusterIPs` is no longer than `ipFamilies`, and each of its addresses is of the family beside it.
pub fn settle_ip_families(
    spec: &mut Editor<'_>,
    old: Option<&Cursor<'_>>,
    configured: &[IpFamily],
    release: Release,
) -> Result<(), FieldErrors> {
    if !ServiceShape::of(&spec.view()).cluster_ips || old.is_some_and(|old| keeps_preference(&spec.view(), old)) {
        return Ok(());
    }
    // Such a Service is only a name for endpoints that its owner lists, and they can be of any family.
    let unbound = spec.get("clusterIP").str() == HEADLESS && spec.get("selector").is_empty();
    let inherited = old.and_then(|old| old.get(POLICY).opt_str());
    spec.default(POLICY, inherited.unwrap_or(if unbound { REQUIRE_DUAL } else { SINGLE }));

    stage(release, |errors| cluster_ips::validate(&spec.view().at("spec"), old, errors))?;
    stage(release, |errors| {
        fit_lists_to_policy(spec, old, errors);
        infer_from_addresses(spec, configured, errors);
    })?;
    if !unbound {
        stage(release, |errors| validate_configured(&spec.view().at("spec"), configured, errors))?;
    }

    if let Some(primary) = configured.first() {
        spec.default("ipFamilies", vec![primary.name()]);
    }
    if spec.get(POLICY).str() != SINGLE && spec.get("ipFamilies").len() == 1 && (unbound || configured.len() > 1) {
        let first_is_v4 = spec.get("ipFamilies").index(0).str() == IpFamily::V4.name();
        spec.push("ipFamilies", if first_is_v4 { IpFamily::V6 } else { IpFamily::V4 }.name());
    }
    Ok(())
}

fn stage(release: Release, check: impl FnOnce(&mut FieldErrors)) -> Result<(), FieldErrors> {
    let mut errors = FieldErrors::under(release);
    check(&mut errors);
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// An unrelated edit must not add or drop a family because the cluster has gained or lost one since.
fn keeps_preference(spec: &Cursor<'_>, old: &Cursor<'_>) -> bool {
    spec.get(POLICY).str() == "PreferDualStack"
        && [POLICY, "type", "clusterIPs", "ipFamilies"].iter().all(|field| spec.get(field).same(&old.get(field)))
}

/// Only the policy takes a Service from two families to one, and it then trims the lists that the client left alone.
fn fit_lists_to_policy(spec: &mut Editor<'_>, old: Option<&Cursor<'_>>, errors: &mut FieldErrors) {
    let policy = spec.get(POLICY).str().to_owned();
    for (field, one, several) in LISTS {
        let (list, before) = (spec.get(field), old.map(|old| old.get(field)));
        let rule = match (policy == SINGLE, list.len(), before) {
            (true, 2, Some(before)) if list.same(&before) => {
                spec.set(field, vec![before.index(0).str()]);
                continue;
            }
            (true, 2, _) => {
                format!("must be 'RequireDualStack' or 'PreferDualStack' when multiple {several} are specified")
            }
            (false, 1, Some(before)) if before.len() > 1 => {
                format!("must be 'SingleStack' to release the secondary {one}")
            }
            _ => continue,
        };
        errors.invalid_value("spec.ipFamilyPolicy", policy.as_str(), rule);
    }
}

fn infer_from_addresses(spec: &mut Editor<'_>, configured: &[IpFamily], errors: &mut FieldErrors) {
    let found: Vec<IpFamily> = spec.get("clusterIPs").strings().filter_map(IpFamily::of_text).collect();
    for (index, family) in found.into_iter().enumerate().skip(spec.get("ipFamilies").len()) {
        if !configured.contains(&family) {
            let addresses = spec.get("clusterIPs").at(format!("spec.clusterIPs[{index}]"));
            errors.invalid(&addresses, format_args!("{} is not configured on this cluster", family.name()));
        }
        spec.push("ipFamilies", family.name());
    }
}

fn validate_configured(spec: &Cursor<'_>, configured: &[IpFamily], errors: &mut FieldErrors) {
    if spec.get(POLICY).str() == REQUIRE_DUAL && configured.len() < 2 {
        errors.invalid(&spec.get(POLICY), "this cluster is not configured for dual-stack services");
    }
    for family in spec.get("ipFamilies").items() {
        if !configured.iter().any(|known| known.name() == family.str()) {
            errors.invalid(&family, "not configured on this cluster");
        }
    }
}
