//! This folder's parsers, for the fuzz targets.

use std::path::Path;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::jose::{PublicKey, Token};
use super::structured::Structured;
use super::token_file::TokenFile;
use super::{AuthenticationConfig, AuthenticationSettings};
use crate::base::StartError;

pub(crate) fn configuration(path: &Path) -> Result<(), StartError> {
    let settings = AuthenticationSettings {
        authentication: &AuthenticationConfig { config_file: Some(path.to_owned()), ..Default::default() },
        front_proxy: &Default::default(),
        anonymous_auth: true,
        shares_authority: false,
        token_auth_file: None,
        external_hostname: None,
    };
    Structured::load(&settings).map(drop)
}

pub(crate) fn token_file(path: &Path) -> Result<(), StartError> {
    TokenFile::load(path).map(|tokens| assert!(tokens.user(b"").is_none(), "the empty token names a user"))
}

/// A header, claims and a signature, each on a line and not yet in base64. The header serves as the issuer's key too.
pub(crate) fn token(lines: &[u8]) -> Option<()> {
    let lines: Vec<&[u8]> = lines.splitn(3, |byte| *byte == b'\n').collect();
    let whole = lines.iter().map(|line| BASE64_URL_SAFE_NO_PAD.encode(line)).collect::<Vec<_>>().join(".");
    let token = Token::parse(whole.as_bytes())?;
    let keys = [PublicKey::from_jwk(&coracle_schema::json::read(lines[0]).ok()?)?];
    assert!(!token.candidates(&keys).any(|key| key.verifies(&token)), "a token that nobody signed is believed");
    Some(())
}
