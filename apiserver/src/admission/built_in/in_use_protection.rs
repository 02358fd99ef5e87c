//! StorageObjectInUseProtection: storage objects start with a finalizer, which a controller lifts once they are unused.

use async_trait::async_trait;
use serde_json::Value;

use crate::admission::{Plugin, Request};
use crate::status::ApiError;

const FINALIZERS: [(&str, &str); 3] = [
    ("persistentvolumes", "kubernetes.io/pv-protection"),
    ("persistentvolumeclaims", "kubernetes.io/pvc-protection"),
    ("volumeattributesclasses.storage.k8s.io", "kubernetes.io/vac-protection"),
];

pub(crate) struct StorageObjectInUseProtection;

fn finalizer(request: &Request<'_>) -> Option<&'static str> {
    FINALIZERS.iter().find(|(collection, _)| request.creates(collection)).map(|(_, finalizer)| *finalizer)
}

#[async_trait]
impl Plugin for StorageObjectInUseProtection {
    fn handles(&self, request: &Request<'_>) -> bool {
        finalizer(request).is_some()
    }

    async fn mutate(&self, request: &Request<'_>, object: &mut Value) -> Result<(), ApiError> {
        let mut object = request.editor(object);
        let missing =
            finalizer(request).filter(|name| !object.get("metadata.finalizers").strings().any(|it| it == *name));
        if let Some(name) = missing {
            object.push("metadata.finalizers", name);
        }
        Ok(())
    }
}
