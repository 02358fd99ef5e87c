//! A value under KMS v2, as kube-apiserver encodes it: its ciphertext, and beside it the secret that opens it, which
//! only the plugin can unwrap.
//!
//! ```text
//! data = info (32 bytes) | nonce | AES-256-GCM under HKDF-Expand(seed, info)
//! ```
//!
//! Kubernetes 1.27 and 1.28 wrapped an AES key in place of a seed, and their data has no info. That is only read.

use std::collections::BTreeMap;

use coracle_kinds::rules::names;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::sign::Signer;
use prost::Message;

use crate::persistence::encryption::EncryptionError;
use crate::persistence::encryption::cipher::{Key, Provider};

pub(super) const SEED_BYTES: usize = 32;
const INFO_BYTES: usize = 32;
const MAX_FIELD_BYTES: usize = 1 << 10;
const MAX_ANNOTATION_BYTES: usize = 32 << 10;
const AES_KEY: i32 = 0;
const SEED: i32 = 1;

/// The first field of the message `EncryptedObject`.
#[derive(Message)]
struct Data {
    #[prost(bytes = "vec", tag = "1")]
    data: Vec<u8>,
}

/// Its other fields, which all values under one secret share.
#[derive(Clone, PartialEq, Eq, Hash, Message)]
pub(crate) struct Wrapped {
    #[prost(string, tag = "2")]
    pub(crate) key_id: String,
    #[prost(bytes = "vec", tag = "3")]
    pub(super) ciphertext: Vec<u8>,
    #[prost(btree_map = "string, bytes", tag = "4")]
    pub(super) annotations: BTreeMap<String, Vec<u8>>,
    #[prost(int32, tag = "5")]
    kind: i32,
}

pub(super) fn check_key_id(key_id: &str) -> Result<(), String> {
    match key_id.len() {
        1..=MAX_FIELD_BYTES => Ok(()),
        length => Err(format!("its key ID has {length} bytes, and must have 1 to {MAX_FIELD_BYTES}")),
    }
}

fn aes(secret: Vec<u8>) -> Key {
    Key { provider: Provider::AesGcm, name: String::new(), secret }
}

/// One block of HKDF-Expand is all of the key.
fn derive(seed: &[u8], info: &[u8]) -> Option<Key> {
    let seed = PKey::hmac(seed).ok()?;
    let mut hmac = Signer::new(MessageDigest::sha256(), &seed).ok()?;
    hmac.sign_oneshot_to_vec(&[info, &[1]].concat()).ok().map(aes)
}

impl Wrapped {
    pub(super) fn seed(key_id: String, ciphertext: Vec<u8>, annotations: BTreeMap<String, Vec<u8>>) -> Self {
        Wrapped { key_id, ciphertext, annotations, kind: SEED }
    }

    /// `None` if the value is damaged.
    pub(crate) fn of(value: &[u8]) -> Option<Self> {
        Wrapped::decode(value).ok().filter(|wrapped| wrapped.check().is_ok())
    }

    /// kube-apiserver would not read a value that fails this.
    pub(super) fn check(&self) -> Result<(), String> {
        let annotation_bytes: usize = self.annotations.iter().map(|(key, value)| key.len() + value.len()).sum();
        let is_domain = |name: &str| {
            let name = name.strip_suffix('.').unwrap_or(name);
            name.contains('.') && name.split('.').all(|label| names::dns_label(label).is_empty()) && name.len() <= 253
        };
        let rule = match () {
            () if ![AES_KEY, SEED].contains(&self.kind) => "its kind of secret is unknown",
            () if !(1..=MAX_FIELD_BYTES).contains(&self.ciphertext.len()) => "its ciphertext is empty or over 1 KiB",
            () if annotation_bytes > MAX_ANNOTATION_BYTES => "its annotations have over 32 KiB",
            () if !self.annotations.keys().all(|key| is_domain(key)) => "the key of an annotation is no domain name",
            () => return check_key_id(&self.key_id),
        };
        Err(rule.to_owned())
    }

    pub(super) fn digest(&self) -> [u8; 32] {
        openssl::sha::sha256(&self.encode_to_vec())
    }

    pub(super) fn fits(&self, secret: &[u8]) -> bool {
        if self.kind == SEED {
            secret.len() >= SEED_BYTES
        } else {
            Provider::AesGcm.key_sizes().contains(&secret.len())
        }
    }

    /// Each start of a server makes a new seed, and that alone is no reason to rewrite a value.
    pub(super) fn is_as_good_as(&self, other: &Wrapped) -> bool {
        self.key_id == other.key_id && self.kind == other.kind
    }

    pub(super) fn seal(&self, seed: &[u8], place: &[u8], plain: &[u8]) -> Result<Vec<u8>, EncryptionError> {
        let mut data = vec![0; INFO_BYTES];
        openssl::rand::rand_bytes(&mut data).map_err(|_| EncryptionError::Failed)?;
        data.extend(derive(seed, &data).ok_or(EncryptionError::Failed)?.encrypt(place, plain)?);
        Ok([Data { data }.encode_to_vec(), self.encode_to_vec()].concat())
    }

    pub(super) fn open(&self, secret: &[u8], place: &[u8], value: &[u8]) -> Option<Vec<u8>> {
        let Data { data } = Data::decode(value).ok()?;
        if self.kind == AES_KEY {
            return aes(secret.to_vec()).decrypt(place, &data);
        }
        let (info, encrypted) = data.split_at_checked(INFO_BYTES)?;
        derive(secret, info)?.decrypt(place, encrypted)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_opens_only_whole_in_its_place_and_under_its_secret() {
        let seed = Wrapped::seed("k".into(), vec![1], [("a.example".into(), vec![2])].into());
        let key = Wrapped { kind: AES_KEY, ..seed.clone() };
        let data = aes(vec![7; 32]).encrypt(b"here", b"value").unwrap();
        let data_bytes = data.len();
        let of_old_release = [Data { data }.encode_to_vec(), key.encode_to_vec()].concat();
        for value in [seed.seal(&[7; 32], b"here", b"value").unwrap(), of_old_release] {
            let open = |secret: u8, place: &[u8], value: &[u8]| Wrapped::of(value)?.open(&[secret; 32], place, value);
            assert_eq!(open(7, b"here", &value).unwrap(), b"value");
            assert!(open(8, b"here", &value).is_none() && open(7, b"there", &value).is_none());
            assert!((0..data_bytes).all(|length| open(7, b"here", &value[..length]).is_none()));
        }
        assert!(seed.is_as_good_as(&Wrapped { ciphertext: vec![3], ..seed.clone() }) && !key.is_as_good_as(&seed));
    }
}
