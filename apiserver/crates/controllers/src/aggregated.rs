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

    /// Deletes a resource's objects in one namespace, and gives the metadata of those that stay.
    async fn delete_all(&self, user: &User, resource: &ApiResource, namespace: &str) -> Result<Vec<Value>, ApiError>;
}
