//! CSIStorageCapacity: how much room a storage class has left within reach of some nodes.

use coracle_schema::Cursor;

use super::API_VERSION;
use crate::rules::{labels, names, node_selector, resources};
use crate::{FieldErrors, Release, Resource, Strategy};

pub(super) fn resource() -> Resource {
    let resource = Resource::namespaced(API_VERSION, "CSIStorageCapacity", "csistoragecapacities", Capacity);
    Resource { unconditional_update: false, ..resource }
}

struct Capacity;

impl Strategy for Capacity {
    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        labels::validate_selector(&object.get("nodeTopology"), errors);
        errors.check(&object.get("storageClassName"), names::dns_subdomain);
        resources::validate_non_negative(&object.get("capacity"), errors);
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate(object, errors);
        for field in ["nodeTopology", "storageClassName"] {
            errors.immutable(&object.get(field), &old.get(field));
        }
    }

    fn warnings(&self, object: &Cursor<'_>, _: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        let (topology, labels) = (object.get("nodeTopology"), object.get("nodeTopology.matchLabels"));
        let advice = |label| Some(format!("{}.{label}: {}", labels.path(), node_selector::label_deprecation(label)?));
        node_selector::term_warnings(&topology).into_iter().chain(labels.keys().filter_map(advice)).collect()
    }
}
