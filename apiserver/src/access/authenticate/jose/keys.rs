//! The keys of tokens, and their form in a JSON Web Key Set.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use coracle_schema::{Value, json};
use jsonwebtoken::DecodingKey;
use openssl::bn::BigNumContext;
use openssl::ec::PointConversionForm;
use openssl::pkey::{HasPublic, Id, PKey, Private};
use openssl::sha::sha256;

use super::scheme::{Material, SCHEMES, Scheme};
use super::{Token, provider};

const UNSUPPORTED: &str = "the key is neither RSA nor ECDSA on P-256, P-384 or P-521";

pub(crate) struct PublicKey {
    pub(crate) id: String,
    /// What the key signs with. An RSA key verifies the other RSA schemes too.
    pub(crate) scheme: &'static Scheme,
    material: Material,
}

fn encode(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

impl PublicKey {
    pub(crate) fn of<T: HasPublic>(key: &PKey<T>) -> Result<Self, &'static str> {
        let read = || {
            let (curve, material) = if key.id() == Id::RSA {
                let key = key.rsa().ok()?;
                (None, Material::Rsa { n: key.n().to_vec(), e: key.e().to_vec() })
            } else {
                let (key, mut context) = (key.ec_key().ok()?, BigNumContext::new().ok()?);
                let point = key.public_key().to_bytes(key.group(), PointConversionForm::UNCOMPRESSED, &mut context);
                (Some(key.group().curve_name()?), Material::Point(point.ok()?))
            };
            let scheme = SCHEMES.iter().find(|scheme| scheme.curve.map(|curve| curve.nid) == curve)?;
            // The controller manager derives the same id for the tokens that it signs.
            Some(PublicKey { id: encode(sha256(&key.public_key_to_der().ok()?)), scheme, material })
        };
        read().ok_or(UNSUPPORTED)
    }

    /// `None` for a key of another kind or use.
    pub(crate) fn from_jwk(jwk: &Value) -> Option<Self> {
        let number = |name: &str| BASE64_URL_SAFE_NO_PAD.decode(jwk[name].as_str()?.trim_end_matches('=')).ok();
        let (curve, material) = match jwk["kty"].as_str().filter(|_| jwk["use"] != "enc")? {
            "RSA" => (None, Material::Rsa { n: number("n")?, e: number("e")? }),
            "EC" => (Some(jwk["crv"].as_str()?), Material::Point([vec![4], number("x")?, number("y")?].concat())),
            _ => return None,
        };
        let scheme = SCHEMES.iter().find(|scheme| scheme.curve.map(|curve| curve.name) == curve)?;
        Some(PublicKey { id: jwk["kid"].as_str().unwrap_or_default().to_owned(), scheme, material })
    }

    pub(crate) fn to_jwk(&self) -> Value {
        let mut jwk = match &self.material {
            Material::Rsa { n, e } => json!({"kty": "RSA", "n": encode(n), "e": encode(e)}),
            Material::Point(point) => {
                let (x, y) = point[1..].split_at(point.len() / 2);
                json!({"kty": "EC", "crv": self.scheme.curve.map(|curve| curve.name), "x": encode(x), "y": encode(y)})
            }
        };
        jwk["use"] = "sig".into();
        jwk["kid"] = self.id.as_str().into();
        jwk["alg"] = self.scheme.name.into();
        jwk
    }

    /// The key decides which algorithms count, never the token.
    pub(crate) fn verifies(&self, token: &Token<'_>) -> bool {
        let Some(scheme) = token.scheme().filter(|scheme| scheme.curve == self.scheme.curve) else { return false };
        let message = token.signed.as_bytes();
        let Some(algorithm) = provider::algorithm(scheme) else {
            let signature = BASE64_URL_SAFE_NO_PAD.decode(token.signature);
            return signature.is_ok_and(|signature| scheme.verify(&self.material, message, &signature));
        };
        let key = match &self.material {
            Material::Rsa { n, e } => DecodingKey::from_rsa_raw_components(n, e),
            Material::Point(point) => DecodingKey::from_ec_der(point),
        };
        jsonwebtoken::crypto::verify(token.signature, message, &key, algorithm).unwrap_or(false)
    }
}

pub(crate) struct SigningKey {
    scheme: &'static Scheme,
    /// Encoded, as every token begins.
    header: String,
    key: PKey<Private>,
}

impl SigningKey {
    pub(crate) fn new(key: PKey<Private>) -> Result<(Self, PublicKey), &'static str> {
        let public = PublicKey::of(&key)?;
        let header = encode(json!({"alg": public.scheme.name, "kid": public.id}).to_string());
        Ok((SigningKey { scheme: public.scheme, header, key }, public))
    }

    pub(crate) fn sign(&self, claims: &[u8]) -> Result<String, String> {
        let message = format!("{}.{}", self.header, encode(claims));
        // `jsonwebtoken` would have the key parsed anew for each token, which costs ten signatures.
        let signature = encode(self.scheme.sign(&self.key, message.as_bytes()).map_err(|error| error.to_string())?);
        Ok(format!("{message}.{signature}"))
    }
}
