//! What the built-in controllers ask of a backend's objects.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use coracle_controllers::{AggregatedApi, AggregatedApis, Place};
use coracle_discovery::{ApiResource, discover_version};
use coracle_kinds::User;
use coracle_kinds::rules::names::path_segment_name;
use coracle_registry::{ApiError, Reason};
use coracle_schema::{Value, json};
use hyper::Method;
use percent_encoding::utf8_percent_encode;
use serde::Deserialize;
use tokio::sync::watch;

use super::{Aggregator, Backend};
use crate::base::values::text;
use crate::net::outbound::{OutboundError, RESERVED};

const MOST_OBJECTS: usize = 200_000;
/// A connection that has been lost in silence is noticed after this.
const WATCH_TIME: Duration = Duration::from_mins(10);
const JSON: &str = "application/json";
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

#[derive(Deserialize)]
struct Listed {
    /// It may be null, but not absent: any other JSON object would pass for an empty list.
    #[serde(deserialize_with = "Option::deserialize")]
    items: Option<Vec<Item>>,
    #[serde(default)]
    metadata: Value,
}

#[derive(Deserialize)]
struct Item {
    metadata: Value,
}

fn background() -> Value {
    json!({"propagationPolicy": "Background"})
}

fn has(resource: &ApiResource, verb: &str) -> bool {
    resource.verbs.iter().any(|other| other == verb)
}

#[async_trait]
impl AggregatedApis for Aggregator {
    async fn synced(&self) -> Result<(), ApiError> {
        Aggregator::synced(self).await
    }

    fn backend(&self, api_version: &str) -> Option<Arc<dyn AggregatedApi>> {
        Some(Aggregator::backend(self, api_version)?)
    }

    fn backends(&self) -> Vec<Arc<dyn AggregatedApi>> {
        self.table.backends().into_iter().map(|backend| backend as _).collect()
    }

    fn changes(&self) -> watch::Receiver<u64> {
        self.table.generation.subscribe()
    }
}

#[async_trait]
impl AggregatedApi for Backend {
    fn group(&self) -> &str {
        &self.group
    }

    fn api_version(&self) -> String {
        Backend::api_version(self)
    }

    fn current_resources(&self) -> Option<Arc<[ApiResource]>> {
        Backend::current_resources(self)
    }

    async fn metadata(
        &self,
        user: &User,
        resource: &ApiResource,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>, ApiError> {
        match self.ask(user, Method::GET, &self.path(resource, namespace, name)?, JSON, None).await {
            Ok(body) => {
                let item = serde_json::from_slice::<Item>(&body).ok().filter(|item| item.metadata["uid"].is_string());
                Ok(Some(item.ok_or_else(|| self.failure("the answer is not an object with a uid"))?.metadata))
            }
            // A server that is starting, or the wrong one, answers 404 to everything.
            Err(OutboundError::Refused { code: 404, .. }) => {
                let now = discover_version(self, &self.group, &self.version).await.map_err(|why| self.failure(why))?;
                let served = now.resources.iter().any(|other| other.plural == resource.plural);
                if served { Ok(None) } else { Err(self.failure(format_args!("{:?} is not served", resource.plural))) }
            }
            Err(error) => Err(self.failure(error)),
        }
    }

    async fn get(&self, user: &User, place: &Place) -> Result<Value, ApiError> {
        let body =
            self.ask(user, Method::GET, &self.url_of(place)?, JSON, None).await.map_err(|why| self.failure(why))?;
        serde_json::from_slice(&body).map_err(|_| self.failure("the answer is not JSON"))
    }

    async fn patch(&self, user: &User, place: &Place, patch: &Value) -> Result<(), ApiError> {
        let (url, body) = (self.url_of(place)?, Some(("application/merge-patch+json", patch)));
        self.ask(user, Method::PATCH, &url, JSON, body).await.map(drop).map_err(|why| self.failure(why))
    }

    async fn delete_one(&self, user: &User, place: &Place, options: Value) -> Result<(), ApiError> {
        self.delete(user, &self.url_of(place)?, options).await.map(drop)
    }

    async fn list_all(&self, user: &User, resource: &ApiResource) -> Result<(String, Vec<Value>), ApiError> {
        let (mut all, mut token) = (Vec::new(), String::new());
        while all.len() < MOST_OBJECTS {
            let place = Place::namespaced("", &[&resource.plural]).with("limit", "500").with("continue", &token);
            let body = self
                .ask(user, Method::GET, &self.url_of(&place)?, METADATA_LIST, None)
                .await
                .map_err(|why| self.failure(why))?;
            let page = self.read_list(&body)?;
            let (before, next) = (all.len(), text(&page.metadata["continue"]));
            all.extend(page.items.into_iter().flatten().map(|item| item.metadata));
            if next.is_empty() {
                return Ok((text(&page.metadata["resourceVersion"]).to_owned(), all));
            } else if all.len() == before {
                break;
            }
            token = next.to_owned();
        }
        Err(self.failure(format_args!("the list of {} does not end", resource.plural)))
    }

    async fn await_change(&self, user: &User, resource: &ApiResource, version: &str) -> Result<bool, ApiError> {
        let place = Place::namespaced("", &[&resource.plural]).with("watch", "true").with("resourceVersion", version);
        let url = self.url_of(&place.with("timeoutSeconds", &WATCH_TIME.as_secs().to_string()))?;
        let event = tokio::time::timeout(WATCH_TIME, self.begins_to_answer(user, &url)).await;
        event.unwrap_or(Ok(false)).map_err(|why| self.failure(why))
    }

    async fn delete_all(&self, user: &User, resource: &ApiResource, namespace: &str) -> Result<Vec<Value>, ApiError> {
        let collection = self.path(resource, namespace, "")?;
        if !(has(resource, "deletecollection") && self.delete(user, &collection, background()).await?) {
            for metadata in self.list(user, resource, &collection).await? {
                if let Some(name) = metadata["name"].as_str().filter(|name| !name.is_empty()) {
                    self.delete(user, &self.path(resource, namespace, name)?, background()).await?;
                }
            }
        }
        self.list(user, resource, &collection).await
    }
}

impl Backend {
    fn failure(&self, why: impl std::fmt::Display) -> ApiError {
        ApiError::new(Reason::ServiceUnavailable, format_args!("{}: {why}", self.api_version()))
    }

    /// `name` is empty for the collection.
    fn path(&self, resource: &ApiResource, namespace: &str, name: &str) -> Result<String, ApiError> {
        let scope = if resource.namespaced { &["namespaces", namespace][..] } else { &[] };
        self.path_of(scope.iter().copied().chain([&*resource.plural]).chain((!name.is_empty()).then_some(name)))
    }

    fn url_of(&self, place: &Place) -> Result<String, ApiError> {
        let path = self.path_of(place.segments.iter().map(String::as_str))?;
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(&place.query).finish();
        Ok(if query.is_empty() { path } else { format!("{path}?{query}") })
    }

    fn path_of<'a>(&self, mut segments: impl Iterator<Item = &'a str>) -> Result<String, ApiError> {
        segments.try_fold(self.root(), |path, segment| {
            if segment.is_empty() || !path_segment_name(segment, false).is_empty() {
                return Err(self.failure(format_args!("{segment:?} cannot be part of a path")));
            }
            Ok(format!("{path}/{}", utf8_percent_encode(segment, RESERVED)))
        })
    }

    /// Whether there was such a thing to delete.
    async fn delete(&self, user: &User, path: &str, mut options: Value) -> Result<bool, ApiError> {
        options.set_type("v1", "DeleteOptions");
        match self.ask(user, Method::DELETE, path, JSON, Some((JSON, &options))).await {
            Ok(_) => Ok(true),
            Err(OutboundError::Refused { code: 404 | 405, .. }) => Ok(false),
            Err(error) => Err(self.failure(error)),
        }
    }

    async fn list(&self, user: &User, resource: &ApiResource, path: &str) -> Result<Vec<Value>, ApiError> {
        if !has(resource, "list") {
            return Ok(Vec::new());
        }
        let body = match self.ask(user, Method::GET, path, METADATA_LIST, None).await {
            Err(OutboundError::Refused { code: 405, .. }) => return Ok(Vec::new()),
            outcome => outcome.map_err(|error| self.failure(error))?,
        };
        Ok(self.read_list(&body)?.items.into_iter().flatten().map(|item| item.metadata).collect())
    }

    fn read_list(&self, body: &[u8]) -> Result<Listed, ApiError> {
        serde_json::from_slice(body).map_err(|_| self.failure("the answer is not a list"))
    }
}
