//! IP addresses, CIDR ranges, ports and protocols.
//!
//! Older fields know "legacy" forms that parsers disagree on (`010.0.0.1`, `::ffff:10.0.0.1`, `10.0.0.1/8`). They warn of
//! them, or under the gate `StrictIPCIDRValidation` refuse those that are new. Newer fields take the one canonical
//! spelling. The rules that return problems suit [`FieldErrors::check`].

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use coracle_schema::Cursor;
use ipnet::IpNet;

use super::names::{self, unless};
use crate::{Feature, FieldErrors};

pub(crate) const PROTOCOLS: &[&str] = &["SCTP", "TCP", "UDP"];

const NOT_AN_IP: &str = "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)";
const NOT_A_CIDR: &str = "must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)";

/// A decimal number without a sign. Leading zeros do not make it octal.
fn decimal(text: &str) -> Option<u8> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}

fn lenient_v4(text: &str) -> Option<Ipv4Addr> {
    let octets: Vec<u8> = text.splitn(4, '.').map(decimal).collect::<Option<_>>()?;
    <[u8; 4]>::try_from(octets).ok().map(Ipv4Addr::from)
}

fn lenient_v6(text: &str) -> Option<Ipv6Addr> {
    let groups = text.split(':').map(|group| match group.trim_start_matches('0') {
        _ if group.contains('.') => lenient_v4(group).map(|tail| tail.to_string()),
        "" if !group.is_empty() => Some("0".to_owned()),
        digits => Some(digits.to_owned()),
    });
    groups.collect::<Option<Vec<_>>>()?.join(":").parse().ok()
}

/// The address in the family in which it is written.
fn lenient(text: &str) -> Option<IpAddr> {
    if text.contains(':') { lenient_v6(text).map(IpAddr::V6) } else { lenient_v4(text).map(IpAddr::V4) }
}

/// Reads any form that a legacy field takes. An IPv4-mapped address comes back as IPv4.
pub fn parse_ip(text: &str) -> Option<IpAddr> {
    lenient(text).map(|address| address.to_canonical())
}

/// Reads any form that a legacy field takes. Bits beyond the prefix are kept: `trunc` clears them.
pub fn parse_cidr(text: &str) -> Option<IpNet> {
    let (address, length) = text.split_once('/')?;
    let range = IpNet::new(lenient(address)?, decimal(length)?).ok()?;
    match (range.addr(), range.network().to_canonical()) {
        (IpAddr::V6(mapped), IpAddr::V4(_)) => IpNet::new(mapped.to_canonical(), range.prefix_len() - 96).ok(),
        _ => Some(range),
    }
}

fn has_leading_zeros(text: &str) -> bool {
    let (address, length) = text.split_once('/').unwrap_or((text, ""));
    address.parse::<IpAddr>().is_err() || (length.len() > 1 && length.starts_with('0'))
}

fn is_mapped(text: &str) -> bool {
    let address = text.split('/').next().unwrap_or_default();
    address.contains(':') && parse_ip(address).is_some_and(|address| address.is_ipv4())
}

fn canonical(text: &str, expected: impl ToString) -> Vec<String> {
    let expected = expected.to_string();
    unless(text == expected, || format!("must be in canonical form ({expected:?})"))
}

fn unambiguous_ip(text: &str) -> Vec<String> {
    match parse_ip(text) {
        None => vec![NOT_AN_IP.to_owned()],
        Some(_) if has_leading_zeros(text) => vec!["must not have leading 0s".to_owned()],
        Some(_) => unless(!is_mapped(text), || "must not be an IPv4-mapped IPv6 address".to_owned()),
    }
}

fn unambiguous_cidr(text: &str) -> Vec<String> {
    match parse_cidr(text) {
        None => vec![NOT_A_CIDR.to_owned()],
        Some(_) if has_leading_zeros(text) => vec!["must not have leading 0s in IP or prefix length".to_owned()],
        Some(_) if is_mapped(text) => vec!["must not have an IPv4-mapped IPv6 address".to_owned()],
        Some(range) => unless(range == range.trunc(), || "must not have bits set beyond the prefix length".to_owned()),
    }
}

pub(crate) fn strict_ip(text: &str) -> Vec<String> {
    let problems = unambiguous_ip(text);
    parse_ip(text).filter(|_| problems.is_empty()).map_or(problems, |address| canonical(text, address))
}

pub(crate) fn strict_cidr(text: &str) -> Vec<String> {
    let problems = unambiguous_cidr(text);
    parse_cidr(text).filter(|_| problems.is_empty()).map_or(problems, |range| canonical(text, range))
}

/// Returns whether the field is in order.
pub(crate) fn validate_legacy_ip(field: &Cursor<'_>, errors: &mut FieldErrors) -> bool {
    let (text, before) = (field.str(), errors.len());
    validate_legacy(field, text, parse_ip(text).is_some(), unambiguous_ip, errors);
    errors.len() == before
}

/// `text` is what the field holds, or a part of that.
pub(crate) fn validate_legacy_cidr(field: &Cursor<'_>, text: &str, errors: &mut FieldErrors) {
    validate_legacy(field, text, parse_cidr(text).is_some(), unambiguous_cidr, errors);
}

fn validate_legacy(
    field: &Cursor<'_>,
    text: &str,
    is_readable: bool,
    rule: fn(&str) -> Vec<String>,
    errors: &mut FieldErrors,
) {
    if !is_readable {
        errors.check_text(field, text, rule);
    } else if errors.release().has(Feature::StrictIPCIDRValidation) {
        errors.ratchet_address(field, text, rule(text));
    }
}

/// An address with the prefix length of its network, as in `10.9.8.7/24`, in canonical form.
pub(crate) fn interface_address(text: &str) -> Vec<String> {
    match parse_cidr(text) {
        None => vec!["must be a valid address in CIDR form, (e.g. 10.9.8.7/24 or 2001:db8::1/64)".to_owned()],
        Some(range) => canonical(text, range),
    }
}

/// A legacy address that can stand for another machine: the target of an endpoint, or an external IP.
pub(crate) fn routable_ip(text: &str) -> Vec<String> {
    let Some(address) = parse_ip(text) else { return vec!["must be a valid IP address".to_owned()] };
    let (link_local, link_multicast) = match address {
        IpAddr::V4(v4) => (v4.is_link_local(), v4.octets().starts_with(&[224, 0, 0])),
        IpAddr::V6(v6) => (v6.is_unicast_link_local(), v6.segments()[0] & 0xff0f == 0xff02),
    };
    let problem = match () {
        () if address.is_unspecified() => format!("may not be unspecified ({text})"),
        () if address.is_loopback() => "may not be in the loopback range (127.0.0.0/8, ::1/128)".into(),
        () if link_local => "may not be in the link-local range (169.254.0.0/16, fe80::/10)".into(),
        () if link_multicast => "may not be in the link-local multicast range (224.0.0.0/24, ff02::/10)".into(),
        () => return Vec::new(),
    };
    vec![problem]
}

/// A name that could be taken for an address.
pub(crate) fn not_an_ip(text: &str) -> Vec<String> {
    unless(parse_ip(text).is_none(), || "must be a DNS name, not an IP address".to_owned())
}

/// Advice on a legacy address field. A value that is no address gets none.
pub(crate) fn ip_warnings(field: &Cursor<'_>) -> Vec<String> {
    let (path, text) = (field.path(), field.str());
    let Some(best) = parse_ip(text).map(|address| address.to_string()) else { return Vec::new() };
    if has_leading_zeros(text) || is_mapped(text) {
        return vec![format!("{path}: non-standard IP address {text:?} is invalid: use {best:?}")];
    }
    unless(text == best, || format!("{path}: IPv6 address {text:?} should be in RFC 5952 canonical format ({best:?})"))
}

/// Advice on a legacy CIDR field. A value that is no range gets none.
pub(crate) fn cidr_warnings(field: &Cursor<'_>) -> Vec<String> {
    let (path, text) = (field.path(), field.str());
    let Some(range) = parse_cidr(text) else { return Vec::new() };
    let best = range.trunc().to_string();
    let mut warnings = unless(range == range.trunc(), || {
        let single = format!("{}/{}", range.addr().to_canonical(), if text.contains(':') { 128 } else { 32 });
        format!("{path}: CIDR value {text:?} is ambiguous in this context (should be {best:?} or {single:?}?)")
    });
    if has_leading_zeros(text) || is_mapped(text) {
        warnings.push(format!("{path}: non-standard CIDR value {text:?} is invalid: use {best:?}"));
    }
    if warnings.is_empty() && text != best {
        warnings.push(format!("{path}: IPv6 CIDR value {text:?} should be in RFC 5952 canonical format ({best:?})"));
    }
    warnings
}

/// An IANA service name, as ports are named.
pub(crate) fn port_name(text: &str) -> Vec<String> {
    let plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    let rules = [
        (plain, "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)"),
        (text.contains(|c: char| c.is_ascii_lowercase()), "must contain at least one letter (a-z)"),
        (!text.contains("--"), "must not contain consecutive hyphens"),
        (!text.starts_with('-') && !text.ends_with('-'), "must not begin or end with a hyphen"),
    ];
    let broken = rules.into_iter().filter(|(holds, _)| !holds).map(|(_, problem)| problem.to_owned());
    names::at_most(text, 15).into_iter().chain(broken).collect()
}

/// An absent number reads as 0, and is refused.
pub(crate) fn validate_port(port: &Cursor<'_>, errors: &mut FieldErrors) {
    if !(1..=65535).contains(&port.int()) {
        errors.invalid_value(port, port.int(), "must be between 1 and 65535, inclusive");
    }
}

/// An int-or-string that gives a port by number or by name.
pub(crate) fn validate_port_or_name(port: &Cursor<'_>, errors: &mut FieldErrors) {
    match port.opt_str() {
        Some(_) => errors.check(port, port_name),
        None => validate_port(port, errors),
    }
}

/// A protocol that must be given.
pub(crate) fn validate_protocol(protocol: &Cursor<'_>, errors: &mut FieldErrors) {
    if errors.require(protocol) {
        errors.one_of(protocol, PROTOCOLS);
    }
}

/// The `name`, `port` and `protocol` of a port of a Service or of its Endpoints.
pub(crate) fn validate_named_port(port: &Cursor<'_>, needs_name: bool, errors: &mut FieldErrors) {
    let name = port.get("name");
    if !name.is_empty() {
        errors.check(&name, names::dns_label);
    } else if needs_name {
        errors.required(&name, "");
    }
    validate_port(&port.get("port"), errors);
    validate_protocol(&port.get("protocol"), errors);
}

pub(crate) fn validate_app_protocol(port: &Cursor<'_>, errors: &mut FieldErrors) {
    if let Some(protocol) = port.get("appProtocol").present() {
        errors.check(&protocol, names::qualified_name);
    }
}
