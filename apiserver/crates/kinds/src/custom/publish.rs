//! A custom resource's schema as the OpenAPI documents show it.

use std::sync::LazyLock;

use coracle_schema::openapi::{Dialect, SELECTABLE_FIELDS, description};
use coracle_schema::{Members, Value, json};

use super::CustomVersion;

const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";

/// `kubectl explain` says of these fields what it says for a built-in kind.
static COMMON_DESCRIPTIONS: LazyLock<[String; 3]> = LazyLock::new(|| {
    ["apiVersion", "kind", "metadata"].map(|field| description("api.core.v1.ConfigMap", field).unwrap_or_default())
});

impl CustomVersion {
    /// Version 2 cannot say everything, and old kubectl refuses what it does not describe, so it says less.
    pub fn published_schema(&self, dialect: Dialect) -> Value {
        // Reading the text again makes plain objects of the structs, in which keywords can come and go.
        let mut schema = json::read(self.source().to_string().as_bytes()).unwrap_or_default();
        let v2 = dialect == Dialect::V2;
        if v2 && schema[PRESERVE] == true {
            schema = json!({"type": "object"});
        } else {
            publish(&mut schema, true, v2);
        }
        if !self.selectable_fields.is_empty() {
            schema[SELECTABLE_FIELDS] = self.selectable_fields.iter().map(|path| json!({"fieldPath": path})).collect();
        }
        schema
    }
}

fn publish(schema: &mut Value, is_root: bool, v2: bool) {
    let is_resource = is_root || schema["x-kubernetes-embedded-resource"] == true;
    let (preserves, nullable) = (schema[PRESERVE] == true, schema["nullable"] == true);
    let Some(keywords) = schema.as_object_mut() else { return };
    if v2 {
        reduce(keywords, preserves, nullable);
    } else if keywords.get("x-kubernetes-int-or-string").is_some_and(|flag| *flag == true) {
        spell_out_int_or_string(keywords);
    }
    for (keyword, nested) in keywords.iter_mut() {
        match (keyword.as_str(), nested) {
            ("properties", Value::Object(all)) => all.values_mut().for_each(|property| publish(property, false, v2)),
            ("items" | "additionalProperties" | "not", nested) => publish(nested, false, v2),
            ("allOf" | "anyOf" | "oneOf", Value::Array(all)) => all.iter_mut().for_each(|one| publish(one, false, v2)),
            _ => {}
        }
    }
    if !is_resource || (v2 && preserves) {
        return;
    }
    let section = if v2 { "definitions" } else { "components/schemas" };
    let metadata = json!({"$ref": format!("#/{section}/io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta")});
    let properties = &mut schema["properties"];
    let [api_version, kind, about_metadata] = &*COMMON_DESCRIPTIONS;
    properties["apiVersion"] = json!({"type": "string", "description": api_version});
    properties["kind"] = json!({"type": "string", "description": kind});
    properties["metadata"] = if v2 { metadata } else { json!({ "allOf": [metadata] }) };
    properties["metadata"]["description"] = about_metadata.as_str().into();
    if !is_root {
        let mut required = schema["required"].items().to_vec();
        let missing: Vec<Value> =
            ["kind", "apiVersion"].map(Value::from).into_iter().filter(|name| !required.contains(name)).collect();
        required.extend(missing);
        schema["required"] = required.into();
    }
}

/// Says in plain OpenAPI what the extension means, unless the schema does so already.
fn spell_out_int_or_string(keywords: &mut Members) {
    let either = json!([{"type": "integer"}, {"type": "string"}]);
    let all = keywords.get("allOf").unwrap_or_default().items().to_vec();
    match keywords.get("anyOf") {
        any if any == Some(&either) || all.first().is_some_and(|first| first["anyOf"] == either) => {}
        None => drop(keywords.insert("anyOf".to_owned(), either)),
        Some(_) => drop(keywords.insert("allOf".to_owned(), [vec![json!({"anyOf": either})], all].concat().into())),
    }
}

fn reduce(keywords: &mut Members, preserves: bool, nullable: bool) {
    let mut dropped = vec!["allOf", "anyOf", "oneOf", "not", "nullable", "default"];
    if preserves || nullable {
        dropped.extend(["items", "properties"]);
    }
    let untyped = match keywords.get("type").and_then(Value::as_str) {
        Some("array") => preserves || !keywords.contains_key("items"),
        Some("object") => preserves,
        _ => false,
    };
    if nullable || untyped {
        dropped.push("type");
    }
    // A member that may be null reads as missing to kubectl.
    let optional = |name: &Value| {
        let property = name.as_str().and_then(|name| keywords.get("properties")?.get(name));
        property.or(keywords.get("additionalProperties")).is_some_and(|property| property["nullable"] == true)
    };
    let required = keywords.get("required").and_then(Value::as_array).into_iter().flatten();
    let required: Vec<Value> = required.filter(|name| !optional(name)).cloned().collect();
    keywords.retain(|keyword, _| keyword != "required" && !dropped.contains(&keyword.as_str()));
    keywords.extend((!required.is_empty()).then(|| ("required".to_owned(), required.into())));
}
