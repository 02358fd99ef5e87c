//! JSON, YAML and protobuf, as a client's object and as a stored record.

use coracle_schema::{Type, Value, json, normalize, protobuf, yaml};

use super::seeds;

/// Between them, these have a field of every type.
const KINDS: [(&str, &str); 7] = [
    ("v1", "Pod"),
    ("v1", "Secret"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "ControllerRevision"),
    ("coordination.k8s.io/v1", "Lease"),
    ("certificates.k8s.io/v1", "CertificateSigningRequest"),
    ("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
];

fn types() -> impl Iterator<Item = &'static Type> {
    KINDS.iter().map(|(api_version, kind)| Type::kind(api_version, kind).expect("a built-in kind"))
}

/// A normalized object must come back from the store as it went in.
pub(super) fn check_storable(object: &Value, ty: &Type) {
    let record = json::encode_stored(Vec::new(), object, ty);
    let mut read = json::read_stored(&record, ty).expect("a record can be read");
    assert!(json::encode_stored(Vec::new(), &read, ty) == record, "a record changes by being read");
    normalize(&mut read, ty).expect("a record is normal");
    assert!(json::encode_stored(Vec::new(), &read, ty) == record, "a record changes by being normalized");
    protobuf::from_json(&record, ty).expect("a record has a protobuf form");
}

pub(super) fn json(text: &[u8]) -> Option<()> {
    let _ = json::type_meta(text);
    let read = |ty| {
        let _ = json::read_stored(text, ty);
        json::decode(text, ty).ok().map(|decoded| check_storable(&decoded.value, ty))
    };
    (types().filter_map(read).count() > 0).then_some(())
}

pub(super) fn yaml(text: &[u8]) -> Option<()> {
    let converted = yaml::to_json(text);
    let _ = str::from_utf8(text).map(yaml::Lines::of);
    let value = yaml::parse(text).ok()?.value;
    let converted = converted.expect("the short way takes only what the long one does");
    assert_eq!(json::parse(&converted.json).expect("JSON").value, value);
    let written = yaml::encode(&value);
    let read = yaml::parse(&written).expect("an answer can be sent back").value;
    assert!(json::same(&read, &value), "{value} comes back as {read}");
    Some(())
}

pub(super) fn protobuf(input: &[u8]) -> Option<()> {
    let _ = protobuf::open(input);
    let read = |ty| {
        let object = protobuf::decode(input, ty).ok()?;
        check_storable(&object, ty);
        Some(protobuf::decode(&protobuf::encode(&object, ty), ty).expect("an answer can be sent back"))
    };
    (types().filter_map(read).count() > 0).then_some(())
}

fn typed_objects() -> impl Iterator<Item = (Vec<u8>, &'static Type)> {
    seeds::objects().filter_map(|object| {
        let position = KINDS.iter().position(|(_, kind)| object["kind"] == *kind)?;
        Some((object.to_string().into(), types().nth(position)?))
    })
}

pub(super) fn json_seeds() -> Vec<Vec<u8>> {
    typed_objects().map(|(text, _)| text).collect()
}

pub(super) fn yaml_seeds() -> Vec<Vec<u8>> {
    seeds::object_texts().into_iter().step_by(8).map(Vec::from).chain(seeds::listed("yaml")).collect()
}

pub(super) fn protobuf_seeds() -> Vec<Vec<u8>> {
    typed_objects().map(|(text, ty)| protobuf::encode(&json::decode(&text, ty).expect("a seed").value, ty)).collect()
}
