//! NodeDeclaredFeatureValidator and PodResizeValidator: a resize that the pod's node could never carry out is refused.

use async_trait::async_trait;
use coracle_kinds::Feature;
use coracle_registry::{ApiError, Request, meta};
use coracle_schema::{Cursor, Quantity, Value};

use crate::access::admission::Plugin;
use coracle_kinds::amounts;

pub(crate) struct NodeDeclaredFeatureValidator;

#[async_trait]
impl Plugin for NodeDeclaredFeatureValidator {
    /// No other write can change what needs a feature.
    fn handles(&self, request: &Request<'_>) -> bool {
        request.target() == ("pods", "resize")
            && request.endpoint.registry().release().has(Feature::NodeDeclaredFeatures)
    }

    async fn validate(&self, request: &Request<'_>, pod: &Value) -> Result<(), ApiError> {
        let mut needed = needed_features(&request.read(pod), &request.read(request.before()));
        if needed.is_empty() {
            return Ok(());
        }
        let Some(node) = affected_node(request, pod).await? else { return Ok(()) };
        needed
            .retain(|feature| !node["status"]["declaredFeatures"].items().iter().any(|declared| declared == *feature));
        if needed.is_empty() {
            return Ok(());
        }
        let (features, name) = (needed.join(", "), meta(&node, "name"));
        let why = format!("pod update requires features {features} which are not available on node {name:?}");
        Err(request.forbid(pod, why))
    }
}

fn needed_features(pod: &Cursor<'_>, old: &Cursor<'_>) -> Vec<&'static str> {
    let resizes = |new: &Cursor<'_>, old: &Cursor<'_>| !new.get("resources").same(&old.get("resources"));
    let (spec, old) = (pod.get("spec"), old.get("spec"));
    let mut init_containers = spec.get("initContainers").items().zip(old.get("initContainers").items());
    let of_init = init_containers.any(|(new, old)| old.get("restartPolicy").str() != "Always" && resizes(&new, &old));
    let features = [
        resizes(&spec, &old).then_some("InPlacePodLevelResourcesVerticalScaling"),
        of_init.then_some("InPlacePodVerticalScalingInitContainers"),
    ];
    features.into_iter().flatten().collect()
}

pub(crate) struct PodResizeValidator;

#[async_trait]
impl Plugin for PodResizeValidator {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.target() == ("pods", "resize")
    }

    async fn validate(&self, request: &Request<'_>, pod: &Value) -> Result<(), ApiError> {
        let Some(node) = affected_node(request, pod).await? else { return Ok(()) };
        let refusal = |cause: &str, why: String| Err(request.forbid(pod, why).with_cause(cause, "", ""));
        if let Some(os) = node["metadata"]["labels"]["kubernetes.io/os"].as_str().filter(|os| *os != "linux") {
            let why = format!("pod resize is only supported on linux nodes, node {:?} is {os:?}", meta(&node, "name"));
            return refusal("UnsupportedPlatform", why);
        }
        match shortages(&request.read(pod).get("spec"), &Cursor::untyped(&node).get("status.allocatable")).join("; ") {
            none if none.is_empty() => Ok(()),
            some => refusal("NodeCapacity", format!("node didn't have enough allocatable resources: {some}")),
        }
    }
}

/// What the node would lack even with no other pod on it.
fn shortages(spec: &Cursor<'_>, allocatable: &Cursor<'_>) -> Vec<String> {
    let mut requests = amounts::of_pod(spec, amounts::REQUESTS);
    for (name, overhead) in amounts::read(&spec.get("overhead")) {
        amounts::add(&mut requests, &name, overhead);
    }
    let shortage = |name: &str, shown: fn(&Quantity) -> i64| {
        let there = allocatable.key(name).quantity().unwrap_or_default();
        let wanted = requests.get(name).filter(|wanted| **wanted > there)?;
        Some(format!("{name}, requested: {}, allocatable: {}", shown(wanted), shown(&there)))
    };
    [shortage("cpu", Quantity::milli_value), shortage("memory", Quantity::value)].into_iter().flatten().collect()
}

/// `None` if the pod has no node yet, or if its spec stays the same.
async fn affected_node(request: &Request<'_>, pod: &Value) -> Result<Option<Value>, ApiError> {
    let changes = pod["metadata"]["generation"] != request.before()["metadata"]["generation"];
    let Some(name) = pod["spec"]["nodeName"].as_str().filter(|_| changes) else { return Ok(None) };
    let node = request.find(("v1", "nodes"), name).await?;
    node.ok_or_else(|| request.forbid(pod, format_args!("node {name:?} not found"))).map(Some)
}
