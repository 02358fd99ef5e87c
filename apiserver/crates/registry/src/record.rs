//! The bytes in which an object is stored.
//!
//! ```text
//! 0x01  apiVersion 0x00  encryption provider 0x00  key name 0x00  JSON
//! ```
//!
//! The first byte is the record's format. The provider and key name are empty for a body in the clear. The JSON is
//! canonical, so equal objects have equal bytes, and lacks `apiVersion`, `kind` and `metadata.resourceVersion`. An
//! embedded document keeps the bytes that it came as. If those are not compact JSON, the record ends in a line break.

use bytes::Bytes;
use coracle_schema::{Type, Value, json};

const FORMAT: u8 = 1;
const USUAL_BYTES: usize = 16 << 10;
pub(super) const NO_RECORD: u8 = 0xff;

#[derive(Debug, thiserror::Error)]
#[error("the stored record is damaged, encrypted or from a later release")]
pub struct Unreadable;

/// The parts of a record.
#[derive(Clone, Copy)]
pub struct Envelope<'a> {
    pub api_version: &'a [u8],
    pub provider: &'a [u8],
    pub key_name: &'a [u8],
    pub body: &'a [u8],
}

impl<'a> Envelope<'a> {
    pub fn open(record: &'a [u8]) -> Option<Self> {
        let mut parts = record.strip_prefix(&[FORMAT])?.splitn(4, |&byte| byte == 0);
        let mut next = || parts.next();
        Some(Envelope { api_version: next()?, provider: next()?, key_name: next()?, body: next()? })
    }

    pub fn close(self) -> Bytes {
        let mut record = Vec::new();
        self.write(&mut record);
        record.into()
    }

    fn write(self, out: &mut Vec<u8>) {
        let parts = [&[FORMAT], self.api_version, &[0], self.provider, &[0], self.key_name, &[0], self.body];
        out.reserve(parts.iter().map(|part| part.len()).sum());
        parts.iter().for_each(|part| out.extend_from_slice(part));
    }
}

/// The record of a normalized object of any size.
pub fn assemble(ty: &Type, api_version: &str, mut object: Value) -> Bytes {
    if let Some(members) = object.as_object_mut() {
        members.remove("apiVersion");
        members.remove("kind");
    }
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.remove("resourceVersion");
    }
    let mut head = Vec::with_capacity(USUAL_BYTES);
    Envelope { api_version: api_version.as_bytes(), provider: b"", key_name: b"", body: b"" }.write(&mut head);
    let record = json::encode_stored(head, &object, ty);
    // Shrinking a small buffer would leave a gap behind the record that is of little use to the allocator.
    if record.len() < 16 * USUAL_BYTES { Bytes::copy_from_slice(&record) } else { record.into_boxed_slice().into() }
}

/// `None` if it has none. The rest of the text stays as it is, so no type is needed.
pub fn without_managed_fields(record: &[u8]) -> Option<Bytes> {
    #[derive(serde::Deserialize)]
    struct Head<'a> {
        #[serde(borrow)]
        metadata: Metadata<'a>,
    }
    #[derive(serde::Deserialize)]
    struct Metadata<'a> {
        #[serde(borrow, rename = "managedFields")]
        entries: &'a serde_json::value::RawValue,
    }
    let entries = serde_json::from_slice::<Head<'_>>(body(record).ok()?).ok()?.metadata.entries.get();
    // The name always comes before them, and they are a part of `record`.
    let start = entries.as_ptr().addr() - record.as_ptr().addr();
    let before = record[..start].strip_suffix(br#","managedFields":"#)?;
    Some([before, &record[start + entries.len()..]].concat().into())
}

/// Stands in for a value in etcd that makes no record, and tells its readers why.
pub fn unreadable(why: &str) -> Bytes {
    [&[NO_RECORD], why.as_bytes()].concat().into()
}

/// The JSON in a record.
pub fn body(record: &[u8]) -> Result<&[u8], Unreadable> {
    match Envelope::open(record) {
        Some(Envelope { provider: [], key_name: [], body: body @ [b'{', ..], .. }) => Ok(body),
        _ => Err(Unreadable),
    }
}

pub fn api_version(record: &[u8]) -> Result<&str, Unreadable> {
    str::from_utf8(Envelope::open(record).ok_or(Unreadable)?.api_version).map_err(|_| Unreadable)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Object, collection_name};

    /// Released data must open in every later release.
    const FORMAT_1: &[u8] = b"\x01apps/v1\0\0\0{\"metadata\":{\"name\":\"a\",\"uid\":\"u\"},\"revision\":2}";

    #[test]
    fn a_record_of_format_1_keeps_its_place_and_its_bytes() {
        let resource =
            coracle_kinds::built_in(Default::default()).into_iter().find(|r| r.kind == "ControllerRevision").unwrap();
        assert_eq!(collection_name(&resource), "controllerrevisions.apps");
        let value =
            Object::Loose { record: FORMAT_1.into(), revision: "7".parse().ok() }.stored_value(&resource).unwrap();
        assert_eq!(value["metadata"], coracle_schema::json!({"name": "a", "uid": "u", "resourceVersion": "7"}));
        assert_eq!(assemble(&resource.stored_ty, "apps/v1", value), FORMAT_1);
    }

    #[test]
    fn a_later_or_encrypted_record_is_refused() {
        for record in [&b"\x02v1\0\0\0{}"[..], b"\x01v1\0aescbc\0key\0{}", b"\x01v1\0", b""] {
            assert!(body(record).is_err(), "{record:?}");
        }
    }
}
