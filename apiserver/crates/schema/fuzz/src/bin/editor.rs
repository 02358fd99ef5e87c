//! A run of changes to one object. The input is a JSON list: the object, then pairs of a way to change it and the change.

#![no_main]

use coracle_schema::managed::Write;
use coracle_schema::{Editor, Type, Value, json, normalize, patch};
use coracle_schema_fuzz::check_storable;

fn change(object: &mut Value, ty: &Type, way: &str, given: &Value) -> Option<()> {
    let writer = Write::new(ty, "apps/v1", way, jiff::Timestamp::UNIX_EPOCH);
    let live = object.clone();
    let mut editor = Editor::new(object, ty);
    match way {
        "json" => patch::json(object, given).ok()?,
        "merge" => patch::merge(object, given).ok()?,
        "strategic" => patch::strategic(object, given, ty).ok()?,
        "set" => editor.set("spec.template.spec", given.clone()),
        "push" => editor.push("spec.template.spec.containers", given.clone()),
        "each" => editor.each("spec.template.spec.containers", |container| container.default("env", given.clone())),
        "label" => editor.insert("metadata.labels", given.as_str()?, "x"),
        "remove" => drop(editor.remove("spec.template.spec.volumes")),
        _ => {
            *object = writer.apply(Some(&live), given, way.starts_with("force")).ok()?;
            return normalize(object, ty).ok();
        }
    }
    normalize(object, ty).ok()?;
    writer.update(Some(&live), object);
    normalize(object, ty).ok()
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let ty = Type::kind("apps/v1", "Deployment").expect("a built-in kind");
    let Ok(script) = json::read(text) else { return };
    let Some((first, steps)) = script.items().split_first() else { return };
    let mut live = first.clone();
    if normalize(&mut live, ty).is_err() {
        return;
    }
    for [way, given] in steps.as_chunks().0 {
        let (before, mut object) = (json::encode(&live, ty), live.clone());
        let outcome = change(&mut object, ty, way.as_str().unwrap_or_default(), given);
        assert_eq!(json::encode(&live, ty), before, "a change to a clone shows in the original");
        if outcome.is_some() {
            // A copy that shares nothing remembers nothing, so all of it is normalized anew.
            let mut unshared = json::read(&json::encode(&object, &Type::Any)).expect("JSON");
            normalize(&mut unshared, ty).expect("what is normal stays so");
            assert!(json::same(&unshared, &object), "normalizing has passed over a change");
            check_storable(&object, ty);
            live = object;
        }
    }
});
