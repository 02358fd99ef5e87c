//! Binding: the request that assigns a pod to a node. It is acted on, and never stored.

use coracle_schema::Cursor;

use crate::{FieldErrors, Resource, Strategy, Verb};

pub(super) fn resource() -> Resource {
    Resource { verbs: vec![Verb::Create], ..Resource::namespaced("v1", "Binding", "bindings", Binding) }
}

struct Binding;

impl Strategy for Binding {
    fn validate(&self, binding: &Cursor<'_>, errors: &mut FieldErrors) {
        let kind = binding.get("target.kind");
        if !matches!(kind.str(), "" | "Node") {
            errors.not_supported(&kind, &["Node", "<empty>"]);
        }
        errors.require(&binding.get("target.name"));
    }
}
