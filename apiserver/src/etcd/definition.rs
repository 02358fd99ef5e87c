//! Reads a CustomResourceDefinition in `v1beta1`, which kube-apiserver no longer serves and still stores.
//!
//! What all versions of a definition have in common stands once, in `spec`. In `v1` each version has its own copy.

use serde_json::{Map, Value, json};

/// Their names in `spec` and in a version.
const SHARED: [(&str, &str); 4] = [
    ("validation", "schema"),
    ("subresources", "subresources"),
    ("additionalPrinterColumns", "additionalPrinterColumns"),
    ("selectableFields", "selectableFields"),
];

fn rename(members: &mut Map<String, Value>, old: &str, new: &str) {
    if let Some(value) = members.remove(old) {
        members.insert(new.to_owned(), value);
    }
}

fn objects(list: Option<&mut Value>) -> impl Iterator<Item = &mut Map<String, Value>> {
    list.and_then(Value::as_array_mut).into_iter().flatten().filter_map(Value::as_object_mut)
}

pub(super) fn upgrade(definition: &mut Value) -> Result<(), &'static str> {
    let spec = definition.get_mut("spec").and_then(Value::as_object_mut).ok_or("it has no spec")?;
    spec.entry("scope").or_insert("Namespaced".into());
    spec.entry("preserveUnknownFields").or_insert(true.into());
    if let Some(only) = spec.remove("version") {
        spec.entry("versions").or_insert(json!([{"name": only, "served": true, "storage": true}]));
    }
    let shared = SHARED.map(|(in_spec, in_version)| (in_version, spec.remove(in_spec)));
    for version in objects(spec.get_mut("versions")) {
        version.extend(shared.iter().filter_map(|(name, value)| Some((name.to_string(), value.clone()?))));
        objects(version.get_mut("additionalPrinterColumns")).for_each(|column| rename(column, "JSONPath", "jsonPath"));
    }
    if let Some(conversion) = spec.get_mut("conversion").and_then(Value::as_object_mut) {
        let strategy = conversion.remove("strategy").unwrap_or_default();
        let mut webhook = std::mem::take(conversion);
        rename(&mut webhook, "webhookClientConfig", "clientConfig");
        if strategy == "Webhook" {
            webhook.entry("conversionReviewVersions").or_insert(json!(["v1beta1"]));
        }
        conversion.extend([("strategy".to_owned(), strategy), ("webhook".to_owned(), webhook.into())]);
    }
    Ok(())
}
