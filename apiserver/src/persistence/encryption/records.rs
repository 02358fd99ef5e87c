//! Encrypts the bodies of records on their way into RocksDB.

use bytes::Bytes;
use coracle_registry::Envelope;
use coracle_storage::Codec;
use futures_util::future::BoxFuture;

use super::keys::{Key, Keys};
use super::{InForce, Keyring};

/// What `aesgcm` and `kms` bind a body to, so that it cannot be moved to another object.
fn place(collection: &str, key: &str) -> Vec<u8> {
    [collection, "/", key].concat().into_bytes()
}

fn is_under(envelope: &Envelope<'_>, key: &Key) -> bool {
    envelope.provider == key.provider().as_bytes() && envelope.key_name == key.name().as_bytes()
}

impl Keys {
    pub(super) fn decode(&self, collection: &str, key: &str, stored: &[u8]) -> Option<Bytes> {
        let envelope = Envelope::open(stored).filter(|envelope| !envelope.provider.is_empty())?;
        let candidates = self.of(collection).flatten().filter(|candidate| is_under(&envelope, candidate));
        let mut bodies = candidates.flat_map(|candidate| candidate.decrypt(&place(collection, key), envelope.body));
        // `aescbc` cannot tell that its key is the wrong one.
        let body = &bodies.find(|body| body.starts_with(b"{\"") && (body.ends_with(b"}") || body.ends_with(b"}\n")))?;
        Some(Envelope { provider: b"", key_name: b"", body, ..envelope }.close())
    }
}

impl Codec for Keyring {
    fn covers(&self, collection: &str) -> bool {
        self.in_force.read().present.covers(collection)
    }

    fn encode(
        &self,
        collection: &str,
        key: &str,
        value: &Bytes,
    ) -> Result<Bytes, Box<dyn std::error::Error + Send + Sync>> {
        let keys = self.present();
        let Some((envelope, writing)) = Envelope::open(value).zip(keys.writing(collection)) else {
            return Ok(value.clone());
        };
        let body = &writing.encrypt(&place(collection, key), envelope.body)?;
        let (provider, key_name) = (writing.provider().as_bytes(), writing.name().as_bytes());
        Ok(Envelope { provider, key_name, body, ..envelope }.close())
    }

    fn prepare(&self, stored: &[u8]) -> Option<BoxFuture<'_, Result<(), String>>> {
        self.fetch_seed(stored)
    }

    fn decode(&self, collection: &str, key: &str, stored: &[u8]) -> Option<Bytes> {
        let InForce { present, former } = self.in_force.read().clone();
        present.decode(collection, key, stored).or_else(|| former?.decode(collection, key, stored))
    }

    fn is_current(&self, collection: &str, stored: &[u8]) -> bool {
        Envelope::open(stored).is_none_or(|envelope| match self.present().writing(collection) {
            Some(writing) => is_under(&envelope, writing) && writing.is_current(envelope.body),
            None => envelope.provider.is_empty(),
        })
    }
}
