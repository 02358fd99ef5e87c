//! `--allow-privileged=false`: privileged containers are invalid, in pods and in their templates.

use async_trait::async_trait;
use coracle_kinds::FieldErrors;
use coracle_registry::{ApiError, Request, Subject};
use coracle_schema::Value;

use super::pod_spec::{containers, template_path};
use crate::access::admission::Plugin;

const HOST_PROCESS: &str = "securityContext.windowsOptions.hostProcess";

pub(crate) struct NoPrivileges;

#[async_trait]
impl Plugin for NoPrivileges {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.writes()
            && match request.target() {
                ("pods", subresource) => ["", "ephemeralcontainers", "resize"].contains(&subresource),
                (collection, subresource) => subresource.is_empty() && template_path(collection).is_some(),
            }
    }

    async fn validate(&self, request: &Request<'_>, object: &Value) -> Result<(), ApiError> {
        let whole = request.read_with_paths(object);
        let pod = template_path(request.target().0).map_or(whole.clone(), |path| whole.get(path));
        let (spec, mut errors) = (pod.get("spec"), FieldErrors::default());
        for privileged in containers(&pod).map(|it| it.get("securityContext.privileged")).filter(|it| it.bool()) {
            errors.forbidden(privileged, "disallowed by cluster policy");
        }
        if containers(&pod).any(|it| it.get(HOST_PROCESS).opt_bool().unwrap_or(spec.get(HOST_PROCESS).bool())) {
            errors.forbidden(spec, "hostProcess containers are disallowed by cluster policy");
        }
        if errors.is_empty() {
            return Ok(());
        }
        Err(ApiError::invalid(Subject::kind(request.endpoint.resource(), request.name), &errors))
    }
}
