//! Lists the files under `cases/`, so that a new one is built into the runner without being registered.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=cases");
    let mut entries = Vec::new();
    for entry in fs::read_dir("cases")? {
        if let Some(name) = entry?.file_name().to_string_lossy().strip_suffix(".yaml") {
            let path = format!("/cases/{name}.yaml");
            entries.push(format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {path:?})))"));
        }
    }
    entries.sort();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("cases.rs"), format!("&[{}]", entries.join(",\n")))?)
}
