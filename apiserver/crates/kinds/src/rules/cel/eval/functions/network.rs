//! IP addresses and ranges. Zones, leading zeros and IPv4 inside IPv6 are refused.

use std::net::IpAddr;

use ipnet::IpNet;

use super::super::meter::Meter;
use super::super::value::{Outcome, Value};
use super::super::{Error, failed};

pub(super) fn call<'a>(name: &str, operands: &[Value<'a>], _: &mut Meter) -> Outcome<'a> {
    use Value::{Bool, Cidr, Int, Ip, Str};
    Ok(match (name, operands) {
        ("ip", [Str(text)]) => Ip(address(text)?),
        ("isIP", [Str(text)]) => Bool(address(text).is_ok()),
        ("ip.isCanonical", [Str(text)]) => Bool(address(text)?.to_string() == **text),
        ("family", [Ip(ip)]) => Int(if ip.is_ipv4() { 4 } else { 6 }),
        ("isUnspecified", [Ip(ip)]) => Bool(ip.is_unspecified()),
        ("isLoopback", [Ip(ip)]) => Bool(ip.is_loopback()),
        ("isLinkLocalUnicast", [Ip(ip)]) => Bool(is_link_local(ip)),
        ("isLinkLocalMulticast", [Ip(IpAddr::V4(ip))]) => Bool(ip.octets().starts_with(&[224, 0, 0])),
        ("isLinkLocalMulticast", [Ip(IpAddr::V6(ip))]) => Bool(ip.segments()[0] & 0xff0f == 0xff02),
        ("isGlobalUnicast", [Ip(ip)]) => {
            let is_broadcast = matches!(ip, IpAddr::V4(ip) if ip.is_broadcast());
            Bool(!(ip.is_unspecified() || ip.is_loopback() || ip.is_multicast() || is_link_local(ip) || is_broadcast))
        }
        ("cidr", [Str(text)]) => Cidr(range(text)?),
        ("isCIDR", [Str(text)]) => Bool(range(text).is_ok()),
        ("containsIP", [Cidr(outer), Ip(ip)]) => Bool(outer.contains(ip)),
        ("containsIP", [Cidr(outer), Str(text)]) => Bool(outer.contains(&address(text)?)),
        ("containsCIDR", [Cidr(outer), Cidr(inner)]) => Bool(outer.contains(inner)),
        ("containsCIDR", [Cidr(outer), Str(text)]) => Bool(outer.contains(&range(text)?)),
        ("ip", [Cidr(range)]) => Ip(range.addr()),
        ("masked", [Cidr(range)]) => Cidr(range.trunc()),
        ("prefixLength", [Cidr(range)]) => Int(range.prefix_len().into()),
        _ => return Err(Error::NoOverload),
    })
}

fn is_link_local(ip: &IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    }
}

fn address(text: &str) -> Result<IpAddr, Error> {
    match text.parse::<IpAddr>() {
        Ok(ip) if ip.to_canonical() == ip => Ok(ip),
        Ok(_) => Err(failed(format_args!("IPv4-mapped IPv6 address {text:?} is not allowed"))),
        Err(_) => Err(failed(format_args!("IP Address {text:?} parse error during conversion from string"))),
    }
}

fn range(text: &str) -> Result<IpNet, Error> {
    let parsed = text.split_once('/').and_then(|(ip, written)| {
        let bits = written.parse::<u8>().ok().filter(|bits| bits.to_string() == written)?;
        IpNet::new(address(ip).ok()?, bits).ok()
    });
    parsed.ok_or_else(|| failed(format_args!("network address parse error during conversion from string: {text:?}")))
}
