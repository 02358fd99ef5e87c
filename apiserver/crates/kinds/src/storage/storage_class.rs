//! StorageClass: how volumes are made for the claims that name it.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use coracle_schema::{Cursor, Editor, Value};
use jiff::Timestamp;

use super::{API_VERSION, parameters};
use crate::columns::{self, Column};
use crate::rules::{declared, names, node_selector};
use crate::{FieldErrors, Release, Resource, Strategy};

const DEFAULT_MARKS: [&str; 2] =
    ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];

const COLUMNS: &[Column] = &[
    columns::NAME,
    Column::string("Provisioner", "The driver that makes the volumes."),
    Column::string("ReclaimPolicy", "What happens to a volume when its claim is deleted."),
    Column::string("VolumeBindingMode", "Whether a volume is made at once or for the first pod."),
    Column::string("AllowVolumeExpansion", "Whether claims may grow."),
    columns::AGE,
];

pub(super) fn resource() -> Resource {
    let resource = Resource::cluster(API_VERSION, "StorageClass", "storageclasses", StorageClass);
    Resource { returns_deleted: true, ..resource }.short_names(&["sc"])
}

struct StorageClass;

impl Strategy for StorageClass {
    fn set_defaults(&self, object: &mut Editor<'_>, _: Release) {
        object.default("reclaimPolicy", "Delete");
        object.default("volumeBindingMode", "Immediate");
    }

    fn validate(&self, object: &Cursor<'_>, errors: &mut FieldErrors) {
        parameters::validate(object, "provisioner", errors);
        if !object.get("reclaimPolicy").is_empty() {
            errors.one_of(&object.get("reclaimPolicy"), &["Delete", "Retain"]);
        }
        errors.one_of(&object.get("volumeBindingMode"), &["Immediate", "WaitForFirstConsumer"]);
        let mut seen = BTreeSet::new();
        for expressions in topologies(object) {
            let topology = validate_topology(&expressions, errors);
            // The reference reports an empty term as a duplicate.
            if topology.is_empty() || !seen.insert(topology) {
                errors.duplicate_value(&expressions, "");
            }
        }
    }

    fn validate_update(&self, object: &Cursor<'_>, old: &Cursor<'_>, errors: &mut FieldErrors) {
        self.validate(object, errors);
        for field in ["parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"] {
            declared::immutable(&object.get(field), &old.get(field), errors);
        }
    }

    fn warnings(&self, object: &Cursor<'_>, _: Option<&Cursor<'_>>, _: Release) -> Vec<String> {
        let keys =
            topologies(object).flat_map(|expressions| expressions.items()).map(|expression| expression.get("key"));
        keys.filter_map(|key| Some(format!("{}: {}", key.path(), node_selector::label_deprecation(key.str())?)))
            .collect()
    }

    fn columns(&self) -> &[Column] {
        COLUMNS
    }

    fn cells(&self, object: &Cursor<'_>, now: Timestamp) -> Vec<Value> {
        let is_default = DEFAULT_MARKS.iter().any(|mark| object.get("metadata.annotations").key(mark).str() == "true");
        vec![
            format!("{}{}", object.get("metadata.name").str(), if is_default { " (default)" } else { "" }).into(),
            object.get("provisioner").str().into(),
            object.get("reclaimPolicy").str().into(),
            object.get("volumeBindingMode").str().into(),
            object.get("allowVolumeExpansion").bool().into(),
            columns::age(object, now),
        ]
    }
}

fn topologies<'a>(class: &Cursor<'a>) -> impl Iterator<Item = Cursor<'a>> + use<'a> {
    class.get("allowedTopologies").items().map(|term| term.get("matchLabelExpressions"))
}

/// Returns the values that the term allows for each label.
fn validate_topology<'a>(expressions: &Cursor<'a>, errors: &mut FieldErrors) -> BTreeMap<&'a str, BTreeSet<&'a str>> {
    let mut topology = BTreeMap::new();
    for expression in expressions.items() {
        let (key, values) = (expression.get("key"), expression.get("values"));
        errors.require(&values);
        let mut seen = HashSet::new();
        values.items().filter(|value| !seen.insert(value.str())).for_each(|value| errors.duplicate(&value));
        errors.check(&key, names::qualified_name);
        if topology.insert(key.str(), values.strings().collect()).is_some() {
            errors.duplicate(&key);
        }
    }
    topology
}
