//! The encodings of one object. JSON of the stored version is the stored bytes. Every other is made once and kept with it.

use bytes::Bytes;
use coracle_registry::{ApiError, Derivation, Endpoint, Object};
use coracle_schema::{Type, json, protobuf};

pub(super) const METADATA_KIND: &str = "PartialObjectMetadata";
/// About what an object gains on its way out: its type and its revision.
pub(super) const ADDED_BYTES: usize = 128;

pub(super) fn meta_type(kind: &str) -> Result<&'static Type, ApiError> {
    Type::kind("meta.k8s.io/v1", kind).ok_or_else(|| ApiError::internal(format_args!("no type for {kind:?}")))
}

/// Whether this encoding is just a copy of the record.
pub(super) fn is_stored(endpoint: &Endpoint, derivation: Derivation) -> bool {
    derivation == Derivation::Json && endpoint.resource().conversion.is_none()
}

/// Writes a converted object or its metadata, with the `apiVersion` and `kind` that are given.
pub(super) fn write_json(
    endpoint: &Endpoint,
    object: &Object,
    derivation: Derivation,
    type_meta: Option<(&str, &str)>,
    out: &mut Vec<u8>,
) -> Result<(), ApiError> {
    out.push(b'{');
    if let Some((api_version, kind)) = type_meta {
        let parts = [r#""kind":""#, kind, r#"","apiVersion":""#, api_version, r#"","#];
        parts.iter().for_each(|part| out.extend_from_slice(part.as_bytes()));
    }
    if is_stored(endpoint, derivation) {
        return object.write_members(out);
    }
    out.extend_from_slice(&encoded(endpoint, object, derivation)?[1..]);
    Ok(())
}

/// A converted object or its metadata without `apiVersion` and `kind`, as JSON or as a bare protobuf message.
pub(super) fn encoded(endpoint: &Endpoint, object: &Object, derivation: Derivation) -> Result<Bytes, ApiError> {
    let resource = endpoint.resource();
    let binary = matches!(derivation, Derivation::Protobuf | Derivation::MetadataProtobuf);
    let partial = matches!(derivation, Derivation::MetadataJson | Derivation::MetadataProtobuf);
    object.encoded(endpoint.slot(derivation), || {
        let ty = if partial { meta_type(METADATA_KIND)? } else { &resource.ty };
        let by_parsing = || {
            let mut value = endpoint.value(object)?;
            if let Some(members) = value.as_object_mut() {
                members.retain(
                    |name, _| if partial { name == "metadata" } else { name != "apiVersion" && name != "kind" },
                );
            }
            Ok(if binary { protobuf::encode(&value, ty) } else { json::encode(&value, ty) })
        };
        let text = match partial {
            _ if resource.conversion.is_some() => None,
            true => object.stored_metadata()?,
            false => {
                let mut text = Vec::with_capacity(object.bytes() + ADDED_BYTES);
                text.push(b'{');
                object.write_stored_members(&mut text).map(|()| Some(text))?
            }
        };
        let Some(text) = text else { return by_parsing() };
        let encoded = if binary { protobuf::from_json(&text, ty).map_err(ApiError::internal)? } else { text };
        debug_assert_eq!(encoded, by_parsing()?);
        Ok(encoded)
    })
}
