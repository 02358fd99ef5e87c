//! What the fuzz targets share: the kinds that they read, and what must hold for any object that is accepted.

use coracle_schema::{Type, Value, json, normalize, protobuf};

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

pub fn kinds() -> impl Iterator<Item = &'static Type> {
    KINDS.iter().map(|(api_version, kind)| Type::kind(api_version, kind).expect("a built-in kind"))
}

/// A normalized object must come back from the store as it went in.
pub fn check_storable(object: &Value, ty: &Type) {
    let record = json::encode_stored(Vec::new(), object, ty);
    let mut read = json::read_stored(&record, ty).expect("a record can be read");
    assert_eq!(json::encode_stored(Vec::new(), &read, ty), record, "a record changes by being read");
    normalize(&mut read, ty).expect("a record is normal");
    assert_eq!(json::encode_stored(Vec::new(), &read, ty), record, "a record changes by being normalized");
    protobuf::from_json(&record, ty).expect("a record has a protobuf form");
}
