//! Whether a server's certificate is for the host that was called.

use std::net::IpAddr;

use x509_cert::ext::pkix::name::GeneralName;

use super::Refusal;

const MAX_NAMES_SHOWN: usize = 10;

pub(super) fn address(bytes: &[u8]) -> Option<IpAddr> {
    let short = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
    short.or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
}

/// A star stands for the whole first label, and for nothing else.
fn covers(pattern: &str, host: &str) -> bool {
    let host = host.strip_suffix('.').unwrap_or(host);
    match pattern.strip_prefix("*.").zip(host.split_once('.')) {
        Some((domain, (label, rest))) => !label.is_empty() && domain.eq_ignore_ascii_case(rest),
        None => !host.is_empty() && pattern.eq_ignore_ascii_case(host),
    }
}

pub(super) fn check(names: &[GeneralName], host: &str) -> Result<(), Refusal> {
    let called = host.parse::<IpAddr>().ok().map(|ip| ip.to_canonical());
    let mut listed = Vec::new();
    for name in names {
        let (text, fits) = match name {
            GeneralName::DnsName(name) => (name.to_string(), called.is_none() && covers(name.as_str(), host)),
            GeneralName::IpAddress(bytes) => {
                let ip = address(bytes.as_bytes()).ok_or(Refusal::Malformed)?.to_canonical();
                (ip.to_string(), called == Some(ip))
            }
            _ => continue,
        };
        if fits {
            return Ok(());
        }
        listed.push(text.escape_debug().to_string());
    }
    if listed.is_empty() {
        return Err(Refusal::NoNames);
    }
    listed.truncate(MAX_NAMES_SHOWN);
    Err(Refusal::OtherHost { names: listed.join(", "), host: host.escape_debug().to_string() })
}
