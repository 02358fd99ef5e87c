//! Giving a Service an address of each of its IP families.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::Range;
use std::sync::Arc;

use coracle_kinds::rules::network::{parse_cidr, parse_ip};
use coracle_kinds::{IpFamily, ServiceShape};
use coracle_registry::{ApiError, Object, Registry};
use coracle_schema::{Cursor, Value};
use coracle_storage::{At, Selection};
use ipnet::IpNet;

use super::claim::Claim;
use super::own_objects::NAME;
use super::pending_claims::PendingClaims;
use super::{NETWORKING, Refusal, pool};

/// `spec` has its IP families settled. Only a Service that names `own_address` gets it.
pub(super) async fn fill(
    pending_claims: &mut PendingClaims,
    spec: &mut Value,
    old: Option<&Value>,
    own_address: Option<IpAddr>,
) -> Result<(), Refusal> {
    let strings = |list: &Value| -> Vec<String> { Cursor::untyped(list).strings().map(str::to_owned).collect() };
    let shape = ServiceShape::of(&Cursor::untyped(spec));
    let (families, mut addresses) = (strings(&spec["ipFamilies"]), strings(&spec["clusterIPs"]));
    // Validation refuses a change to an address that is kept.
    let kept = old.map_or(0, |old| strings(&old["clusterIPs"]).len());
    // It refuses a change to or from headless too, so the stored Service decides if there is one with an address.
    let deciding = old.filter(|_| kept > 0).map_or(shape, |old| ServiceShape::of(&Cursor::untyped(old)));
    if !shape.cluster_ips || deciding.headless || kept >= families.len() {
        return Ok(());
    }
    let ready = ready_ranges(pending_claims.registry()).await?;
    for (index, family) in families.iter().enumerate().skip(kept) {
        let ranges: Vec<IpNet> = ready.iter().copied().filter(|r| IpFamily::of(r.addr()).name() == family).collect();
        if shape.headless && ranges.is_empty() {
            return Ok(());
        }
        let Some(asked) = addresses.get(index) else {
            addresses.push(any(pending_claims, &ranges, own_address).await?.to_string());
            continue;
        };
        if let Some(why) = specific(pending_claims, &ranges, asked).await? {
            let why = format!("failed to allocate IP {asked}: {why}");
            return Err(Refusal::invalid("spec.clusterIPs", addresses, why));
        }
    }
    spec["clusterIP"] = addresses.first().cloned().into();
    spec["clusterIPs"] = addresses.into();
    Ok(())
}

/// Picks the address, or says why it is not to be had. A dry run only checks that it is in range.
async fn specific(
    pending_claims: &mut PendingClaims,
    ranges: &[IpNet],
    asked: &str,
) -> Result<Option<String>, ApiError> {
    let in_range =
        |address: &IpAddr| ranges.iter().any(|r| r.contains(address) && hosts(r).contains(&number(*address)));
    Ok(match (parse_ip(asked).filter(in_range), ranges.first()) {
        (Some(address), _) if pending_claims.is_dry_run() || pending_claims.pick(Claim::Address(address)).await? => {
            None
        }
        (Some(_), _) => Some("provided IP is already allocated".to_owned()),
        (None, Some(range)) if pending_claims.is_dry_run() => {
            Some(format!("the provided IP ({asked}) is not in the valid range. The range of valid IPs is {range}"))
        }
        (None, _) => Some("the provided network does not match the current range".to_owned()),
    })
}

/// A dry run shows the network's own address, which no Service can have.
async fn any(
    pending_claims: &mut PendingClaims,
    ranges: &[IpNet],
    own_address: Option<IpAddr>,
) -> Result<IpAddr, ApiError> {
    for &range in ranges {
        if pending_claims.is_dry_run() {
            return Ok(range.network());
        }
        let size = number(range.hostmask()).saturating_add(1);
        let offers = pool::offers(hosts(&range), size, 16, 256).map(move |number| address(&range, number));
        let offers = offers.filter(move |&address| Some(address) != own_address).map(Claim::Address);
        if let Some(Claim::Address(address)) = pending_claims.pick_any(offers).await? {
            return Ok(address);
        }
    }
    Err(ApiError::internal("failed to allocate a serviceIP: range is full"))
}

/// The ranges of the ServiceCIDRs that take new Services, the default one first.
async fn ready_ranges(registry: &Arc<Registry>) -> Result<Vec<IpNet>, ApiError> {
    let endpoint = registry.endpoint(NETWORKING, "servicecidrs")?;
    let mut entries = endpoint.stored().list(&Selection::all(), At::Present, None).await?.entries;
    entries.sort_by_key(|entry| entry.key() != NAME);
    let mut ranges = Vec::new();
    for entry in entries {
        let object = endpoint.value(&Object::Stored(entry))?;
        // With no controller to say otherwise, a new range is ready.
        if readiness(&object) != Some(false) && object["metadata"]["deletionTimestamp"].is_null() {
            ranges.extend(Cursor::untyped(&object["spec"]["cidrs"]).strings().filter_map(parse_cidr));
        }
    }
    Ok(ranges)
}

/// What the Ready condition of a ServiceCIDR says, if it has one.
pub(super) fn readiness(service_cidr: &Value) -> Option<bool> {
    let conditions = service_cidr["status"]["conditions"].as_array()?;
    conditions.iter().find(|condition| condition["type"] == "Ready").map(|condition| condition["status"] == "True")
}

pub(super) fn first_host(range: &IpNet) -> Option<IpAddr> {
    hosts(range).next().map(|number| address(range, number))
}

/// All of a range but the network's address and, in IPv4, the broadcast address.
fn hosts(range: &IpNet) -> Range<u128> {
    let last = number(range.broadcast());
    number(range.network()).saturating_add(1)..last.saturating_add(u128::from(range.addr().is_ipv6()))
}

fn number(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(v4) => v4.to_bits().into(),
        IpAddr::V6(v6) => v6.to_bits(),
    }
}

/// `number` is within `range`.
fn address(range: &IpNet, number: u128) -> IpAddr {
    match range {
        IpNet::V4(_) => Ipv4Addr::from_bits(number as u32).into(),
        IpNet::V6(_) => Ipv6Addr::from_bits(number).into(),
    }
}
