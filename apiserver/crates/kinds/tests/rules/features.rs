//! A gate that is listed as a `Feature` is accepted in both positions, so some code has to ask for it.

use std::fs;
use std::path::Path;

fn read_sources(directory: &Path, into: &mut String) {
    for path in fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() && !["tests", "release", "target"].iter().any(|name| path.ends_with(name)) {
            read_sources(&path, into);
        } else if path.extension().is_some_and(|extension| extension == "rs" || extension == "txt") {
            *into += &fs::read_to_string(path).unwrap();
        }
    }
}

#[test]
fn every_feature_is_asked_for() {
    let mut sources = String::new();
    read_sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../.."), &mut sources);
    let (_, list) = include_str!("../../src/release/feature.rs").split_once("\nfeatures! {\n").unwrap();
    let names: Vec<_> = list.lines().map_while(|line| Some(line.trim().split_once(": ")?.0)).collect();
    // The second form is that of the default roles.
    let is_used = |name: &str| ["Feature::", "?"].iter().any(|start| sources.contains(&format!("{start}{name}")));
    let unused: Vec<_> = names.iter().filter(|name| !is_used(name)).collect();
    assert!(!names.is_empty() && unused.is_empty(), "{unused:?}");
}
