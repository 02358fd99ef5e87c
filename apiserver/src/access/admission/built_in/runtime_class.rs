//! RuntimeClass: a pod takes on the overhead, the node selector and the tolerations of its runtime.

use async_trait::async_trait;
use coracle_registry::{ApiError, Request};
use coracle_schema::{Cursor, Editor, Value};

use super::tolerations::without_redundant;
use crate::access::admission::Plugin;

const MISMATCH: &str = "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead";

pub(crate) struct RuntimeClass;

#[async_trait]
impl Plugin for RuntimeClass {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.creates("pods")
    }

    async fn mutate(&self, request: &Request<'_>, pod: &mut Value) -> Result<(), ApiError> {
        let Some(class) = class_of(request, pod).await? else { return Ok(()) };
        let adopted = adopt(&mut request.editor(pod), &Cursor::untyped(&class));
        adopted.map_err(|why| request.forbid(pod, why))
    }

    async fn validate(&self, request: &Request<'_>, pod: &Value) -> Result<(), ApiError> {
        let class = class_of(request, pod).await?.unwrap_or_default();
        let own = request.read(pod).get("spec.overhead");
        let why = match Cursor::untyped(&class).get("overhead").present() {
            Some(overhead) if !own.same(&overhead.get("podFixed")) => MISMATCH,
            None if own.exists() => {
                "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead"
            }
            _ => return Ok(()),
        };
        Err(request.forbid(pod, why))
    }
}

async fn class_of(request: &Request<'_>, pod: &Value) -> Result<Option<Value>, ApiError> {
    let Some(name) = pod["spec"]["runtimeClassName"].as_str() else { return Ok(None) };
    match request.find(("node.k8s.io/v1", "runtimeclasses"), name).await? {
        None => Err(request.forbid(pod, format_args!("pod rejected: RuntimeClass {name:?} not found"))),
        class => Ok(class),
    }
}

fn adopt(pod: &mut Editor<'_>, class: &Cursor<'_>) -> Result<(), String> {
    if let Some(fixed) = class.get("overhead.podFixed").present() {
        if !pod.get("spec.overhead").is_empty() && !pod.get("spec.overhead").same(&fixed) {
            return Err(MISMATCH.to_owned());
        }
        pod.set("spec.overhead", fixed.value().clone());
    }
    let Some(scheduling) = class.get("scheduling").present() else { return Ok(()) };
    for (key, wanted) in scheduling.get("nodeSelector").entries().map(|(key, value)| (key, value.str())) {
        if let Some(own) = pod.get("spec.nodeSelector").key(key).opt_str().filter(|own| *own != wanted) {
            return Err(format!(
                "conflict: runtimeClass.scheduling.nodeSelector[{key}] = {wanted}; pod.spec.nodeSelector[{key}] = {own}"
            ));
        }
        pod.insert("spec.nodeSelector", key, wanted);
    }
    let all = pod.get("spec.tolerations").items().chain(scheduling.get("tolerations").items());
    let all: Vec<&Value> = all.map(|toleration| toleration.value()).collect();
    let merged = without_redundant(&all);
    if !merged.is_empty() {
        pod.set("spec.tolerations", merged);
    }
    Ok(())
}
