//! PersistentVolumeClaimResize: a claim grows only if its storage class can expand volumes.

use async_trait::async_trait;
use coracle_registry::{ApiError, Operation, Request};
use coracle_schema::Value;

use super::default_class::{DefaultClass, STORAGE_CLASSES};
use crate::access::admission::Plugin;

pub(crate) struct PersistentVolumeClaimResize;

#[async_trait]
impl Plugin for PersistentVolumeClaimResize {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.operation == Operation::Update && request.target() == ("persistentvolumeclaims", "")
    }

    async fn validate(&self, request: &Request<'_>, claim: &Value) -> Result<(), ApiError> {
        let both = [claim, request.before()];
        let [size, old_size] = both.map(|it| request.read(it).get("spec.resources.requests").key("storage").quantity());
        if size <= old_size {
            return Ok(());
        }
        if request.before()["status"]["phase"] != "Bound" {
            return Err(request.forbid(claim, "Only bound persistent volume claims can be expanded"));
        }
        let [name, old_name] = both.map(|it| DefaultClass::STORAGE.of(&request.read(it)).unwrap_or_default());
        if name == old_name
            && !name.is_empty()
            && request.find(STORAGE_CLASSES, name).await?.is_some_and(|class| class["allowVolumeExpansion"] == true)
        {
            return Ok(());
        }
        let why = "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must \
            support resize";
        Err(request.forbid(claim, why))
    }
}
