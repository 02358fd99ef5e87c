//! Lets `jsonwebtoken` sign and verify with OpenSSL, so that the binary needs no second library of cryptography.

use jsonwebtoken::crypto::{CryptoProvider, JwtSigner, JwtVerifier, KeyUtils};
use jsonwebtoken::errors::{ErrorKind, Result};
use jsonwebtoken::signature::{self, Signer, Verifier};
use jsonwebtoken::{Algorithm, DecodingKey, DecodingKeyKind, EncodingKey};
use openssl::pkey::{PKey, Private};

use super::scheme::{Material, SCHEMES, Scheme};

static PROVIDER: CryptoProvider =
    CryptoProvider { signer_factory: signer, verifier_factory: verifier, key_utils: KeyUtils::new_unimplemented() };

/// The crate's name for a scheme. It has none for ES512.
///
/// The crate has one provider for the whole process. One that the embedding program has chosen stays.
pub(super) fn algorithm(scheme: &Scheme) -> Option<Algorithm> {
    if CryptoProvider::try_get_default().is_none() {
        let _ = PROVIDER.install_default();
    }
    scheme.name.parse().ok()
}

struct Keyed<K> {
    algorithm: Algorithm,
    scheme: &'static Scheme,
    key: K,
}

fn keyed<K>(algorithm: Algorithm, key: K) -> Result<Box<Keyed<K>>> {
    let scheme = SCHEMES.iter().find(|scheme| scheme.name.parse::<Algorithm>().ok() == Some(algorithm));
    Ok(Box::new(Keyed { algorithm, scheme: scheme.ok_or(ErrorKind::InvalidAlgorithm)?, key }))
}

/// The server signs without the crate, but a program that embeds it gets this provider too.
fn signer(algorithm: &Algorithm, key: &EncodingKey) -> Result<Box<dyn JwtSigner>> {
    let key = PKey::private_key_from_der(key.as_bytes()).map_err(|_| ErrorKind::InvalidKeyFormat)?;
    Ok(keyed(*algorithm, key)?)
}

fn verifier(algorithm: &Algorithm, key: &DecodingKey) -> Result<Box<dyn JwtVerifier>> {
    let key = match key.kind() {
        DecodingKeyKind::RsaModulusExponent { n, e } => Material::Rsa { n: n.clone(), e: e.clone() },
        DecodingKeyKind::SecretOrDer(point) => Material::Point(point.clone()),
    };
    Ok(keyed(*algorithm, key)?)
}

impl Signer<Vec<u8>> for Keyed<PKey<Private>> {
    fn try_sign(&self, message: &[u8]) -> signature::Result<Vec<u8>> {
        self.scheme.sign(&self.key, message).map_err(signature::Error::from_source)
    }
}

impl JwtSigner for Keyed<PKey<Private>> {
    fn algorithm(&self) -> Algorithm {
        self.algorithm
    }
}

impl Verifier<Vec<u8>> for Keyed<Material> {
    fn verify(&self, message: &[u8], signature: &Vec<u8>) -> signature::Result<()> {
        self.scheme.verify(&self.key, message, signature).then_some(()).ok_or_else(signature::Error::new)
    }
}

impl JwtVerifier for Keyed<Material> {
    fn algorithm(&self) -> Algorithm {
        self.algorithm
    }
}
