//! The objects besides pods and nodes that decisions look up.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use coracle_cluster::Outline;
use coracle_schema::Text;

use crate::devices::Programs;
use crate::digest::{Claim, Excerpt, Volume};

/// By `namespace/name`, or `name`.
pub type Table<T> = BTreeMap<Text, Arc<T>>;

#[derive(Default)]
pub struct Catalog {
    pub namespaces: Table<Outline>,
    pub services: Table<Outline>,
    pub replica_sets: Table<Outline>,
    pub replication_controllers: Table<Outline>,
    pub stateful_sets: Table<Outline>,
    pub budgets: Table<Excerpt>,

    pub claims: Table<Claim>,
    pub volumes: Table<Volume>,
    pub storage_classes: Table<Excerpt>,
    pub csi_drivers: Table<Excerpt>,
    pub csi_nodes: Table<Excerpt>,
    pub capacities: Table<Excerpt>,
    pub attachments: Table<Outline>,

    pub device_claims: Table<Excerpt>,
    pub device_classes: Table<Excerpt>,
    pub device_slices: Table<Excerpt>,
    pub device_taint_rules: Table<Excerpt>,
    pub programs: Programs,
    /// Whether the release lets devices stand in for extended resources.
    pub has_extended_devices: bool,
}

/// The entries of one namespace.
pub fn within<'a, T>(table: &'a BTreeMap<Text, T>, namespace: &str) -> impl Iterator<Item = &'a T> + use<'a, T> {
    // `0` is the character after `/`.
    let (first, end) = (format!("{namespace}/"), format!("{namespace}0"));
    table.range::<str, _>((Bound::Included(first.as_str()), Bound::Excluded(end.as_str()))).map(|(_, entry)| entry)
}
