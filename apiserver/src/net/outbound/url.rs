//! URLs as Go reads them. The host stays as it was written, with its port or without.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Uri;
use hyper::header::HeaderValue;
use hyper::http::uri::Authority;
use iri_string::types::{UriAbsoluteStr, UriReferenceStr};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

use super::{OutboundError, bad_config};

/// People write them in URLs, though they have no place there.
const ILLEGAL: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\').add(b'^').add(b'`').add(b'{').add(b'|').add(b'}');

fn escaped(text: &[u8]) -> String {
    percent_encode(text, ILLEGAL).to_string()
}

/// A user's name and password.
#[derive(Clone)]
pub(super) struct Login(pub(super) String, pub(super) String);

impl Login {
    pub(super) fn header(&self) -> Result<HeaderValue, OutboundError> {
        secret_header(format!("Basic {}", BASE64_STANDARD.encode(format!("{}:{}", self.0, self.1))).as_bytes())
    }
}

pub(super) fn secret_header(value: &[u8]) -> Result<HeaderValue, OutboundError> {
    let mut value = HeaderValue::from_bytes(value).map_err(|_| bad_config("the token has control characters"))?;
    value.set_sensitive(true);
    Ok(value)
}

/// A URL of any scheme, and the login that stood before its host. Text without a scheme gets `http`.
pub(super) fn split(text: &str) -> Option<(Uri, Option<Login>)> {
    let text = escaped(text.as_bytes());
    let uri: Uri = if text.contains("://") { text } else { format!("http://{text}") }.parse().ok()?;
    let Some((login, host)) = uri.authority()?.as_str().rsplit_once('@') else {
        return has_host(&uri).then_some((uri, None));
    };
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    Some((at(&uri, host).ok()?, Some(Login(decoded(user), decoded(password)))))
}

/// A port that is no number would otherwise read as the default one.
fn has_host(uri: &Uri) -> bool {
    let rest = uri.authority().and_then(|authority| authority.as_str().strip_prefix(authority.host()));
    !host(uri).is_empty() && (matches!(rest, Some("" | ":")) || uri.port().is_some())
}

/// Errors do not quote the text, which may hold a password.
pub(super) fn parse(text: &str) -> Result<(Uri, Option<Login>), OutboundError> {
    let parts = split(text).filter(|(uri, _)| matches!(uri.scheme_str(), Some("http" | "https")));
    parts.ok_or_else(|| bad_config("the server's address is not an http or https URL"))
}

/// The same URL at another `host:port`.
pub(super) fn at(uri: &Uri, authority: &str) -> Result<Uri, OutboundError> {
    let mut parts = uri.clone().into_parts();
    parts.scheme.get_or_insert(hyper::http::uri::Scheme::HTTPS);
    parts.authority = authority.parse::<Authority>().ok().filter(|_| !authority.contains('@'));
    Uri::from_parts(parts).ok().filter(has_host).ok_or_else(|| bad_config(format_args!("{authority:?} is not a host")))
}

/// Where a `Location` leads from `base`.
pub(super) fn follow(base: &Uri, location: &[u8]) -> Option<Uri> {
    let (base, location) = (base.to_string(), escaped(location));
    let target = UriReferenceStr::new(&location).ok()?.resolve_against(UriAbsoluteStr::new(&base).ok()?).to_string();
    Some(parse(&target).ok().filter(|_| target.contains("://"))?.0)
}

pub(super) fn is_secure(uri: &Uri) -> bool {
    uri.scheme_str() == Some("https")
}

/// Without the brackets of an IPv6 address.
pub(super) fn host(uri: &Uri) -> &str {
    uri.host().unwrap_or_default().trim_matches(['[', ']'])
}

pub(super) fn authority(uri: &Uri) -> &str {
    uri.authority().map_or("", Authority::as_str)
}

pub(super) fn default_port(uri: &Uri) -> u16 {
    match uri.scheme_str() {
        Some("https") => 443,
        Some("http") => 80,
        _ => 1080,
    }
}

pub(super) fn port(uri: &Uri) -> u16 {
    uri.port_u16().unwrap_or_else(|| default_port(uri))
}

/// `host:port`, also where the URL leaves the port out.
pub(super) fn socket(uri: &Uri) -> String {
    format!("{}:{}", uri.host().unwrap_or_default(), port(uri))
}

pub(super) fn is_loopback(uri: &Uri) -> bool {
    let host = host(uri);
    host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.to_canonical().is_loopback())
}
