//! AlwaysPullImages: a pod cannot use a private image just because another pod has brought it to the node.

use std::collections::HashSet;

use async_trait::async_trait;
use coracle_kinds::FieldErrors;
use coracle_registry::{ApiError, Request};
use coracle_schema::Value;

use super::pod_spec::containers;
use crate::access::admission::Plugin;

pub(crate) struct AlwaysPullImages;

/// An update of a pod from before the plugin must not fail over a field that cannot change.
fn has_new_image(request: &Request<'_>, pod: &Value) -> bool {
    let known: HashSet<&str> = containers(&request.read(request.before())).map(|it| it.get("image").str()).collect();
    containers(&request.read(pod)).any(|container| !known.contains(container.get("image").str()))
}

#[async_trait]
impl Plugin for AlwaysPullImages {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.writes() && request.target() == ("pods", "")
    }

    async fn mutate(&self, request: &Request<'_>, pod: &mut Value) -> Result<(), ApiError> {
        if has_new_image(request, pod) {
            let mut pod = request.editor(pod);
            for list in ["spec.initContainers", "spec.containers", "spec.ephemeralContainers"] {
                pod.each(list, |container| container.set("imagePullPolicy", "Always"));
            }
            pod.each("spec.volumes", |volume| volume.with("image", |image| image.set("pullPolicy", "Always")));
        }
        Ok(())
    }

    async fn validate(&self, request: &Request<'_>, pod: &Value) -> Result<(), ApiError> {
        if !has_new_image(request, pod) {
            return Ok(());
        }
        let (view, mut errors) = (request.read_with_paths(pod), FieldErrors::default());
        let of_volumes = view.get("spec.volumes").items().filter_map(|it| it.get("image.pullPolicy").present());
        for policy in containers(&view).map(|container| container.get("imagePullPolicy")).chain(of_volumes) {
            errors.one_of(&policy, &["Always"]);
        }
        if errors.is_empty() { Ok(()) } else { Err(request.forbid(pod, errors)) }
    }
}
