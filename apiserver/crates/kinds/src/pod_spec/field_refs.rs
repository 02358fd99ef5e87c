//! The downward API: references to a pod's own fields and to a container's resources.

use coracle_schema::Cursor;

use crate::FieldErrors;
use crate::rules::{names, resources};

pub(super) const IN_VARIABLES: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
pub(super) const IN_FILES: &[&str] =
    &["metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"];
/// Known, which makes for another cause, but of no use anywhere.
const NOWHERE: &[&str] = &["spec.restartPolicy", "spec.schedulerName", "status.phase"];

const RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.ephemeral-storage",
    "limits.memory",
    "requests.cpu",
    "requests.ephemeral-storage",
    "requests.memory",
];
const BYTE_DIVISORS: &[&str] = &["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];

pub(super) fn validate_field(reference: &Cursor<'_>, allowed: &[&str], errors: &mut FieldErrors) {
    let (version, field) = (reference.get("apiVersion").str(), reference.get("fieldPath"));
    if !errors.require(&field) {
        return;
    }
    let text = field.str();
    let subscripted = text.strip_suffix("']").and_then(|rest| rest.split_once("['")).filter(|(map, _)| !map.is_empty());
    let name = if text == "spec.host" { "spec.nodeName" } else { text };
    let problem = match subscripted {
        _ if version != "v1" => format!("unsupported pod version: {version}"),
        Some(("metadata.labels", key)) => return errors.check_text(reference, key, names::qualified_name),
        Some(("metadata.annotations", key)) => {
            return errors.check_text(reference, key, |key| names::qualified_name(&key.to_lowercase()));
        }
        Some(_) => format!("field label does not support subscript: {text}"),
        None if allowed.contains(&name) => return,
        None if [IN_VARIABLES, IN_FILES, NOWHERE].iter().any(|known| known.contains(&name)) => {
            return errors.not_supported(&Cursor::untyped(&name.into()).at(&field), allowed);
        }
        None => format!("field label not supported: {text}"),
    };
    errors.invalid(&field, format_args!("error converting fieldPath: {problem}"));
}

pub(super) fn validate_resource(reference: &Cursor<'_>, errors: &mut FieldErrors) {
    let resource = reference.get("resource");
    if errors.require(&resource) && measured(resource.str()).is_none() {
        errors.not_supported(&resource, RESOURCES);
    }
    validate_divisor(reference, errors);
}

/// A file belongs to no container, so its reference has to name one.
pub(super) fn validate_resource_in_file(reference: &Cursor<'_>, errors: &mut FieldErrors) {
    if errors.require(&reference.get("containerName")) {
        validate_resource(reference, errors);
    } else {
        validate_divisor(reference, errors);
    }
}

/// What a supported reference measures, as messages call it.
fn measured(reference: &str) -> Option<&'static str> {
    match reference.strip_prefix("limits.").or(reference.strip_prefix("requests."))? {
        "cpu" => Some("cpu"),
        "memory" => Some("memory"),
        "ephemeral-storage" => Some("local ephemeral storage"),
        other => resources::is_huge_pages(other).then_some("hugepages"),
    }
}

fn validate_divisor(reference: &Cursor<'_>, errors: &mut FieldErrors) {
    let (resource, divisor) = (reference.get("resource").str(), reference.get("divisor"));
    let Some(what) = measured(resource) else { return };
    let (allowed, joint) = if what == "cpu" { (&["1m", "1"][..], " and ") } else { (BYTE_DIVISORS, ", ") };
    if !resources::amount(&divisor).is_zero() && !allowed.contains(&divisor.str()) {
        let rule = format!("only divisor's values {} are supported with the {what} resource", allowed.join(joint));
        errors.invalid_value(divisor, resource, rule);
    }
}
