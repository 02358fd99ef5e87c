//! JSON Web Tokens: their parts, their keys and their signatures. What the claims mean is the caller's business.

mod keys;
mod provider;
mod scheme;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use coracle_schema::Value;

pub(super) use self::keys::{PublicKey, SigningKey};
pub(super) use self::scheme::{SCHEMES, Scheme};

/// How far the clocks of an issuer and of this server may differ, in seconds.
pub(super) const LEEWAY: i64 = 60;

/// A token in compact form. Nothing in it can be believed before a [`PublicKey`] has verified it.
pub(super) struct Token<'a> {
    pub(super) whole: &'a [u8],
    signed: &'a str,
    signature: &'a str,
    header: Value,
    pub(super) claims: Value,
}

impl<'a> Token<'a> {
    pub(super) fn parse(whole: &'a [u8]) -> Option<Self> {
        let (signed, signature) = str::from_utf8(whole).ok()?.rsplit_once('.')?;
        let (header, claims) = signed.split_once('.')?;
        let read = |part: &str| serde_json::from_slice::<Value>(&BASE64_URL_SAFE_NO_PAD.decode(part).ok()?).ok();
        // `crit` lists extensions that a reader must understand, and none is known here.
        let header = read(header).filter(|header| header["crit"].is_null())?;
        Some(Token { whole, signed, signature, header, claims: read(claims)? })
    }

    pub(super) fn issuer(&self) -> &str {
        self.claims["iss"].as_str().unwrap_or_default()
    }

    /// `None` for `none`, for the shared-secret algorithms and for anything unknown.
    pub(super) fn scheme(&self) -> Option<&'static Scheme> {
        Scheme::named(self.header["alg"].as_str()?)
    }

    /// The keys that the token may be signed with: those of its key id, or all if it gives none.
    pub(super) fn candidates<'k>(&self, keys: &'k [PublicKey]) -> impl Iterator<Item = &'k PublicKey> {
        let id = self.header["kid"].as_str().unwrap_or_default();
        keys.iter().filter(move |key| id.is_empty() || key.id == id)
    }
}

/// A claim that is a string or a list of them. An absent one is an empty list.
pub(super) fn strings(claim: &Value) -> Option<Vec<String>> {
    match claim {
        Value::Null => Some(Vec::new()),
        Value::String(one) => Some(vec![one.into()]),
        Value::Array(all) => all.iter().map(|item| item.as_str().map(str::to_owned)).collect(),
        _ => None,
    }
}
