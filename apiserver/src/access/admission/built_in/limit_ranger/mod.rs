//! LimitRanger: the defaults and the bounds that a namespace's LimitRanges set for pods and claims.

mod bounds;
mod defaults;

use async_trait::async_trait;
use coracle_registry::{ApiError, Operation, Request, Source};
use coracle_schema::{Cursor, Value};

use super::refusal::unless_any;
use crate::access::admission::Plugin;

const RANGES: Source = ("v1", "limitranges");

pub(crate) struct LimitRanger;

#[async_trait]
impl Plugin for LimitRanger {
    fn handles(&self, request: &Request<'_>) -> bool {
        let concerned = match (request.operation, request.target()) {
            (Operation::Create, ("pods", "")) | (Operation::Update, ("pods", "resize")) => true,
            (_, target) => request.writes() && target == ("persistentvolumeclaims", ""),
        };
        // A range that came later must not keep an object from losing its finalizers.
        concerned && request.before()["metadata"]["deletionTimestamp"].is_null()
    }

    async fn mutate(&self, request: &Request<'_>, object: &mut Value) -> Result<(), ApiError> {
        if request.target().0 == "pods" {
            for range in request.all(RANGES).await? {
                defaults::fill(&mut request.editor(object), &Cursor::untyped(&range));
            }
        }
        Ok(())
    }

    async fn validate(&self, request: &Request<'_>, object: &Value) -> Result<(), ApiError> {
        let breaches = if request.target().0 == "pods" { bounds::of_pod } else { bounds::of_claim };
        for range in request.all(RANGES).await? {
            let (view, items) = (request.read(object), Cursor::untyped(&range).get("spec.limits").items());
            unless_any(items.flat_map(|item| breaches(&view, &item))).map_err(|why| request.forbid(object, why))?;
        }
        Ok(())
    }
}
