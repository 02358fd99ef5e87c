//! Splits a URL into its parts as written. Parsers that follow the WHATWG repair text that Kubernetes refuses, and
//! refuse text that it takes.

use std::net::Ipv6Addr;

#[derive(Default)]
pub(crate) struct Url<'a> {
    pub scheme: &'a str,
    pub user: Option<&'a str>,
    /// With the port.
    pub host: &'a str,
    pub query: &'a str,
    pub fragment: &'a str,
}

/// Takes relative references too: their scheme and host are empty.
pub(crate) fn split(text: &str) -> Result<Url<'_>, String> {
    let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
    if text.contains(|c: char| c.is_ascii_control()) {
        return Err("net/url: invalid control character in URL".into());
    }
    let (text, query) = text.split_once('?').unwrap_or((text, ""));
    let (scheme, rest) = match text.split_once(':') {
        Some(("", _)) => return Err("missing protocol scheme".into()),
        Some((scheme, rest)) if is_scheme(scheme) => (scheme, rest),
        Some((start, _)) if !start.contains('/') => return Err("first path segment in URL cannot contain colon".into()),
        _ => ("", text),
    };
    let mut url = Url { scheme, query, fragment, ..Url::default() };
    if let Some(rest) = rest.strip_prefix("//") {
        let authority = rest.split('/').next().unwrap_or_default();
        (url.user, url.host) = authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
        check_host(url.host)?;
        if url.user.is_some_and(|user| !user.chars().all(|c| is_plain(c) || "%@".contains(c))) {
            return Err("net/url: invalid userinfo".into());
        }
    }
    // What follows `mailto:` and the like is opaque.
    if scheme.is_empty() || rest.starts_with('/') {
        check_escapes(rest, |_| true)?;
    }
    check_escapes(fragment, |_| true)?;
    Ok(url)
}

/// Takes only what a request could name: an absolute URL, or an absolute path.
pub(crate) fn split_request(text: &str) -> Result<Url<'_>, String> {
    // In a request a `#` starts nothing, so it may not follow the host.
    split(&text.replace('#', "%23"))?;
    match split(text)? {
        url if !url.scheme.is_empty() || text.starts_with('/') || text == "*" => Ok(url),
        _ => Err(if text.is_empty() { "empty url" } else { "invalid URI for request" }.into()),
    }
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
}

fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-._~!$&'()*+,;=:".contains(c)
}

fn check_host(host: &str) -> Result<(), String> {
    let (name, port) = match host.strip_prefix('[') {
        Some(rest) => rest.rsplit_once(']').ok_or("missing ']' in host")?,
        None => host.split_at(host.rfind(':').unwrap_or(host.len())),
    };
    if !port.is_empty() && !port.strip_prefix(':').is_some_and(|digits| digits.chars().all(|c| c.is_ascii_digit())) {
        return Err(format!("invalid port {port:?} after host"));
    }
    if host.starts_with('[') {
        let address = name.split_once("%25").map_or(name, |(address, _zone)| address);
        let parsed = address.parse::<Ipv6Addr>();
        return parsed.map(drop).map_err(|_| format!("invalid host: ParseAddr({address:?}): unable to parse IP"));
    }
    check_escapes(name, |byte| !byte.is_ascii() || byte == b'%')?;
    match name.chars().find(|&c| c.is_ascii() && !is_plain(c) && !"%[]<>\"".contains(c)) {
        Some(c) => Err(format!("invalid character {:?} in host name", c.to_string())),
        None => Ok(()),
    }
}

fn check_escapes(text: &str, may_encode: fn(u8) -> bool) -> Result<(), String> {
    for after in text.split('%').skip(1) {
        let digits: String = after.chars().take(2).collect();
        let well_formed = digits.len() == 2 && digits.chars().all(|c| c.is_ascii_hexdigit());
        if !well_formed || !u8::from_str_radix(&digits, 16).is_ok_and(may_encode) {
            return Err(format!("invalid URL escape {:?}", format!("%{digits}")));
        }
    }
    Ok(())
}
