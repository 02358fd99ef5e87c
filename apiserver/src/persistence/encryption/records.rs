//! Encrypts the bodies of records on their way into RocksDB.

use bytes::Bytes;
use coracle_registry::Envelope;
use coracle_storage::Codec;

use super::Keyring;
use super::cipher::Key;

/// What `aesgcm` binds a body to, so that it cannot be moved to another object.
fn place(collection: &str, key: &str) -> Vec<u8> {
    [collection, "/", key].concat().into_bytes()
}

fn is_under(envelope: &Envelope<'_>, key: &Key) -> bool {
    envelope.provider == key.provider.name().as_bytes() && envelope.key_name == key.name.as_bytes()
}

impl Codec for Keyring {
    fn covers(&self, collection: &str) -> bool {
        self.keys(collection).next().is_some()
    }

    fn encode(
        &self,
        collection: &str,
        key: &str,
        value: &Bytes,
    ) -> Result<Bytes, Box<dyn std::error::Error + Send + Sync>> {
        let Some((envelope, writing)) = Envelope::open(value).zip(self.writing_key(collection)) else {
            return Ok(value.clone());
        };
        let body = &writing.encrypt(&place(collection, key), envelope.body)?;
        let (provider, key_name) = (writing.provider.name().as_bytes(), writing.name.as_bytes());
        Ok(Envelope { provider, key_name, body, ..envelope }.close())
    }

    fn decode(&self, collection: &str, key: &str, stored: &[u8]) -> Option<Bytes> {
        let envelope = Envelope::open(stored).filter(|envelope| !envelope.provider.is_empty())?;
        let candidates = self.keys(collection).flatten().filter(|candidate| is_under(&envelope, candidate));
        let mut bodies = candidates.filter_map(|candidate| candidate.decrypt(&place(collection, key), envelope.body));
        // `aescbc` cannot tell that its key is the wrong one.
        let body = &bodies.find(|body| body.starts_with(b"{\"") && body.ends_with(b"}"))?;
        Some(Envelope { provider: b"", key_name: b"", body, ..envelope }.close())
    }

    fn is_current(&self, collection: &str, stored: &[u8]) -> bool {
        Envelope::open(stored).is_none_or(|envelope| match self.writing_key(collection) {
            Some(writing) => is_under(&envelope, writing),
            None => envelope.provider.is_empty(),
        })
    }
}
