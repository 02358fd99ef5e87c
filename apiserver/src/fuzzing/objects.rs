//! Whole objects on their way into the store, which reaches the parsers that only a kind's rules call: PEM, URLs and
//! annotations, and a definition's patterns, formats, JSONPath and CEL rules.

use std::sync::{Arc, LazyLock};

use coracle_kinds::custom::{self, DefinitionSource};
use coracle_kinds::{Context, Release, Resource, User};
use coracle_schema::managed::Write;
use coracle_schema::{Cursor, Value, json};
use jiff::Timestamp;

use super::decoders::check_storable;
use super::{seeds, split_head};
use crate::base::values::items;

pub(super) static BUILT_IN: LazyLock<Vec<Resource>> = LazyLock::new(|| coracle_kinds::built_in(Release::default()));
const NOW: Timestamp = Timestamp::constant(1_750_000_000, 0);

/// In the stored version.
fn created(resource: &Resource, text: &[u8]) -> Option<Value> {
    let mut object = json::decode(text, &resource.ty).ok()?.value;
    if resource.namespaced && object["metadata"].is_object() {
        object["metadata"]["namespace"] = "default".into();
    }
    resource.set_defaults(&mut object).ok()?;
    let mut object = resource.to_stored(object).ok()?;
    let user = User::new("fuzzer", ["system:authenticated"]);
    resource.prepare_create(&mut object, "uid", &Context::new(NOW, &user, resource.release)).ok()?;
    resource.check(resource.strategy.as_ref(), &mut object, None).ok()?;
    resource.to_served(object.clone()).expect("what is stored can be served");
    resource.strategy.cells(&Cursor::new(&object, &resource.stored_ty), NOW);
    Some(object)
}

pub(super) fn created_built_in(text: &[u8]) -> Option<(&'static Resource, Value)> {
    let (api_version, kind) = json::type_meta(text).ok()?;
    let resource = BUILT_IN.iter().find(|resource| resource.api_version == api_version && resource.kind == kind)?;
    Some((resource, created(resource, text)?))
}

pub(super) fn built_in(text: &[u8]) -> Option<()> {
    let (resource, object) = created_built_in(text)?;
    check_storable(&object, &resource.stored_ty);
    // Reads send the stored bytes, where the reference applies the defaults anew.
    let mut again = object.clone();
    resource.set_stored_defaults(&mut again).expect("defaults for a stored object");
    assert!(json::same(&again, &object), "the defaults change {object} to {again}");
    Some(())
}

/// The version of a definition on the first line, and then one of its objects.
pub(super) fn custom(input: &[u8]) -> Option<()> {
    let (version, text) = split_head(input)?;
    let mut version = json::read(version.as_bytes()).ok().filter(Value::is_object)?;
    (version["name"], version["served"], version["storage"]) = ("v1".into(), true.into(), true.into());
    let definition = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com"},
        "spec": {"group": "example.com", "scope": "Cluster", "names": {"plural": "widgets", "kind": "Widget"}, "versions": [version]},
    });
    let (_, mut definition) = created_built_in(definition.to_string().as_bytes())?;
    definition["status"]["acceptedNames"] = definition["spec"]["names"].clone();
    let kept = definition.clone();
    let source: DefinitionSource = Arc::new(move || kept.clone());
    let resource = custom::resources(&definition, &source, Release::default()).pop().expect("one version");
    let rules = resource.custom.as_ref().expect("a custom resource");

    let given = json::read(text).ok().filter(Value::is_object)?;
    let given =
        json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": given["spec"]});
    let writer = Write::new(rules.ownership(), &resource.api_version, "fuzzer", NOW);
    let _ = writer.apply(None, &given, false).and_then(|applied| writer.apply(Some(&applied), &given, false));
    if let Some(mut object) = created(&resource, given.to_string().as_bytes()) {
        assert_eq!(rules.prune(&mut object).expect("a stored object"), [""; 0], "unknown fields are stored");
    }
    Some(())
}

pub(super) fn built_in_seeds() -> Vec<Vec<u8>> {
    seeds::objects().map(|object| object.to_string().into()).collect()
}

/// Each of the differential's parts, with a value that it takes.
pub(super) fn custom_seeds() -> Vec<Vec<u8>> {
    let parts = seeds::document("conformance/custom-parts.yaml");
    let columns = [".spec", r#".spec[?(@.name=="a")].value"#, "..name", ".spec[0:2,-1]", ".spec.*['a']"];
    let generated = items(&parts["fields"]).zip(columns.iter().cycle()).map(|(part, path)| {
        let mut schema = part.clone();
        schema.make_object().retain(|keyword, _| !["good", "odd"].contains(&keyword.as_str()));
        let version = json!({
            "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": schema}}},
            "additionalPrinterColumns": [{"name": "A", "type": "string", "jsonPath": *path}],
        });
        format!("{version}\n{}", json!({"spec": part["good"][0]})).into()
    });
    generated.chain(seeds::listed("custom")).collect()
}
