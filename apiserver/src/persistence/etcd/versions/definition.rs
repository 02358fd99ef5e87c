//! A CustomResourceDefinition in `v1beta1`, which kube-apiserver no longer serves and still stores.
//!
//! What all versions of a definition have in common stands once, in `spec`. In `v1` each version has its own copy.

use coracle_schema::{Editor, json};

use super::rename;

/// Their names in `spec` and in a version.
const SHARED: [(&str, &str); 4] = [
    ("validation", "schema"),
    ("subresources", "subresources"),
    ("additionalPrinterColumns", "additionalPrinterColumns"),
    ("selectableFields", "selectableFields"),
];

pub(super) fn convert(object: &mut Editor<'_>) {
    let mut spec = object.edit("spec");
    if spec.get("scope").is_empty() {
        spec.set("scope", "Namespaced");
    }
    spec.default("preserveUnknownFields", true);
    if let Some(only) = spec.remove("version") {
        spec.default("versions", json!([{"name": only, "served": true, "storage": true}]));
    }
    for (in_spec, in_version) in SHARED {
        if let Some(shared) = spec.remove(in_spec) {
            spec.each("versions", |version| version.set(in_version, shared.clone()));
        }
    }
    spec.each("versions", |version| {
        version.each("additionalPrinterColumns", |column| rename(column, "JSONPath", "jsonPath"));
    });
    spec.with("conversion", |conversion| {
        if conversion.get("strategy").str() == "Webhook" {
            conversion.default("conversionReviewVersions", json!(["v1beta1"]));
        }
        rename(conversion, "webhookClientConfig", "webhook.clientConfig");
        rename(conversion, "conversionReviewVersions", "webhook.conversionReviewVersions");
    });
}
