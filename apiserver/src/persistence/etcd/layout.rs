//! Turns records into what kube-apiserver would store, and back.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use coracle_kinds::{Minor, Resource};
use coracle_registry::record;
use coracle_schema::{Type, Value, json, protobuf, unknown_fields};
use coracle_storage::{Decoded, Layout};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::stored::Stored;
use super::{loss, paths, versions};
use crate::persistence::encryption::{Keyring, Opened};

pub(crate) type Failure = Box<dyn std::error::Error + Send + Sync>;
type Kinds = Box<dyn Fn(&str) -> Option<String> + Send + Sync>;

pub(crate) struct Translation {
    keyring: Option<Arc<Keyring>>,
    kinds: OnceLock<Kinds>,
    minor: OnceLock<Minor>,
    /// The collections in which unknown fields have been met.
    with_unread: Mutex<HashSet<String>>,
}

impl Translation {
    pub(crate) fn new(keyring: Option<Arc<Keyring>>) -> Self {
        Translation { keyring, kinds: OnceLock::new(), minor: OnceLock::new(), with_unread: Mutex::default() }
    }

    /// Says where to look up the kind of a custom resource by its collection. A record does not have it.
    pub(crate) fn set_kinds(&self, kinds: impl Fn(&str) -> Option<String> + Send + Sync + 'static) {
        self.kinds.get_or_init(|| Box::new(kinds));
    }

    /// From here on, objects are written in the versions in which that minor stores them.
    pub(crate) fn write_as(&self, minor: Minor) {
        self.minor.get_or_init(|| minor);
    }

    fn minor(&self) -> Minor {
        *self.minor.get().unwrap_or(&Minor::OLDEST)
    }

    /// The object in a stored value, and whether that is under an old key.
    fn open(&self, collection: &str, etcd_key: &str, stored: &[u8]) -> Result<(Stored, bool), Failure> {
        let opened = self.keyring.as_ref().map(|keyring| keyring.open(collection, etcd_key, stored)).transpose()?;
        let (plain, stale) = opened.as_ref().map_or((stored, false), |Opened { plain, stale }| (plain, *stale));
        if plain.starts_with(b"k8s:enc:") {
            return Err("it is encrypted, and --encryption-provider-config is not given".into());
        }
        Ok((Stored::parse(paths::versions(collection), plain)?, stale))
    }

    /// The record for a stored value.
    pub(crate) fn read(&self, collection: &str, etcd_key: &str, stored: &[u8]) -> Result<Bytes, Failure> {
        as_record(collection, self.open(collection, etcd_key, stored)?.0)
    }

    /// The paths of all that a stored value holds and `record` does not.
    pub(crate) fn lost_in_record(
        &self,
        collection: &str,
        etcd_key: &str,
        stored: &[u8],
        record: &[u8],
    ) -> Result<Vec<String>, Failure> {
        self.open(collection, etcd_key, stored)?.0.lost_in(&json::read(record::body(record)?)?)
    }

    /// kube-apiserver also drops them when it writes the object, but in silence.
    fn tell_of_unread(&self, collection: &str, etcd_key: &str, stored: &Stored) {
        if !stored.unread.is_empty() && self.with_unread.lock().insert(collection.to_owned()) {
            tracing::warn!(
                resource = collection,
                first = etcd_key,
                fields = ?stored.unread,
                "objects in etcd have fields that Kubernetes 1.37 lacks; changing one through this server drops them"
            );
        }
    }

    fn custom_kind(&self, collection: &str) -> Result<String, Failure> {
        let kind = self.kinds.get().and_then(|kinds| kinds(collection));
        kind.ok_or_else(|| format!("{collection} has no established definition").into())
    }
}

/// The paths of all that `record` holds and `copy`, which was read from etcd, does not.
pub(crate) fn lost_in_etcd(collection: &str, record: &[u8], copy: &[u8]) -> Result<Vec<String>, Failure> {
    let ty = paths::versions(collection).first().map_or(Type::unstructured(), |resource| &resource.ty);
    let object = json::read(record::body(record)?)?;
    let mut lost = unknown_fields(&object, ty);
    lost.extend(loss::differing(&object, &json::read(record::body(copy)?)?));
    lost.sort();
    lost.dedup();
    Ok(lost)
}

fn as_record(collection: &str, stored: Stored) -> Result<Bytes, Failure> {
    let (ty, api_version) = match paths::versions(collection).first() {
        Some(resource) => (&resource.ty, resource.api_version.clone()),
        None => (Type::unstructured(), stored.api_version.clone()),
    };
    Ok(record::assemble(ty, &api_version, stored.into_current()?))
}

fn as_json(mut object: Value, api_version: &str, kind: &str, ty: &Type) -> Vec<u8> {
    (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
    let mut text = json::encode(&object, ty);
    text.push(b'\n');
    text
}

fn as_built_in(resource: &Resource, minor: Minor, object: Value) -> Result<Vec<u8>, Failure> {
    let (api_version, kind) = (versions::written(resource, minor), &resource.kind);
    if matches!(resource.group(), "apiextensions.k8s.io" | "apiregistration.k8s.io") {
        return Ok(as_json(object, api_version, kind, &resource.ty));
    }
    let ty = Type::kind(api_version, kind).ok_or_else(|| format!("the type table lacks {api_version} {kind}"))?;
    Ok(protobuf::wrap(api_version, kind, &protobuf::encode(&object, ty)))
}

impl Layout for Translation {
    fn directory(&self, collection: &str) -> String {
        paths::directory(collection)
    }

    fn locate<'a>(&self, path: &'a str) -> Option<(String, &'a str)> {
        paths::locate(path)
    }

    fn encode(&self, collection: &str, etcd_key: &str, value: &Bytes) -> Result<Bytes, Failure> {
        if paths::is_plain(collection) {
            return Ok(value.clone());
        }
        let body = record::body(value)?;
        let plain = match paths::versions(collection).first() {
            Some(resource) => as_built_in(resource, self.minor(), json::read_stored(body, &resource.ty)?)?,
            None => as_json(json::read(body)?, record::api_version(value)?, &self.custom_kind(collection)?, &Type::Any),
        };
        Ok(match &self.keyring {
            Some(keyring) => keyring.encrypt(collection, etcd_key, plain)?.into(),
            None => plain.into(),
        })
    }

    fn prepare(&self, stored: &[u8]) -> Option<BoxFuture<'_, Result<(), String>>> {
        self.keyring.as_ref()?.fetch_seed(stored)
    }

    fn readable_again(&self) -> BoxFuture<'_, ()> {
        match &self.keyring {
            Some(keyring) => Box::pin(keyring.readable_again()),
            None => Box::pin(std::future::pending()),
        }
    }

    fn decode(&self, collection: &str, etcd_key: &str, stored: Bytes) -> Decoded {
        if paths::is_plain(collection) {
            return Decoded { value: stored, outdated: false };
        }
        let read = self.open(collection, etcd_key, &stored).and_then(|(stored, stale)| {
            self.tell_of_unread(collection, etcd_key, &stored);
            let is_old = |resource| !versions::is_current(resource, self.minor(), &stored.api_version);
            let outdated = stale || paths::versions(collection).first().is_some_and(is_old);
            Ok(Decoded { value: as_record(collection, stored)?, outdated })
        });
        read.unwrap_or_else(|why| Decoded { value: record::unreadable(&why.to_string()), outdated: true })
    }
}
