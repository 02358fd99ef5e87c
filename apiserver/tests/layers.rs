//! Holds the folders of `src` to their order. Cargo does the same for the crates.

use std::fs;
use std::path::Path;

/// Each may import only those before it.
const LAYERS: [&str; 9] = ["base", "net", "persistence", "access", "apis", "operations", "http", "server", "fuzzing"];

/// What a file, `depth` modules below the crate's root, may not do in its `layer`.
fn offences(layer: &str, depth: usize, source: &str) -> Vec<String> {
    let allowed = &LAYERS[..LAYERS.iter().position(|known| *known == layer).map_or(0, |at| at + 1)];
    let mut found = Vec::new();
    if layer == "server" {
        return found;
    }
    // A name at the root, such as `Config`, could come from any layer. So a path starts with its folder.
    for root in ["crate::".to_owned(), "super::".repeat(depth)] {
        for path in source.split(&root).skip(1) {
            let first = path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
            let is_in_a_folder = allowed.contains(&first);
            // Inside an inline module of tests, the same number of `super`s ends one level short of the root.
            if !is_in_a_folder && (root == "crate::" || LAYERS.contains(&first)) {
                found.push(format!("{root}{}", path.lines().next().unwrap_or_default()));
            }
        }
    }
    found.extend(source.matches("Exemption::grant").map(str::to_owned));
    found
}

/// Each file below a directory, with the depth of its module.
fn sources(directory: &Path, depth: usize, visit: &mut dyn FnMut(&Path, usize, &str)) {
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            sources(&path, depth + 1, visit);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            visit(&path, depth + usize::from(!path.ends_with("mod.rs")), &fs::read_to_string(&path).unwrap());
        }
    }
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn each_folder_imports_only_those_before_it() {
    let mut found = Vec::new();
    for entry in fs::read_dir(root().join("src")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if ["bin", "lib.rs"].contains(&name.as_str()) {
            continue;
        }
        assert!(LAYERS.contains(&name.as_str()), "src/{name} is in no layer");
        sources(&root().join("src").join(&name), 1, &mut |path, depth, source| {
            found.extend(offences(&name, depth, source).iter().map(|what| format!("{}: {what}", path.display())));
        });
    }
    assert!(found.is_empty(), "{}", found.join("\n"));
}

#[test]
fn controllers_reach_objects_only_through_the_registry() {
    for name in ["controllers", "cluster", "control-plane", "scheduler"] {
        sources(&root().join("crates").join(name).join("src"), 0, &mut |path, _, source| {
            for way_around in ["Exemption::grant", ".store()", ".raw("] {
                assert!(!source.contains(way_around), "{} has {way_around}", path.display());
            }
        });
    }
}

#[test]
fn an_import_from_a_later_folder_is_noticed() {
    let cases = [
        ("use crate::base::pki;", 0),
        ("use crate::net::streams;", 0),
        ("use crate::http::State;", 1),
        ("let config = crate::Config::temporary();", 1),
        ("use crate::{base, http};", 1),
        ("use super::super::apis::node;", 1),
        ("Exemption::grant()", 1),
    ];
    for (source, expected) in cases {
        assert_eq!(offences("net", 2, source).len(), expected, "{source}");
    }
}
