//! `storage.k8s.io`: storage classes and CSI.

mod csi_driver;
mod csi_node;
mod csi_storage_capacity;
mod parameters;
mod storage_class;
mod volume_attachment;
mod volume_attributes_class;

use crate::{Release, Resource};

const API_VERSION: &str = "storage.k8s.io/v1";

pub(crate) fn resources(release: Release) -> Vec<Resource> {
    vec![
        csi_driver::resource(release),
        csi_node::resource(),
        csi_storage_capacity::resource(),
        storage_class::resource(),
        volume_attachment::resource(),
        volume_attributes_class::resource(),
    ]
}
