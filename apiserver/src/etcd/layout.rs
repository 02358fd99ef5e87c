//! Turns records into what kube-apiserver would store, and back.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use coracle_kinds::Resource;
use coracle_schema::{Type, json, normalize, protobuf};
use coracle_storage::{Decoded, Layout};
use serde_json::Value;

use super::{paths, versions};
use crate::encryption::{Keyring, Opened};
use crate::registry::record;

type Failure = Box<dyn std::error::Error + Send + Sync>;
type Kinds = Box<dyn Fn(&str) -> Option<String> + Send + Sync>;

pub(crate) struct Translation {
    keyring: Option<Arc<Keyring>>,
    kinds: OnceLock<Kinds>,
}

impl Translation {
    pub(crate) fn new(keyring: Option<Arc<Keyring>>) -> Self {
        Translation { keyring, kinds: OnceLock::new() }
    }

    /// Says where to look up the kind of a custom resource by its collection. A record does not have it.
    pub(crate) fn set_kinds(&self, kinds: impl Fn(&str) -> Option<String> + Send + Sync + 'static) {
        self.kinds.get_or_init(|| Box::new(kinds));
    }

    /// The record for a stored value, and whether that is under an old key or in an old version.
    pub(crate) fn read(&self, collection: &str, etcd_key: &str, stored: &[u8]) -> Result<(Bytes, bool), Failure> {
        let opened = self.keyring.as_ref().map(|keyring| keyring.open(collection, etcd_key, stored)).transpose()?;
        let (plain, stale) = opened.as_ref().map_or((stored, false), |Opened { plain, stale }| (plain, *stale));
        if plain.starts_with(b"k8s:enc:") {
            return Err("it is encrypted, and --encryption-provider-config is not given".into());
        }
        let mut object = parse(plain)?;
        let api_version = object["apiVersion"].as_str().ok_or("it has no apiVersion")?.to_owned();
        if object["metadata"]["uid"].as_str().is_none_or(str::is_empty) {
            return Err("it has no uid".into());
        }
        let faces = paths::faces(collection);
        let Some(resource) = faces.first() else {
            normalize(&mut object, Type::unstructured())?;
            return Ok((record::assemble(Type::unstructured(), &api_version, object), stale));
        };
        if object["kind"] != *resource.kind {
            return Err(format!("it is no {}", resource.kind).into());
        }
        let object = versions::upgrade(faces, &api_version, object)?;
        let record = record::assemble(&resource.ty, &resource.api_version, object);
        Ok((record, stale || !versions::is_current(resource, &api_version)))
    }

    fn custom_kind(&self, collection: &str) -> Result<String, Failure> {
        let kind = self.kinds.get().and_then(|kinds| kinds(collection));
        kind.ok_or_else(|| format!("{collection} has no established definition").into())
    }
}

/// The object with its `apiVersion` and `kind`. kube-apiserver reads either encoding for any built-in kind.
fn parse(plain: &[u8]) -> Result<Value, Failure> {
    if plain.trim_ascii_start().starts_with(b"{") {
        return Ok(json::read(plain)?);
    }
    let protobuf::Envelope { api_version, kind, body } = protobuf::open(plain)?;
    let ty = Type::kind(&api_version, &kind).ok_or_else(|| format!("{api_version:?} {kind:?} is an unknown kind"))?;
    let mut object = protobuf::decode(body, ty)?;
    (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
    Ok(object)
}

fn as_json(mut object: Value, api_version: &str, kind: &str, ty: &Type) -> Vec<u8> {
    (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
    let mut text = json::encode(&object, ty);
    text.push(b'\n');
    text
}

fn as_built_in(resource: &Resource, object: Value) -> Result<Vec<u8>, Failure> {
    let (api_version, kind) = (versions::written(resource), &resource.kind);
    if matches!(resource.group(), "apiextensions.k8s.io" | "apiregistration.k8s.io") {
        return Ok(as_json(object, api_version, kind, &resource.ty));
    }
    let ty = Type::kind(api_version, kind).ok_or_else(|| format!("the type table lacks {api_version} {kind}"))?;
    Ok(protobuf::seal(api_version, kind, &protobuf::encode(&object, ty)))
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
        let object = json::read(record::body(value)?)?;
        let plain = match paths::faces(collection).first() {
            Some(resource) => as_built_in(resource, object)?,
            None => as_json(object, record::api_version(value)?, &self.custom_kind(collection)?, &Type::Any),
        };
        Ok(match &self.keyring {
            Some(keyring) => keyring.seal(collection, etcd_key, plain)?.into(),
            None => plain.into(),
        })
    }

    fn decode(&self, collection: &str, etcd_key: &str, stored: Bytes) -> Decoded {
        if paths::is_plain(collection) {
            return Decoded { value: stored, outdated: false };
        }
        let read = self.read(collection, etcd_key, &stored);
        let (value, outdated) = read.unwrap_or_else(|why| (record::unreadable(&why.to_string()), true));
        Decoded { value, outdated }
    }
}
