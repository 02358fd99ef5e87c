//! A run of changes to one object. The input is a JSON list: the object, then pairs of a way to change it and the change.

use coracle_schema::managed::Write;
use coracle_schema::{Editor, Type, Value, json, normalize, patch};

use super::decoders::check_storable;
use super::seeds;

/// Any way that is not named here is the name of a manager that applies.
fn changed(live: &Value, ty: &Type, way: &str, given: &Value) -> Option<Value> {
    let writer = Write::new(ty, "apps/v1", way, jiff::Timestamp::UNIX_EPOCH);
    let mut object = live.clone();
    let mut editor = Editor::new(&mut object, ty);
    match way {
        "json" => patch::json(&mut object, given).ok()?,
        "merge" => patch::merge(&mut object, given).ok()?,
        "strategic" => patch::strategic(&mut object, given, ty).ok()?,
        "set" => editor.set("spec.template.spec", given.clone()),
        "push" => editor.push("spec.template.spec.containers", given.clone()),
        "each" => editor.each("spec.template.spec.containers", |container| container.default("env", given.clone())),
        "label" => editor.insert("metadata.labels", given.as_str()?, "x"),
        "remove" => drop(editor.remove("spec.template.spec.volumes")),
        _ => {
            let mut applied = writer.apply(Some(live), given, way.starts_with("force")).ok()?;
            normalize(&mut applied, ty).ok()?;
            assert!(writer.apply(Some(&applied), given, true).is_ok(), "what has been applied cannot be applied again");
            return Some(applied);
        }
    }
    normalize(&mut object, ty).ok()?;
    writer.update(Some(live), &mut object);
    normalize(&mut object, ty).ok().map(|()| object)
}

pub(super) fn run(text: &[u8]) -> Option<()> {
    let ty = Type::kind("apps/v1", "Deployment").expect("a built-in kind");
    let script = json::read(text).ok()?;
    let (first, steps) = script.items().split_first()?;
    let (mut live, mut accepted) = (first.clone(), None);
    normalize(&mut live, ty).ok()?;
    for [way, given] in steps.as_chunks().0 {
        let before = json::encode(&live, ty);
        let outcome = changed(&live, ty, way.as_str().unwrap_or_default(), given);
        assert!(json::encode(&live, ty) == before, "a change to a clone shows in the original");
        let Some(object) = outcome else { continue };
        // A copy that shares nothing remembers nothing, so all of it is normalized anew.
        let mut unshared = json::read(&json::encode(&object, &Type::Any)).expect("JSON");
        normalize(&mut unshared, ty).expect("what is normal stays so");
        assert!(json::same(&unshared, &object), "normalizing has passed over a change");
        check_storable(&object, ty);
        (live, accepted) = (object, Some(()));
    }
    accepted
}

pub(super) fn seeds() -> Vec<Vec<u8>> {
    let deployments: Vec<Value> = seeds::objects().filter(|object| object["kind"] == "Deployment").collect();
    let scripts = deployments.iter().zip(deployments.iter().cycle().skip(1)).flat_map(|(object, other)| {
        [
            json!([object, "force", other, "strategic", object, "label", "a", "kubectl", object]),
            json!([object, "push", {"name": "b"}, "each", [], "remove", null, "merge", other]),
            json!([{}, "one", object, "set", other["spec"]["template"]["spec"], "two", object]),
        ]
    });
    scripts.map(|script| script.to_string().into()).chain(seeds::listed("patches")).collect()
}
