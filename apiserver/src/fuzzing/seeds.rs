//! The files from which the targets take their first inputs.

use std::fs;
use std::path::Path;

use coracle_schema::{Value, yaml};

use crate::base::config_file::documents;
use crate::base::values::{items, text};

/// `path` starts at the root of the repository.
pub(super) fn file(path: &str) -> Vec<u8> {
    fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)).expect(path)
}

pub(super) fn document(path: &str) -> Value {
    yaml::parse(&file(path)).expect(path).value
}

/// The texts that are written out for one target.
pub(super) fn listed(target: &str) -> Vec<Vec<u8>> {
    items(&document("apiserver/fuzz/seeds.yaml")[target]).map(|seed| text(seed).into()).collect()
}

/// The YAML of the differential's objects. There are some of each kind.
pub(super) fn object_texts() -> Vec<String> {
    let directory = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../conformance/seeds"));
    let mut paths: Vec<_> = directory.expect("the seeds").map(|entry| entry.expect("a seed").path()).collect();
    paths.retain(|path| path.is_file());
    paths.sort();
    let files: Vec<_> = paths.iter().map(|path| fs::read_to_string(path).expect("a seed")).collect();
    files.iter().flat_map(|file| documents::split(file)).map(|(_, document)| document.to_owned()).collect()
}

pub(super) fn objects() -> impl Iterator<Item = Value> {
    let objects = object_texts().into_iter().map(|text| yaml::parse(text.as_bytes()).expect("YAML").value);
    objects.filter(Value::is_object)
}

/// The members with one of these names, at any depth.
pub(super) fn members_named(root: &Value, names: &[&str]) -> Vec<Value> {
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some(value) = pending.pop() {
        found.extend(names.iter().filter_map(|name| value.get(name)).cloned());
        pending.extend(items(value).chain(value.as_object().into_iter().flat_map(|members| members.values())));
    }
    found
}
