//! The names to which an authority has confined those below it.

use std::mem::discriminant;

use hyper::Uri;
use x509_cert::ext::pkix::NameConstraints;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::name::GeneralName::{DnsName, IpAddress, Rfc822Name, UniformResourceIdentifier};

use super::{Refusal, host_name};

/// `None` for the forms of name that are not looked at.
fn text(name: &GeneralName) -> Option<String> {
    match name {
        DnsName(text) | Rfc822Name(text) | UniformResourceIdentifier(text) => Some(text.to_string()),
        IpAddress(bytes) => Some(host_name::address(bytes.as_bytes()).map(|ip| ip.to_string()).unwrap_or_default()),
        _ => None,
    }
}

pub(super) fn are_understood(limits: &NameConstraints) -> bool {
    let mut all = limits.permitted_subtrees.iter().chain(&limits.excluded_subtrees).flatten();
    all.all(|subtree| text(&subtree.base).is_some())
}

/// A domain with a leading dot stands only for the names below it.
fn in_domain(host: &str, domain: &str) -> bool {
    let (host, domain) = (host.to_ascii_lowercase(), domain.to_ascii_lowercase());
    let is_whole = |front: &str| front.is_empty() || front.ends_with('.') || domain.starts_with('.');
    domain.is_empty() || host.strip_suffix(&domain).is_some_and(is_whole)
}

/// A wildcard is excluded if it stands for any name that is. `None` if the name is too malformed to tell.
fn is_within(name: &GeneralName, base: &GeneralName, excluding: bool) -> Option<bool> {
    Some(match (name, base) {
        (DnsName(name), DnsName(domain)) => {
            let parents = name.as_str().strip_prefix("*.").zip(domain.as_str().split_once('.'));
            in_domain(name.as_str(), domain.as_str())
                || excluding && parents.is_some_and(|(own, (_, other))| own.eq_ignore_ascii_case(other))
        }
        (Rfc822Name(mailbox), Rfc822Name(base)) => {
            let (local, host) = mailbox.as_str().rsplit_once('@')?;
            match base.as_str().rsplit_once('@') {
                Some((only, domain)) => local == only && host.eq_ignore_ascii_case(domain),
                None => in_domain(host, base.as_str()),
            }
        }
        (UniformResourceIdentifier(uri), UniformResourceIdentifier(domain)) => {
            in_domain(uri.as_str().parse::<Uri>().ok()?.host()?, domain.as_str())
        }
        (IpAddress(address), IpAddress(range)) => {
            let (address, range) = (address.as_bytes(), range.as_bytes());
            let (network, mask) = range.split_at(range.len() / 2);
            address.len() == network.len()
                && address.iter().zip(network).zip(mask).all(|((own, other), mask)| (own ^ other) & mask == 0)
        }
        _ => false,
    })
}

pub(super) fn check(limits: &NameConstraints, name: &GeneralName) -> Result<(), Refusal> {
    let Some(shown) = text(name) else { return Ok(()) };
    let [permitted, excluded] = [&limits.permitted_subtrees, &limits.excluded_subtrees].map(|subtrees| {
        let bases = subtrees.iter().flatten().map(|subtree| &subtree.base);
        bases.filter(|base| discriminant(*base) == discriminant(name)).collect::<Vec<_>>()
    });
    let is_permitted = permitted.is_empty() || permitted.iter().any(|base| is_within(name, base, false) == Some(true));
    let is_excluded = excluded.iter().any(|base| is_within(name, base, true) != Some(false));
    if is_permitted && !is_excluded { Ok(()) } else { Err(Refusal::NameNotPermitted(shown)) }
}
