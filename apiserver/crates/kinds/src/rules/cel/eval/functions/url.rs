//! URLs: absolute ones, and absolute paths.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::super::collections::{Entries, Key, Map};
use super::super::meter::Meter;
use super::super::value::{Outcome, Value};
use super::super::{Error, failed};
use super::strings::list_of;
use crate::rules::url::split_request;

#[derive(PartialEq)]
pub(in super::super) struct Url {
    scheme: String,
    user: Option<String>,
    host: String,
    path: String,
    query: String,
    fragment: String,
}

pub(super) fn parse(text: &str) -> Result<Url, String> {
    let parts = split_request(text).map_err(|problem| format!("parse {text:?}: {problem}"))?;
    let rest = text.split(['?', '#']).next().unwrap_or_default()[parts.scheme.len()..].trim_start_matches(':');
    let path = match rest.strip_prefix("//") {
        Some(rest) => rest.find('/').map_or("", |start| &rest[start..]),
        None if rest.starts_with('/') || parts.scheme.is_empty() => rest,
        None => "",
    };
    Ok(Url {
        scheme: parts.scheme.to_ascii_lowercase(),
        user: parts.user.map(str::to_owned),
        host: String::from_utf8_lossy(&unescape(parts.host).unwrap_or_default()).into_owned(),
        path: escape_path(path),
        query: parts.query.to_owned(),
        fragment: parts.fragment.to_owned(),
    })
}

fn unescape(text: &str) -> Option<Vec<u8>> {
    let mut pieces = text.split('%');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (code, plain) = piece.split_at_checked(2).filter(|_| !piece.starts_with('+'))?;
        bytes.push(u8::from_str_radix(code, 16).ok()?);
        bytes.extend(plain.bytes());
    }
    Some(bytes)
}

/// A path that needs no more escapes keeps the ones that it has.
fn escape_path(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~$&+,/:;=@".contains(&byte);
    if path.bytes().all(|byte| is_plain(byte) || b"!'()*[]%".contains(&byte)) {
        return path.to_owned();
    }
    let escape = |byte: u8| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") };
    unescape(path).unwrap_or_default().into_iter().map(escape).collect()
}

impl Url {
    fn name_and_port(&self) -> (&str, &str) {
        let with_port = self.host.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
        let (name, port) = with_port.unwrap_or((&self.host, ""));
        (name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name), port)
    }

    fn parameters<'a>(&self, meter: &mut Meter) -> Outcome<'a> {
        let decode = |text: &str| Some(String::from_utf8_lossy(&unescape(&text.replace('+', " "))?).into_owned());
        let mut found = BTreeMap::<String, Vec<String>>::new();
        for pair in self.query.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';')) {
            meter.values(8)?;
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            if let Some((name, value)) = decode(name).zip(decode(value)) {
                found.entry(name).or_default().push(value);
            }
        }
        let mut entries = Entries::new();
        for (name, values) in found {
            let name = Value::text(name);
            entries.insert(Key::of(&name)?, (name, list_of(values.iter(), meter)?));
        }
        Ok(Map::of(entries))
    }
}

pub(super) fn call<'a>(name: &str, operands: &[Value<'a>], meter: &mut Meter) -> Outcome<'a> {
    match (name, operands) {
        ("isURL", [Value::Str(text)]) => meter.bytes(text.len()).map(|()| Value::Bool(parse(text).is_ok())),
        ("url", [Value::Str(text)]) => match parse(text) {
            Ok(url) => Ok(Value::Url(Arc::new(url))),
            Err(problem) => Err(failed(format_args!("URL parse error during conversion from string: {problem}"))),
        },
        (_, [Value::Url(url)]) => {
            meter.bytes(url.scheme.len() + url.host.len() + url.path.len() + url.query.len())?;
            Ok(Value::text(match name {
                "getScheme" => url.scheme.as_str(),
                "getHost" => &url.host,
                "getHostname" => url.name_and_port().0,
                "getPort" => url.name_and_port().1,
                "getEscapedPath" => &url.path,
                "getQuery" => return url.parameters(meter),
                _ => return Err(Error::NoOverload),
            }))
        }
        _ => Err(Error::NoOverload),
    }
}
