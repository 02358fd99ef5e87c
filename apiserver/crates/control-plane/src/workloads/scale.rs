//! The `scale` subresource of any kind: built in, custom, or another server's.

use std::sync::Arc;

use coracle_cluster::Client;
use coracle_cluster::kinds::group_of;
use coracle_controllers::{AggregatedApi, AggregatedApis, Place};
use coracle_registry::{ApiError, Change, Endpoint, Reason};
use coracle_schema::Value;

pub(super) enum Scalable {
    Local(Endpoint),
    /// With the resource's plural.
    Remote(Arc<dyn AggregatedApi>, String),
}

impl Scalable {
    /// Any version of the group will do.
    pub(super) fn find(
        client: &Client,
        aggregator: &dyn AggregatedApis,
        api_version: &str,
        kind: &str,
    ) -> Result<Self, ApiError> {
        let (registry, group) = (client.cluster().registry(), group_of(api_version));
        let is_it = |endpoint: &Endpoint| endpoint.resource().group() == group && endpoint.resource().kind == kind;
        let local = registry.endpoint_in(api_version, Some(kind)).or_else(|| registry.endpoints().find(is_it));
        let remote = || {
            aggregator.backends().into_iter().filter(|backend| backend.group() == group).find_map(|backend| {
                let plural = backend.current_resources()?.iter().find(|resource| resource.kind == kind)?.plural.clone();
                Some(Scalable::Remote(backend, plural))
            })
        };
        let unknown =
            || ApiError::new(Reason::NotFound, format_args!("no matches for kind {kind:?} in group {group:?}"));
        local.map(Scalable::Local).or_else(remote).ok_or_else(unknown)
    }

    pub(super) async fn get(&self, client: &Client, namespace: &str, name: &str) -> Result<Value, ApiError> {
        match self {
            Scalable::Local(endpoint) if endpoint.resource().subresource("scale").is_none() => {
                let resource = endpoint.subject("").qualified();
                Err(ApiError::new(
                    Reason::MethodNotAllowed,
                    format_args!("{resource} does not implement the scale subresource"),
                ))
            }
            Scalable::Local(endpoint) => endpoint.scale_of(endpoint.get(namespace, name, None).await?).await,
            Scalable::Remote(backend, plural) => {
                backend.get(client.user(), &Place::namespaced(namespace, &[plural, name, "scale"])).await
            }
        }
    }

    /// `scale` is one that [`Self::get`] gave.
    pub(super) async fn put(&self, client: &Client, mut scale: Value, replicas: i64) -> Result<(), ApiError> {
        let [namespace, name] = ["namespace", "name"].map(|field| coracle_registry::meta(&scale, field).to_owned());
        scale["spec"]["replicas"] = replicas.into();
        // The workload's status changes all the time, and has no bearing on this.
        scale["metadata"].make_object().remove("resourceVersion");
        match self {
            Scalable::Local(endpoint) => {
                coracle_schema::normalize(&mut scale, coracle_registry::scale_type()).map_err(ApiError::internal)?;
                let scaled = endpoint.clone();
                let write = client.update_any(endpoint, (&namespace, &name, "scale"), |call| {
                    Box::pin(async move { scaled.update_scale(call, &Change::Replace(scale)).await.map(|_| None) })
                });
                write.await
            }
            Scalable::Remote(backend, plural) => {
                let patch = coracle_schema::json!({"spec": {"replicas": replicas}});
                backend.patch(client.user(), &Place::namespaced(&namespace, &[plural, &name, "scale"]), &patch).await
            }
        }
    }
}
