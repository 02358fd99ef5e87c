//! Asks a conversion webhook for objects in another version, and checks that it changed nothing else that matters.

use std::time::Duration;

use coracle_kinds::FieldErrors;
use coracle_kinds::rules::labels;
use coracle_registry::{Converter, meta};
use coracle_schema::{Cursor, Value, json};
use futures_util::future::BoxFuture;

use crate::net::outbound::{OutboundError, Resolver, WebhookClient, WebhookUsers};

const TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Webhook {
    /// A bad configuration fails the conversions that need it, and nothing else.
    client: Result<WebhookClient, OutboundError>,
    review_version: String,
}

impl Webhook {
    /// Reads a definition's `spec.conversion`. `None` if it needs no webhook.
    pub(super) fn of(conversion: &Value, resolver: &Resolver) -> Option<Self> {
        let webhook = conversion.get("webhook").filter(|_| conversion["strategy"] == "Webhook")?;
        let versions = Cursor::untyped(&webhook["conversionReviewVersions"]);
        let version = versions.strings().find(|version| ["v1", "v1beta1"].contains(version)).unwrap_or("v1");
        Some(Webhook {
            client: WebhookClient::new(&webhook["clientConfig"], TIMEOUT, resolver, &WebhookUsers::default()),
            review_version: format!("apiextensions.k8s.io/{version}"),
        })
    }

    async fn review(&self, objects: &mut [&mut Value], api_version: &str) -> Result<(), String> {
        let client = self.client.as_ref().map_err(ToString::to_string)?;
        let uid = uuid::Uuid::new_v4().to_string();
        let review = json!({
            "apiVersion": self.review_version,
            "kind": "ConversionReview",
            "request": {"uid": uid, "desiredAPIVersion": api_version, "objects": objects},
        });
        let answer = client.post(&review).await.map_err(|error| error.to_string())?;
        let response = &answer["response"];
        if self.review_version.ends_with("/v1") {
            expect("apiVersion", &answer["apiVersion"], &review["apiVersion"])?;
            expect("kind", &answer["kind"], &review["kind"])?;
            expect("response.uid", &response["uid"], &review["request"]["uid"])?;
        }
        if response["result"]["status"] != "Success" {
            let message = response["result"]["message"].as_str().filter(|message| !message.is_empty());
            return Err(message.unwrap_or("response.result.status was not 'Success'").to_owned());
        }
        let converted = response["convertedObjects"].items();
        if converted.len() != objects.len() {
            return Err(format!("returned {} objects, expected {}", converted.len(), objects.len()));
        }
        for (index, (object, converted)) in objects.iter_mut().zip(converted).enumerate() {
            **object = accept(object, converted, api_version)
                .map_err(|why| format!("returned an invalid object at index {index}: {why}"))?;
        }
        Ok(())
    }
}

impl Converter for Webhook {
    fn convert<'a>(&'a self, objects: &'a mut [&mut Value], api_version: &'a str) -> BoxFuture<'a, Result<(), String>> {
        Box::pin(self.review(objects, api_version))
    }
}

fn expect(field: &str, found: &Value, expected: &Value) -> Result<(), String> {
    if found == expected { Ok(()) } else { Err(format!("expected {field} {expected}, got {found}")) }
}

/// Of the metadata, a webhook may change only labels and annotations.
fn accept(original: &Value, converted: &Value, api_version: &str) -> Result<Value, String> {
    expect("apiVersion", &converted["apiVersion"], &api_version.into())?;
    expect("kind", &converted["kind"], &original["kind"])?;
    for field in ["name", "namespace", "uid"] {
        expect(&format!("metadata.{field}"), &meta(converted, field).into(), &meta(original, field).into())?;
    }
    let mut object = converted.clone();
    object["metadata"] = original["metadata"].clone();
    for field in ["labels", "annotations"] {
        object["metadata"][field] = converted["metadata"][field].clone();
    }
    let (metadata, mut errors) = (Cursor::untyped(&object).get("metadata"), FieldErrors::default());
    labels::validate(&metadata.get("labels"), &mut errors);
    labels::validate_annotations(&metadata.get("annotations"), &mut errors);
    if errors.is_empty() { Ok(object) } else { Err(errors.to_string()) }
}
