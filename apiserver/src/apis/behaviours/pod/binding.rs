//! Assigns a pod to a node, once.

use coracle_kinds::rules::names::path_segment_name;
use coracle_kinds::{Feature, FieldErrors, validate_bound_annotations};
use coracle_registry::{ApiError, Call, Exempt, Subject, meta};
use coracle_runtime::conditions;
use coracle_schema::{Cursor, Editor, Value, json};

use super::amend;

pub(super) async fn bind(pods: &Exempt, call: &Call, binding: &Value) -> Result<(), ApiError> {
    check(pods, &call.name, binding)?;
    let (name, release) = (call.name.as_str(), pods.registry().release());
    let amended = amend(pods, call, |pod| {
        for (field, label) in [("uid", "UID"), ("resourceVersion", "ResourceVersion")] {
            let (expected, actual) = (meta(binding, field), meta(pod.view().value(), field));
            if !expected.is_empty() && expected != actual {
                let why = format!("{label} in precondition: {expected}, {label} in object meta: {actual}");
                return Err(ApiError::conflict(pods.subject(name), format_args!("Precondition failed: {why}")));
            }
        }
        if let Some(why) = obstacle(&pod.view()) {
            let subject = Subject { group: "", kind: "pods/binding", name };
            return Err(ApiError::conflict(subject, format_args!("pod {name} {why}")));
        }
        pod.set("spec.nodeName", binding["target"]["name"].clone());
        if release.has(Feature::ClearingNominatedNodeNameAfterBinding) {
            pod.remove("status.nominatedNodeName");
        }
        if release.has(Feature::PodTopologyLabelsAdmission) {
            hand_on(binding, "metadata.labels", pod);
        }
        if !binding["metadata"]["annotations"].is_null() {
            let (old, mut errors) = (pod.view().value().clone(), FieldErrors::under(release));
            hand_on(binding, "metadata.annotations", pod);
            // That drops the retired annotations, which no other write can set either.
            pods.resource().strategy.set_defaults(pod, release);
            let ty = &pods.resource().stored_ty;
            validate_bound_annotations(&Cursor::new(pod.view().value(), ty), &Cursor::new(&old, ty), &mut errors);
            if !errors.is_empty() {
                return Err(ApiError::invalid(Subject { kind: "Binding", ..Subject::default() }, &errors));
            }
        }
        conditions::put(pod.value_mut(), json!({"type": "PodScheduled", "status": "True"}));
        Ok(())
    });
    amended.await.map(drop)
}

fn hand_on(binding: &Value, map: &str, pod: &mut Editor<'_>) {
    for (key, value) in Cursor::untyped(binding).get(map).entries() {
        pod.insert(map, key, value.value().clone());
    }
}

fn check(pods: &Exempt, name: &str, binding: &Value) -> Result<(), ApiError> {
    let bindings = pods.registry().endpoint("v1", "bindings")?;
    let resource = bindings.resource();
    let mut errors = FieldErrors::under(pods.registry().release());
    resource.strategy.validate(&Cursor::new(binding, &resource.ty), &mut errors);
    if !errors.is_empty() {
        return Err(ApiError::invalid(Subject::kind(resource, name), &errors));
    }
    // A POST to `bindings` has the pod's name only in its body.
    match path_segment_name(name, false).join(";") {
        _ if name.is_empty() => Err(ApiError::bad_request("Name parameter required.")),
        problems if problems.is_empty() => Ok(()),
        problems => Err(ApiError::bad_request(format_args!("Name parameter invalid: {name:?}: {problems}"))),
    }
}

fn obstacle(pod: &Cursor<'_>) -> Option<String> {
    if pod.get("metadata.deletionTimestamp").exists() {
        Some("is being deleted, cannot be assigned to a host".to_owned())
    } else if let Some(node) = pod.get("spec.nodeName").opt_str() {
        Some(format!("is already assigned to node {node:?}"))
    } else {
        pod.get("spec.schedulingGates").exists().then(|| "has non-empty .spec.schedulingGates".to_owned())
    }
}
