//! Which etcd a store is in, and what its keys and values look like there.

use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use openssl::ssl::SslContext;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Translates between collections and what etcd holds. It runs on any thread and must not call into the store.
///
/// A *path* is an etcd key without the prefix and its slash: a collection's directory, then the key.
pub trait Layout: Send + Sync {
    /// What the paths of a collection start with. No directory may start with another.
    fn directory(&self, collection: &str) -> String;

    /// The collection and the key at a path, if it belongs to a collection.
    fn locate<'a>(&self, path: &'a str) -> Option<(String, &'a str)>;

    fn encode(&self, collection: &str, etcd_key: &str, value: &Bytes) -> Result<Bytes, Failure>;

    /// What has to happen before these bytes can be decoded, such as fetching a key. If it fails, so does a read.
    /// The watch that feeds the cache cannot fail for one key, and decodes them as they are.
    fn prepare(&self, _stored: &[u8]) -> Option<BoxFuture<'_, Result<(), String>>> {
        None
    }

    /// Ends when bytes that could not be decoded may have become readable. The store then reads everything anew.
    fn readable_again(&self) -> BoxFuture<'_, ()> {
        Box::pin(std::future::pending())
    }

    /// What cannot be decoded must yield a value that [`Describe`](crate::Describe) refuses.
    fn decode(&self, collection: &str, etcd_key: &str, stored: Bytes) -> Decoded;
}

pub struct Decoded {
    pub value: Bytes,
    /// Whether the stored form is not the one for new writes. Then an update that changes nothing is still written.
    pub outdated: bool,
}

#[derive(Clone)]
#[non_exhaustive]
pub struct EtcdOptions {
    /// `http://HOST:PORT`, `https://HOST:PORT`, `unixs://PATH`, or `HOST:PORT` and `unix://PATH`, which use `tls` if it
    /// is set.
    pub endpoints: Vec<String>,
    /// What every key starts with, before a slash.
    pub prefix: String,
    /// Called for each connection, so that it may pick up renewed certificates. An https endpoint needs it.
    pub tls: Option<Arc<dyn Fn() -> Result<SslContext, Failure> + Send + Sync>>,
    /// The key in which those who share an etcd announce each compaction.
    pub compaction_key: Option<String>,
    pub layout: Arc<dyn Layout>,
}

impl EtcdOptions {
    pub fn new(endpoints: Vec<String>, prefix: &str, layout: Arc<dyn Layout>) -> Self {
        Self { endpoints, prefix: prefix.to_owned(), tls: None, compaction_key: None, layout }
    }
}
