//! Which proxy, if any, a request goes through.
//!
//! hyper-util's matcher reads `NO_PROXY` as curl does, which differs from Go on ports, stars and leading dots.

use std::net::IpAddr;

use hyper::Uri;
use ipnet::IpNet;

use super::url::{self, Login};
use super::{OutboundError, bad_config};

#[derive(Clone)]
pub(super) struct Proxy {
    pub(super) uri: Uri,
    pub(super) login: Option<Login>,
}

impl Proxy {
    pub(super) fn parse(text: &str, source: &str) -> Result<Self, OutboundError> {
        let is_known = |uri: &Uri| matches!(uri.scheme_str(), Some("http" | "https" | "socks5" | "socks5h"));
        let unusable = || bad_config(format_args!("{source} is not an http, https or socks5 URL"));
        let (uri, login) = url::split(text).filter(|(uri, _)| is_known(uri)).ok_or_else(unusable)?;
        Ok(Proxy { uri, login })
    }

    pub(super) fn is_socks(&self) -> bool {
        !matches!(self.uri.scheme_str(), Some("http" | "https"))
    }

    /// Whether it is sent the request itself, and not asked for a tunnel.
    pub(super) fn forwards(&self, target: &Uri) -> bool {
        !self.is_socks() && !url::is_secure(target)
    }
}

/// The default is to use none.
#[derive(Clone, Default)]
pub(crate) struct Proxies {
    /// A bad value fails the requests that would use it.
    http: Option<Result<Proxy, OutboundError>>,
    https: Option<Result<Proxy, OutboundError>>,
    /// `NO_PROXY` in lower case. `None` for a proxy that takes everything, loopback too.
    exempt: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    [name, &name.to_lowercase()].into_iter().flat_map(std::env::var).find(|value| !value.is_empty())
}

impl Proxies {
    pub(crate) fn of_environment() -> Self {
        let [http, https] = ["HTTP_PROXY", "HTTPS_PROXY"].map(|name| Some(Proxy::parse(&variable(name)?, name)));
        Proxies { http, https, exempt: Some(variable("NO_PROXY").unwrap_or_default().to_lowercase()) }
    }

    pub(super) fn always(proxy: Proxy) -> Self {
        Proxies { http: Some(Ok(proxy.clone())), https: Some(Ok(proxy)), exempt: None }
    }

    pub(super) fn choose(&self, target: &Uri) -> Result<Option<&Proxy>, OutboundError> {
        let is_exempt =
            |list: &String| url::is_loopback(target) || list.split(',').any(|it| exempts(it.trim(), target));
        let proxy = if url::is_secure(target) { &self.https } else { &self.http };
        let proxy = proxy.as_ref().filter(|_| !self.exempt.as_ref().is_some_and(is_exempt));
        proxy.map(Result::as_ref).transpose().map_err(Clone::clone)
    }
}

/// An entry is `*`, a range, or an address or a domain with an optional port.
fn exempts(entry: &str, target: &Uri) -> bool {
    let host = url::host(target).to_ascii_lowercase();
    let address = host.parse::<IpAddr>().ok().map(|ip| ip.to_canonical());
    if let Ok(range) = entry.parse::<IpNet>() {
        return address.is_some_and(|address| range.contains(&address));
    }
    let name = match entry.rsplit_once(':').filter(|_| entry.parse::<IpAddr>().is_err() && !entry.ends_with(']')) {
        Some((name, port)) if port.parse() == Ok(url::port(target)) => name,
        Some(_) => return false,
        None => entry,
    };
    match (address, name.strip_prefix("*.").or_else(|| name.strip_prefix('.'))) {
        _ if entry == "*" => true,
        (Some(address), _) => {
            name.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.to_canonical() == address)
        }
        (None, Some(parent)) => host.ends_with(&format!(".{parent}")),
        (None, None) => !name.is_empty() && (host == name || host.ends_with(&format!(".{name}"))),
    }
}
