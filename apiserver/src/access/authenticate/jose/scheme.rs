//! The public-key signature algorithms of RFC 7518, on OpenSSL.

use openssl::bn::{BigNum, BigNumContext};
use openssl::ec::{EcGroup, EcKey, EcPoint};
use openssl::ecdsa::EcdsaSig;
use openssl::error::ErrorStack;
use openssl::hash::{MessageDigest, hash};
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::rsa::{Padding, Rsa};
use openssl::sign::{RsaPssSaltlen, Signer, Verifier};

pub(crate) struct Scheme {
    pub(crate) name: &'static str,
    digest: fn() -> MessageDigest,
    /// `None` for RSA.
    pub(super) curve: Option<Curve>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Curve {
    pub(super) name: &'static str,
    pub(super) nid: Nid,
    /// The bytes in a coordinate, and in each half of a signature.
    pub(super) width: usize,
}

const fn rsa(name: &'static str, digest: fn() -> MessageDigest) -> Scheme {
    Scheme { name, digest, curve: None }
}

const fn ecdsa(name: &'static str, digest: fn() -> MessageDigest, curve: Curve) -> Scheme {
    Scheme { name, digest, curve: Some(curve) }
}

/// The first that fits a key is the one that the key signs with.
pub(crate) static SCHEMES: [Scheme; 9] = [
    rsa("RS256", MessageDigest::sha256),
    rsa("RS384", MessageDigest::sha384),
    rsa("RS512", MessageDigest::sha512),
    rsa("PS256", MessageDigest::sha256),
    rsa("PS384", MessageDigest::sha384),
    rsa("PS512", MessageDigest::sha512),
    ecdsa("ES256", MessageDigest::sha256, Curve { name: "P-256", nid: Nid::X9_62_PRIME256V1, width: 32 }),
    ecdsa("ES384", MessageDigest::sha384, Curve { name: "P-384", nid: Nid::SECP384R1, width: 48 }),
    ecdsa("ES512", MessageDigest::sha512, Curve { name: "P-521", nid: Nid::SECP521R1, width: 66 }),
];

/// The numbers of a public key, big-endian.
pub(super) enum Material {
    Rsa {
        n: Vec<u8>,
        e: Vec<u8>,
    },
    /// Uncompressed: the byte 4, then both coordinates.
    Point(Vec<u8>),
}

impl Scheme {
    pub(crate) fn named(name: &str) -> Option<&'static Scheme> {
        SCHEMES.iter().find(|scheme| scheme.name == name)
    }

    fn is_probabilistic(&self) -> bool {
        self.name.starts_with("PS")
    }

    pub(super) fn sign(&self, key: &PKey<Private>, message: &[u8]) -> Result<Vec<u8>, ErrorStack> {
        if let Some(Curve { width, .. }) = self.curve {
            // A token has both numbers side by side, where OpenSSL writes DER.
            let signature = EcdsaSig::sign(&hash((self.digest)(), message)?, &*key.ec_key()?)?;
            return Ok(
                [signature.r().to_vec_padded(width as i32)?, signature.s().to_vec_padded(width as i32)?].concat()
            );
        }
        let mut signer = Signer::new((self.digest)(), key)?;
        if self.is_probabilistic() {
            signer.set_rsa_padding(Padding::PKCS1_PSS)?;
            signer.set_rsa_pss_saltlen(RsaPssSaltlen::DIGEST_LENGTH)?;
        }
        signer.sign_oneshot_to_vec(message)
    }

    pub(super) fn verify(&self, key: &Material, message: &[u8], signature: &[u8]) -> bool {
        let outcome = self.try_verify(key, message, signature);
        // The next TLS read on this thread would take what a bad signature leaves in the queue for its own failure.
        drop(ErrorStack::get());
        outcome.unwrap_or(false)
    }

    fn try_verify(&self, key: &Material, message: &[u8], signature: &[u8]) -> Result<bool, ErrorStack> {
        match (key, self.curve) {
            (Material::Rsa { n, e }, None) => {
                let key = PKey::from_rsa(Rsa::from_public_components(BigNum::from_slice(n)?, BigNum::from_slice(e)?)?)?;
                let mut verifier = Verifier::new((self.digest)(), &key)?;
                if self.is_probabilistic() {
                    verifier.set_rsa_padding(Padding::PKCS1_PSS)?;
                }
                verifier.verify_oneshot(signature, message)
            }
            (Material::Point(point), Some(curve)) if signature.len() == 2 * curve.width => {
                let group = EcGroup::from_curve_name(curve.nid)?;
                let point = EcPoint::from_bytes(&group, point, &mut *BigNumContext::new()?)?;
                let (r, s) = signature.split_at(curve.width);
                let signature = EcdsaSig::from_private_components(BigNum::from_slice(r)?, BigNum::from_slice(s)?)?;
                signature.verify(&hash((self.digest)(), message)?, &*EcKey::from_public_key(&group, &point)?)
            }
            _ => Ok(false),
        }
    }
}
