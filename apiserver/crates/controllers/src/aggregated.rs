//! What the controllers need of the APIs that other servers answer for.

use std::sync::Arc;

use async_trait::async_trait;
use coracle_discovery::ApiResource;
use coracle_kinds::User;
use coracle_registry::ApiError;
use coracle_schema::Value;
use tokio::sync::watch;

#[async_trait]
pub trait AggregatedApis: Send + Sync {
    /// Waits until every APIService that has been written is known.
    async fn synced(&self) -> Result<(), ApiError>;

    /// The other server that answers for `group/version`, if one does.
    fn backend(&self, api_version: &str) -> Option<Arc<dyn AggregatedApi>>;

    fn backends(&self) -> Vec<Arc<dyn AggregatedApi>>;

    /// Tells when an APIService changes, or what is known of a backend.
    fn changes(&self) -> watch::Receiver<u64>;
}

/// A path in one group version, with a query.
#[derive(Debug, Clone)]
pub struct Place {
    pub segments: Vec<String>,
    pub query: Vec<(&'static str, String)>,
}

impl Place {
    /// `namespace` is empty for what is in none.
    pub fn namespaced(namespace: &str, segments: &[&str]) -> Self {
        let scope = if namespace.is_empty() { &[][..] } else { &["namespaces", namespace] };
        let segments = scope.iter().chain(segments).map(|segment| (*segment).to_owned()).collect();
        Place { segments, query: Vec::new() }
    }

    /// An empty value is left out.
    pub fn with(mut self, parameter: &'static str, value: &str) -> Self {
        self.query.extend((!value.is_empty()).then(|| (parameter, value.to_owned())));
        self
    }
}

/// One group version.
#[async_trait]
pub trait AggregatedApi: Send + Sync {
    fn group(&self) -> &str;

    fn api_version(&self) -> String;

    /// Its resources, unless discovery of them is failing.
    fn current_resources(&self) -> Option<Arc<[ApiResource]>>;

    /// An object's metadata, or `None` if there is certainly no such object.
    async fn metadata(
        &self,
        user: &User,
        resource: &ApiResource,
        namespace: &str,
        name: &str,
    ) -> Result<Option<Value>, ApiError>;

    async fn get(&self, user: &User, place: &Place) -> Result<Value, ApiError>;

    /// Sends a merge patch.
    async fn patch(&self, user: &User, place: &Place, patch: &Value) -> Result<(), ApiError>;

    /// `options` are the fields of DeleteOptions. An object that is gone already is no error.
    async fn delete_one(&self, user: &User, place: &Place, options: Value) -> Result<(), ApiError>;

    /// The version of a list of all namespaces, and the metadata of its objects.
    async fn list_all(&self, user: &User, resource: &ApiResource) -> Result<(String, Vec<Value>), ApiError>;

    /// Watches from the version of a list. True at the first event, and false if the watch ends without one.
    async fn await_change(&self, user: &User, resource: &ApiResource, version: &str) -> Result<bool, ApiError>;

    /// Deletes a resource's objects in one namespace, and gives the metadata of those that stay.
    async fn delete_all(&self, user: &User, resource: &ApiResource, namespace: &str) -> Result<Vec<Value>, ApiError>;
}
