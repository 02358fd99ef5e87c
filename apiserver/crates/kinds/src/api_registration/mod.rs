//! `apiregistration.k8s.io`: which server answers for a group version.

mod api_service;

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    vec![api_service::resource()]
}
