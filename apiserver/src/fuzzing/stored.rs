//! What comes out of a store: a record, or a value in etcd's layout. The input is its key in etcd, and then its bytes.

use coracle_registry::{collection_name, record};
use coracle_storage::Layout;

use super::{objects, split_head};
use crate::persistence::etcd::{Translation, paths};

fn translation() -> Translation {
    let translation = Translation::new(None);
    translation.set_kinds(|_| Some("Widget".to_owned()));
    translation
}

pub(super) fn run(input: &[u8]) -> Option<()> {
    let (path, bytes) = split_head(input)?;
    let (collection, key) = paths::locate(path).filter(|(collection, _)| !paths::is_plain(collection))?;
    assert_eq!(paths::directory(&collection) + key, path, "a key does not lead back to its path");
    let etcd = translation();
    if record::body(bytes).is_ok() {
        record::without_managed_fields(bytes);
        return etcd.encode(&collection, path, &bytes.to_vec().into()).ok().map(drop);
    }
    let record = etcd.read(&collection, path, bytes).ok()?;
    etcd.lost_in_record(&collection, path, bytes, &record).expect("what was read can be compared");
    let written = etcd.encode(&collection, path, &record).expect("what was read can be written");
    etcd.read(&collection, path, &written).expect("what was written can be read");
    Some(())
}

/// Each kind as a record, as kube-apiserver writes it, and as JSON.
pub(super) fn seeds() -> Vec<Vec<u8>> {
    let mut objects: Vec<_> = super::seeds::objects().collect();
    objects.dedup_by_key(|object| object["kind"].clone());
    let created = objects.iter().filter_map(|object| objects::created_built_in(object.to_string().as_bytes()));
    let forms = created.flat_map(|(resource, object)| {
        let (collection, text) = (collection_name(resource), object.to_string());
        let path = paths::directory(&collection) + "a";
        let record = record::assemble(&resource.stored_ty, &resource.stored_api_version, object);
        let written = translation().encode(&collection, &path, &record).expect("a seed");
        [&record[..], &written, text.as_bytes()].map(|form| [path.as_bytes(), b"\n", form].concat())
    });
    forms.chain(super::seeds::listed("stored")).collect()
}
