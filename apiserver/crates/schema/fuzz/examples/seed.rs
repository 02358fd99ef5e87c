//! Turns the differential's seed objects into a first corpus for each target: `seed CORPUS SEED_FILE...`.

use std::error::Error;
use std::fs;
use std::path::PathBuf;

use coracle_schema::{Type, json, protobuf, yaml};
use coracle_schema_fuzz::kinds;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args_os().skip(1).map(PathBuf::from);
    let corpus = arguments.next().ok_or("usage: seed CORPUS SEED_FILE...")?;
    let files = arguments.map(fs::read_to_string).collect::<Result<Vec<_>, _>>()?;
    let mut previous = json!({});
    for (number, document) in files.iter().flat_map(|file| file.split("\n---\n")).enumerate() {
        let text = yaml::to_json(document.as_bytes())?.json;
        let (_, kind) = json::type_meta(&text)?;
        let is_own = |ty: &&Type| ty.as_struct().is_some_and(|definition| definition.short_name() == kind);
        let Some(ty) = kinds().find(is_own) else { continue };
        let write = |target: &str, bytes: &[u8]| {
            fs::create_dir_all(corpus.join(target))?;
            fs::write(corpus.join(target).join(format!("seed-{number}")), bytes)
        };
        write("json", &text)?;
        write("protobuf", &protobuf::encode(&json::decode(&text, ty)?.value, ty))?;
        if kind == "Deployment" {
            let object = json::read(&text)?;
            let operations = json!([{"op": "move", "from": "/spec/selector/matchLabels", "path": "/metadata/labels"}]);
            let script = json!([
                object, "force", previous, "strategic", object, "label", "a", "json", operations, "push", {"name": "b"},
                "each", [], "remove", null, "merge", previous, "set", object["spec"]["template"]["spec"], "other", object
            ]);
            write("editor", script.to_string().as_bytes())?;
            previous = object;
        }
    }
    Ok(())
}
