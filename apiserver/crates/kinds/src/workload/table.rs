//! The columns and cells that workloads share.

use coracle_schema::{Cursor, Value};
use jiff::Timestamp;

use crate::columns::{self, Column};
use crate::selector::LabelSelector;

pub(crate) const CONTAINERS: Column = Column::string("Containers", "The names of the containers of each pod.").wide();
pub(crate) const IMAGES: Column = Column::string("Images", "The images of the containers of each pod.").wide();
pub(crate) const SELECTOR: Column = Column::string("Selector", "The labels by which pods are counted in.").wide();
pub(crate) const READY: Column = Column::string("Ready", "The ready pods, and how many there should be.");

/// The columns of a ReplicaSet or ReplicationController.
pub(crate) const REPLICA_COLUMNS: &[Column] = &[
    columns::NAME,
    Column::integer("Desired", "How many pods there should be."),
    Column::integer("Current", "How many pods there are."),
    Column::integer("Ready", "How many pods are ready."),
    columns::AGE,
    CONTAINERS,
    IMAGES,
    SELECTOR,
];

pub(crate) fn replica_cells(object: &Cursor<'_>, now: Timestamp, selector: Value) -> Vec<Value> {
    let counts = ["spec.replicas", "status.replicas", "status.readyReplicas"].map(|path| object.get(path).int().into());
    row(object, counts, now, super::TEMPLATE, Some(selector))
}

/// The name, the kind's `own` cells, the age, and the wide cells for the pod template at the given path.
pub(crate) fn row(
    object: &Cursor<'_>,
    own: impl IntoIterator<Item = Value>,
    now: Timestamp,
    template: &str,
    selector: Option<Value>,
) -> Vec<Value> {
    let mut cells = vec![columns::name(object)];
    cells.extend(own);
    cells.push(columns::age(object, now));
    cells.extend(containers(&object.get(template)));
    cells.extend(selector);
    cells
}

/// The names and the images.
pub(crate) fn containers(template: &Cursor<'_>) -> [Value; 2] {
    let containers = template.get("spec.containers");
    ["name", "image"]
        .map(|field| containers.items().map(|one| one.get(field).str()).collect::<Vec<_>>().join(",").into())
}

pub(crate) fn ready(object: &Cursor<'_>) -> Value {
    format!("{}/{}", object.get("status.readyReplicas").int(), object.get("spec.replicas").int()).into()
}

pub(crate) fn selector(selector: &Cursor<'_>) -> Value {
    LabelSelector::from_object(selector)
        .map_or("<error>".into(), |selector| columns::or_none(selector.to_string()).into())
}

/// A map of labels as `a=b,c=d`.
pub(crate) fn label_pairs(labels: &Cursor<'_>) -> String {
    labels.entries().map(|(key, value)| format!("{key}={}", value.str())).collect::<Vec<_>>().join(",")
}
