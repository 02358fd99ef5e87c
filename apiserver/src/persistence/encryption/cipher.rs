//! The three providers whose keys are in the file. Each ciphertext starts with its random nonce.
//!
//! | Provider | After the nonce |
//! | --- | --- |
//! | `aesgcm`, 12 bytes | the ciphertext, then a 16-byte tag that also covers where the value is stored |
//! | `aescbc`, 16 bytes | the ciphertext, padded as in PKCS #7 and not authenticated |
//! | `secretbox`, 24 bytes | a 16-byte tag, then the ciphertext |

use crypto_secretbox::XSalsa20Poly1305;
use crypto_secretbox::aead::{Aead, KeyInit};
use openssl::error::ErrorStack;
use openssl::symm::{self, Cipher};

use super::EncryptionError;

const TAG_BYTES: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Provider {
    AesGcm,
    AesCbc,
    Secretbox,
}

impl Provider {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::AesGcm => "aesgcm",
            Self::AesCbc => "aescbc",
            Self::Secretbox => "secretbox",
        }
    }

    pub(super) fn key_sizes(self) -> &'static [usize] {
        if self == Self::Secretbox { &[32] } else { &[16, 24, 32] }
    }

    fn nonce_bytes(self) -> usize {
        match self {
            Self::AesGcm => 12,
            Self::AesCbc => 16,
            Self::Secretbox => 24,
        }
    }
}

pub(super) struct Key {
    pub(super) provider: Provider,
    pub(super) name: String,
    /// Of one of the provider's sizes.
    pub(super) secret: Vec<u8>,
}

impl Key {
    fn aes(&self) -> Cipher {
        match (self.provider, self.secret.len()) {
            (Provider::AesGcm, 16) => Cipher::aes_128_gcm(),
            (Provider::AesGcm, 24) => Cipher::aes_192_gcm(),
            (Provider::AesGcm, _) => Cipher::aes_256_gcm(),
            (_, 16) => Cipher::aes_128_cbc(),
            (_, 24) => Cipher::aes_192_cbc(),
            _ => Cipher::aes_256_cbc(),
        }
    }

    fn secretbox(&self) -> Option<XSalsa20Poly1305> {
        XSalsa20Poly1305::new_from_slice(&self.secret).ok()
    }

    pub(super) fn encrypt(&self, place: &[u8], plain: &[u8]) -> Result<Vec<u8>, EncryptionError> {
        let mut nonce = vec![0; self.provider.nonce_bytes()];
        openssl::rand::rand_bytes(&mut nonce).map_err(|_| EncryptionError::Failed)?;
        let encrypted = match self.provider {
            Provider::AesGcm => {
                let mut tag = [0; TAG_BYTES];
                let encrypted = symm::encrypt_aead(self.aes(), &self.secret, Some(&nonce), place, plain, &mut tag);
                encrypted.ok().map(|encrypted| [&encrypted[..], &tag].concat())
            }
            Provider::AesCbc => symm::encrypt(self.aes(), &self.secret, Some(&nonce), plain).ok(),
            Provider::Secretbox => self.secretbox().and_then(|cipher| cipher.encrypt(nonce[..].into(), plain).ok()),
        };
        nonce.extend(encrypted.ok_or(EncryptionError::Failed)?);
        Ok(nonce)
    }

    pub(super) fn decrypt(&self, place: &[u8], encrypted: &[u8]) -> Option<Vec<u8>> {
        let (nonce, encrypted) = encrypted.split_at_checked(self.provider.nonce_bytes())?;
        let plain: Result<_, ErrorStack> = match self.provider {
            Provider::AesGcm => {
                let (encrypted, tag) = encrypted.split_last_chunk::<TAG_BYTES>()?;
                symm::decrypt_aead(self.aes(), &self.secret, Some(nonce), place, encrypted, tag)
            }
            Provider::AesCbc => symm::decrypt(self.aes(), &self.secret, Some(nonce), encrypted),
            Provider::Secretbox => return self.secretbox()?.decrypt(nonce.into(), encrypted).ok(),
        };
        plain.ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_whole_ciphertext_under_its_own_key_gives_the_value() {
        for provider in [Provider::AesGcm, Provider::AesCbc, Provider::Secretbox] {
            for &size in provider.key_sizes() {
                let key = |byte| Key { provider, name: String::new(), secret: vec![byte; size] };
                let encrypted = key(1).encrypt(b"here", b"value").unwrap();
                assert_ne!(key(1).encrypt(b"here", b"value").unwrap(), encrypted);
                assert_eq!(key(1).decrypt(b"here", &encrypted).unwrap(), b"value");
                assert_ne!(key(2).decrypt(b"here", &encrypted).unwrap_or_default(), b"value");
                assert!((0..encrypted.len()).all(|length| key(1).decrypt(b"here", &encrypted[..length]).is_none()));
                assert_eq!(key(1).decrypt(b"there", &encrypted).is_none(), provider == Provider::AesGcm);
            }
        }
    }
}
