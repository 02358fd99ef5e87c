//! An object as it lies in etcd, once it is decrypted: in any encoding, and in any version of its kind.

use coracle_kinds::Resource;
use coracle_schema::{Type, Value, json, normalize, protobuf, unknown_fields, yaml};

use super::layout::Failure;
use super::{loss, versions};

pub(super) struct Stored {
    pub(super) api_version: String,
    /// The served version that it is read as. `None` for a custom object.
    version: Option<&'static Resource>,
    /// With the fields of that version, and without its defaults.
    object: Value,
    /// The paths of what the bytes hold and `object` does not.
    pub(super) unread: Vec<String>,
}

/// Fields that are gone from Kubernetes, and that earlier releases wrote, empty, into every object of a type.
fn is_retired(kind: &str, path: &str) -> bool {
    path.ends_with("metadata.#15") || path.ends_with(".ephemeral.#2") || (kind, path) == ("NetworkPolicy", "#3")
}

/// Its type, and its version if it is built in.
fn identify(
    versions: &'static [Resource],
    api_version: &str,
    kind: &str,
) -> Result<(&'static Type, Option<&'static Resource>), Failure> {
    let Some(expected) = versions.first().map(|version| &version.kind) else { return Ok((Type::unstructured(), None)) };
    if kind != expected {
        return Err(format!("it is no {expected}").into());
    }
    let (ty, version) = Type::kind(api_version, kind)
        .zip(versions::served_as(versions, api_version))
        .ok_or_else(|| format!("it is stored as {api_version:?}, in which Kubernetes 1.37 has no {kind}"))?;
    Ok((ty, Some(version)))
}

impl Stored {
    /// `versions` are the served versions of its collection. kube-apiserver reads each encoding for any built-in kind.
    pub(super) fn parse(versions: &'static [Resource], plain: &[u8]) -> Result<Self, Failure> {
        let mut stored = match plain.trim_ascii_start() {
            [b'{', ..] => Self::from_json(versions, plain)?,
            [b'k', b'8', b's', 0, ..] if !versions.is_empty() => Self::from_protobuf(versions, plain)?,
            _ => Self::from_json(versions, &yaml::to_json(plain)?.json)?,
        };
        if stored.object["metadata"]["uid"].as_str().is_none_or(str::is_empty) {
            return Err("it has no uid".into());
        }
        if let Some(version) = stored.version {
            versions::convert(&stored.api_version, &version.kind, &mut stored.object);
        }
        Ok(stored)
    }

    fn from_protobuf(versions: &'static [Resource], plain: &[u8]) -> Result<Self, Failure> {
        let protobuf::Envelope { api_version, kind, body } = protobuf::open(plain)?;
        let ((ty, version), mut unread) = (identify(versions, &api_version, &kind)?, Vec::new());
        let object = protobuf::decode(body, ty)?;
        protobuf::find_unread(body, ty, &mut |path, is_empty| {
            if unread.len() < loss::MOST && !(is_empty && is_retired(&kind, path)) {
                unread.push(path.to_owned());
            }
        });
        Ok(Stored { api_version, version, object, unread })
    }

    fn from_json(versions: &'static [Resource], text: &[u8]) -> Result<Self, Failure> {
        let mut object = json::read(text)?;
        let api_version = object["apiVersion"].as_str().ok_or("it has no apiVersion")?.to_owned();
        let (ty, version) = identify(versions, &api_version, object["kind"].as_str().unwrap_or_default())?;
        let mut unread = unknown_fields(&object, ty);
        unread.retain(|path| !(object["kind"] == "NetworkPolicy" && path == "status" && object[path] == json!({})));
        // A strict reader does not look into the unions of a definition's schema, so that one is compared.
        let whole = (object["kind"] == "CustomResourceDefinition").then(|| object.clone());
        normalize(&mut object, ty)?;
        unread.extend(whole.iter().flat_map(|whole| loss::missing(whole, &object)));
        unread.sort();
        unread.dedup();
        Ok(Stored { api_version, version, object, unread })
    }

    /// In the stored version, with the defaults that kube-apiserver applies whenever it reads an object.
    pub(super) fn into_current(mut self) -> Result<Value, Failure> {
        let Some(version) = self.version else { return Ok(self.object) };
        if version.api_version != self.api_version {
            normalize(&mut self.object, &version.ty)?;
        }
        if versions::takes_served_defaults(&self.api_version, &version.kind) {
            version.set_defaults(&mut self.object)?;
        }
        Ok(version.to_stored(self.object)?)
    }

    /// The paths of all that the bytes hold and `kept`, an object in the stored version, does not.
    pub(super) fn lost_in(mut self, kept: &Value) -> Result<Vec<String>, Failure> {
        let mut object = match self.version {
            Some(version) => version.to_stored(self.object)?,
            None => self.object,
        };
        // The key and the revision say these.
        for field in ["apiVersion", "kind"] {
            object.get_mut(field).map(Value::take);
        }
        object.get_mut("metadata").and_then(|metadata| metadata.get_mut("resourceVersion")).map(Value::take);
        self.unread.extend(loss::differing(&object, kept));
        Ok(self.unread)
    }
}
