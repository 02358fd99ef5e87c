//! Whether an object concerns a node. It is looked up in the store when a node asks, so the answer is never stale
//! and writes to pods pay nothing for it.

use std::sync::Arc;

use coracle_registry::{ApiError, Registry, Selectors};
use coracle_schema::Value;
use coracle_storage::At;

use super::references;
use crate::base::values::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Relation {
    Pod,
    Secret,
    ConfigMap,
    ServiceAccount,
    VolumeClaim,
    ResourceClaim,
    Volume,
    VolumeAttachment,
    ResourceSlice,
    PodCertificateRequest,
}

struct Lookup<'a> {
    registry: &'a Arc<Registry>,
    node: &'a str,
}

impl Relation {
    pub(super) async fn holds(
        self,
        registry: &Arc<Registry>,
        node: &str,
        namespace: &str,
        name: &str,
    ) -> Result<bool, ApiError> {
        let of_cluster = matches!(self, Relation::Volume | Relation::VolumeAttachment | Relation::ResourceSlice);
        if of_cluster != namespace.is_empty() {
            return Ok(false);
        }
        let lookup = Lookup { registry, node };
        let (api_version, plural) = match self {
            Relation::Pod => ("v1", "pods"),
            Relation::Volume => ("v1", "persistentvolumes"),
            Relation::VolumeAttachment => ("storage.k8s.io/v1", "volumeattachments"),
            Relation::ResourceSlice => ("resource.k8s.io/v1", "resourceslices"),
            Relation::PodCertificateRequest => ("certificates.k8s.io/v1", "podcertificaterequests"),
            _ if lookup.used_by_pod(self, namespace, name).await? => return Ok(true),
            Relation::Secret => return lookup.used_by_volume(namespace, name).await,
            _ => return Ok(false),
        };
        match registry.endpoint(api_version, plural)?.find(namespace, name).await? {
            Some(volume) if self == Relation::Volume => lookup.is_claimed(&volume).await,
            object => Ok(object.is_some_and(|object| object["spec"]["nodeName"] == node)),
        }
    }
}

impl Lookup<'_> {
    async fn used_by_pod(&self, relation: Relation, namespace: &str, name: &str) -> Result<bool, ApiError> {
        let pods = self.registry.endpoint("v1", "pods")?;
        let mut selectors = Selectors::default();
        selectors.fields.require("spec.nodeName", self.node);
        for pod in pods.list(namespace, &selectors, At::Present, None).await?.items {
            // The name of an ephemeral volume's claim is not written in its pod.
            let ephemeral = relation == Relation::VolumeClaim && pod.mentions("ephemeral")?;
            if (ephemeral || pod.mentions(name)?) && references::of_pod(&pods.value(&pod)?, relation, name) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether a Secret is needed to mount one of the node's persistent volumes.
    async fn used_by_volume(&self, namespace: &str, name: &str) -> Result<bool, ApiError> {
        let volumes = self.registry.endpoint("v1", "persistentvolumes")?;
        for volume in volumes.list("", &Selectors::default(), At::Present, None).await?.items {
            if volume.mentions(name)? {
                let volume = volumes.value(&volume)?;
                if references::of_volume(&volume, namespace, name) && self.is_claimed(&volume).await? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The volume must name the claim. Anyone who may write a claim could make that name any volume.
    async fn is_claimed(&self, volume: &Value) -> Result<bool, ApiError> {
        let claim = &volume["spec"]["claimRef"];
        let (namespace, name) = (text(&claim["namespace"]), text(&claim["name"]));
        Ok(!namespace.is_empty()
            && !name.is_empty()
            && self.used_by_pod(Relation::VolumeClaim, namespace, name).await?)
    }
}
