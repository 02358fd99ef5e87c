//! Binding: the request that assigns a pod to a node. It is acted on, and never stored.

use coracle_schema::Cursor;

use crate::pod_spec::annotations;
use crate::rules::{labels, names};
use crate::{FieldErrors, Resource, Strategy, Verb};

pub(super) fn resource() -> Resource {
    Resource { verbs: vec![Verb::Create], ..Resource::namespaced("v1", "Binding", "bindings", Binding) }
}

struct Binding;

impl Strategy for Binding {
    fn validate(&self, binding: &Cursor<'_>, errors: &mut FieldErrors) {
        let kind = binding.get("target.kind");
        let is_node = matches!(kind.str(), "" | "Node");
        if !is_node {
            errors.not_supported(&kind, &["Node", "<empty>"]);
        }
        let name = binding.get("target.name");
        if errors.require(&name) && is_node {
            errors.check(&name, names::dns_subdomain);
        }
        labels::validate_annotations(&binding.get("metadata.annotations"), errors);
        labels::validate(&binding.get("metadata.labels"), errors);
    }
}

/// A Binding may give its pod only the annotations that an update could.
pub fn validate_bound_annotations(pod: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
    let all = pod.get("metadata.annotations");
    annotations::validate_unchanged(&all, &old.get("metadata.annotations"), errors);
    annotations::validate(&all, &pod.get("spec"), errors);
    labels::validate_annotations(&all, errors);
}
