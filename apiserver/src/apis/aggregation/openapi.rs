//! What backends publish under `/openapi`. It is fetched in the background, and kept while they are down.

use std::sync::Arc;
use std::time::Duration;

use coracle_discovery::Transport;
use coracle_schema::{Members, Value};
use openssl::sha::sha256;
use tokio::time::timeout;

use super::{Backend, Table};
use crate::net::outbound::OutboundError;

const REFRESH: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_secs(10);
const SECTIONS: [&str; 3] = ["paths", "definitions", "parameters"];

#[derive(Clone, Default, PartialEq)]
pub(super) struct Published {
    /// Where the backend serves the v3 document of the group version. Requests for it are proxied.
    v3_url: Option<String>,
    v2: Option<Arc<Swagger>>,
}

/// A backend's share of the v2 document.
#[derive(PartialEq)]
pub(crate) struct Swagger {
    pub(crate) digest: [u8; 32],
    pub(crate) json: Box<[u8]>,
}

impl Backend {
    pub(crate) fn openapi_v3_url(&self) -> Option<String> {
        self.openapi.lock().v3_url.clone()
    }

    pub(crate) fn swagger(&self) -> Option<Arc<Swagger>> {
        self.openapi.lock().v2.clone()
    }
}

pub(super) async fn keep_fetching(backend: &Backend, table: &Table) {
    let (mut condition, mut failing) = (backend.condition.subscribe(), false);
    loop {
        let _ = condition.wait_for(|now| now.available).await.map(drop);
        let before = backend.openapi.lock().clone();
        let root = backend.root();
        let v3 = async {
            let url = fetch(backend, "/openapi/v3").await?.map(|index| v3_url(&index, &root)).transpose()?;
            backend.openapi.lock().v3_url = url.flatten();
            Ok::<(), String>(())
        };
        let v2 = async {
            let (body, root) = (fetch(backend, "/openapi/v2").await?, root.clone());
            let share = tokio::task::spawn_blocking(move || body.map(|body| share(&body, &root)).transpose());
            let share = share.await.map_err(|error| error.to_string())??;
            backend.openapi.lock().v2 = share.map(Arc::new);
            Ok(())
        };
        let outcomes = tokio::join!(v3, v2);
        let outcome = outcomes.0.and(outcomes.1);
        if *backend.openapi.lock() != before {
            table.changed();
        }
        if let (Err(error), false) = (&outcome, failing) {
            tracing::warn!(apiservice = backend.name, error, "an aggregated API's OpenAPI is not updated");
        }
        failing = outcome.is_err();
        let _ = timeout(if failing { RETRY } else { REFRESH }, condition.changed()).await;
    }
}

/// `None` if the backend does not publish the document.
async fn fetch(backend: &Backend, path: &str) -> Result<Option<Vec<u8>>, String> {
    match backend.get(path, "application/json").await {
        Err(OutboundError::Refused { code: 404, .. }) => Ok(None),
        outcome => outcome.map(Some).map_err(|error| format!("{path}: {error}")),
    }
}

/// Clients follow the URL with their credentials, so only its hash is the backend's to choose.
fn v3_url(index: &[u8], root: &str) -> Result<Option<String>, String> {
    let index: Value = serde_json::from_slice(index).map_err(|error| format!("/openapi/v3: {error}"))?;
    let Some(url) = index["paths"][root.trim_start_matches('/')]["serverRelativeURL"].as_str() else { return Ok(None) };
    let hash = url.split_once("?hash=").map(|(_, hash)| hash);
    let hash = hash.filter(|hash| hash.len() <= 256 && hash.chars().all(|c| c.is_ascii_alphanumeric()));
    Ok(Some(format!("/openapi/v3{root}{}", hash.map(|hash| format!("?hash={hash}")).unwrap_or_default())))
}

/// Clients refuse a whole document for one bad schema, so a share that has one stays out.
fn share(body: &[u8], root: &str) -> Result<Swagger, String> {
    let unusable = |why: &dyn std::fmt::Display| format!("/openapi/v2: {why}");
    let mut document: Members = serde_json::from_slice(body).map_err(|error| unusable(&error))?;
    document.retain(|name, section| SECTIONS.contains(&name.as_str()) && section.is_object());
    if let Some(Value::Object(paths)) = document.get_mut("paths") {
        paths.retain(|path, _| path.strip_prefix(root).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')));
    }
    let document = Value::Object(document);
    let mut schemas = document["definitions"].as_object().into_iter().flat_map(Members::values);
    if !schemas.all(|schema| is_sound(schema, &document["definitions"])) {
        return Err(unusable(&"a schema has an unknown type or reference"));
    }
    let json = document.to_string().into_bytes();
    coracle_schema::openapi::v2_protobuf(&json).map_err(|error| unusable(&error))?;
    Ok(Swagger { digest: sha256(&json), json: json.into() })
}

/// The parser's limit on nesting bounds the recursion.
fn is_sound(schema: &Value, definitions: &Value) -> bool {
    let resolves = |reference: &Value| {
        let name = reference.as_str().and_then(|reference| reference.strip_prefix("#/definitions/"));
        name.is_some_and(|name| definitions.get(name).is_some()) && schema.get("properties").is_none()
    };
    let typed = match schema.get("type").map(Value::as_str) {
        None | Some(Some("object" | "string" | "integer" | "number" | "boolean")) => true,
        Some(Some("array")) => schema["items"].is_object(),
        _ => false,
    };
    let properties = schema["properties"].as_object().into_iter().flat_map(Members::values);
    let elements = [&schema["items"], &schema["additionalProperties"]].into_iter().filter(|inner| inner.is_object());
    schema.is_object()
        && typed
        && schema.get("$ref").is_none_or(resolves)
        && properties.chain(elements).all(|inner| is_sound(inner, definitions))
}
