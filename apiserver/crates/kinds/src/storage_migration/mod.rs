//! `storagemigration.k8s.io`: requests to write every object of a resource again.

mod migration;

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    vec![migration::resource()]
}
