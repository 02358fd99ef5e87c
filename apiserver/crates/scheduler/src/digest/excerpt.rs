//! The digest of the kinds that describe storage and devices, of which nearly every field matters.

use coracle_cluster::{Digest, Document, Interner, Meta};
use coracle_schema::Value;

#[derive(Debug)]
pub struct Excerpt {
    pub meta: Meta,
    /// The object, with no metadata but its annotations.
    pub value: Value,
}

super::has_meta!(Excerpt);

impl Digest for Excerpt {
    fn read(object: &Document, interner: &mut Interner) -> Self {
        let mut value = object.value.clone();
        let mut annotations = value["metadata"].take()["annotations"].take();
        annotations.make_object().remove("kubectl.kubernetes.io/last-applied-configuration");
        value["metadata"]["annotations"] = annotations;
        Excerpt { meta: object.meta.shared(interner), value }
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }
}
