//! StorageObjectInUseProtection: storage objects start with a finalizer, which a controller lifts once they are unused.

use async_trait::async_trait;
use coracle_controllers::PROTECTIONS;
use coracle_registry::{ApiError, Request};
use coracle_schema::Value;

use crate::access::admission::Plugin;

pub(crate) struct StorageObjectInUseProtection;

fn finalizer(request: &Request<'_>) -> Option<&'static str> {
    PROTECTIONS.iter().find(|protection| request.creates(protection.collection)).map(|protection| protection.finalizer)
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
