//! `status.loadBalancer`, which Services and Ingresses both have.

use std::collections::BTreeSet;

use coracle_schema::Cursor;

use super::{names, network};
use crate::FieldErrors;

pub(crate) const INGRESS: &str = "status.loadBalancer.ingress";

/// Checks one item of [`INGRESS`]. `ip_rules` are those that only one kind has.
pub(crate) fn validate_point(
    point: &Cursor<'_>,
    ip_rules: fn(&Cursor<'_>, &mut FieldErrors),
    errors: &mut FieldErrors,
) {
    let (ip, hostname) = (point.get("ip"), point.get("hostname"));
    if !ip.is_empty() {
        network::validate_legacy_ip(&ip, errors);
    }
    ip_rules(point, errors);
    if !hostname.is_empty() {
        errors.check(&hostname, names::dns_subdomain);
        errors.check(&hostname, network::not_an_ip);
    }
}

pub(crate) fn warnings(object: &Cursor<'_>) -> Vec<String> {
    object.get(INGRESS).items().flat_map(|point| network::ip_warnings(&point.get("ip").at(&point))).collect()
}

/// The address, or else the name, of each point: sorted and without repeats.
pub(crate) fn addresses<'a>(object: &Cursor<'a>) -> Vec<&'a str> {
    let address =
        |point: Cursor<'a>| ["ip", "hostname"].map(|f| point.get(f).str()).into_iter().find(|a| !a.is_empty());
    object.get(INGRESS).items().filter_map(address).collect::<BTreeSet<_>>().into_iter().collect()
}
