//! The position of a paged list, in the form that kube-apiserver hands to clients.
//!
//! A token is unpadded base64url of `{"v":"meta.k8s.io/v1","rv":12,"start":"/web\u0000"}`. It holds all that the next
//! page needs, so it outlives the process that made it.

use std::fmt;
use std::str::FromStr;

use base64::engine::{GeneralPurpose, general_purpose::NO_PAD};
use base64::{DecodeError, Engine, alphabet};
use serde::Deserialize;

use crate::Revision;
use crate::key_range::KeyRange;

const VERSION: &str = "meta.k8s.io/v1";
const BASE64: GeneralPurpose = GeneralPurpose::new(&alphabet::URL_SAFE, NO_PAD.with_decode_allow_trailing_bits(true));

/// Where the next page of a list starts, and at which revision.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ContinueToken {
    /// `None` is the present.
    revision: Option<Revision>,
    /// Relative to the list's prefix, so that no token can name a key outside the list.
    start: String,
}

/// Why a text is not a continue token. The messages are the ones that kube-apiserver's clients see.
#[derive(Clone, Debug, thiserror::Error)]
#[error("continue key is not valid: {0}")]
pub struct InvalidContinueToken(String);

#[derive(Default, Deserialize)]
struct Fields {
    v: Option<String>,
    rv: Option<i64>,
    start: Option<String>,
}

/// What a token's start is relative to. For a single key, that is the key's namespace.
fn base(range: &KeyRange) -> &str {
    let prefix = range.prefix();
    if range.is_single() { prefix.trim_end_matches(|c| c != '/') } else { prefix }
}

/// Below a whole collection or a namespace, a start reads like a path. Its leading slash is optional.
fn root(base: &str) -> &'static str {
    if base.is_empty() || base.ends_with('/') { "/" } else { "" }
}

impl ContinueToken {
    /// The token for what is left of `range`.
    pub(crate) fn new(revision: Revision, range: &KeyRange) -> Self {
        let base = base(range);
        let start = range.start().strip_prefix(base).unwrap_or_default();
        Self { revision: Some(revision), start: format!("{}{start}", root(base)) }
    }

    pub(crate) fn revision(&self) -> Option<Revision> {
        self.revision
    }

    pub(crate) fn at_present(&self) -> Self {
        Self { revision: None, start: self.start.clone() }
    }

    /// Drops the keys that earlier pages covered.
    pub(crate) fn narrow(&self, range: &mut KeyRange) {
        let base = base(range);
        let start = self.start.strip_prefix(root(base)).unwrap_or(&self.start);
        range.skip_to(format!("{base}{start}"));
    }
}

impl fmt::Display for ContinueToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let revision = self.revision.map_or(-1, |revision| i128::from(revision.get()));
        let start = serde_json::Value::from(self.start.as_str());
        f.write_str(&BASE64.encode(format!(r#"{{"v":"{VERSION}","rv":{revision},"start":{start}}}"#)))
    }
}

impl FromStr for ContinueToken {
    type Err = InvalidContinueToken;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let refuse = |reason: String| Err(InvalidContinueToken(reason));
        let Fields { v, rv, start } = decode(text).map_err(InvalidContinueToken)?;
        let (version, revision, start) = (v.unwrap_or_default(), rv.unwrap_or_default(), start.unwrap_or_default());
        if version != VERSION {
            return refuse(format!("server does not recognize this encoded version {version}"));
        }
        if revision == 0 {
            return refuse(format!("incorrect encoded start resourceVersion (version {VERSION})"));
        }
        if start.is_empty() {
            return refuse(format!("encoded start key empty (version {VERSION})"));
        }
        let path = start.strip_prefix('/').unwrap_or(&start);
        if !path.is_empty() && path.split('/').any(|segment| matches!(segment, "" | "." | "..")) {
            return refuse(start);
        }
        Ok(Self { revision: u64::try_from(revision).ok().map(Revision::new), start })
    }
}

fn decode(text: &str) -> Result<Fields, String> {
    let json = BASE64.decode(text).map_err(|error| {
        let foreign = text.bytes().position(|byte| !byte.is_ascii_alphanumeric() && !b"-_".contains(&byte));
        let offset = match error {
            DecodeError::InvalidByte(offset, _) => offset,
            _ => text.len().saturating_sub(1),
        };
        format!("illegal base64 data at input byte {}", foreign.unwrap_or(offset))
    })?;
    match json.trim_ascii_start().first() {
        // Serde would fill the fields from an array.
        Some(b'[') => Err("json: cannot unmarshal array into Go value of type storage.continueToken".to_owned()),
        Some(&byte) if !b"{\"-0123456789tfn".contains(&byte) => {
            Err(format!("invalid character '{}' looking for beginning of value", shown(byte)))
        }
        _ => serde_json::from_slice(&json).map(Option::unwrap_or_default).map_err(|error| {
            if error.is_eof() { "unexpected end of JSON input".to_owned() } else { error.to_string() }
        }),
    }
}

fn shown(byte: u8) -> String {
    match byte {
        0..=0x7f => byte.escape_ascii().to_string(),
        0x80..=0xa0 | 0xad => format!("\\u{byte:04x}"),
        _ => char::from(byte).to_string(),
    }
}
