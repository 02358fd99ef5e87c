//! `rbac.authorization.k8s.io`: roles and their bindings.

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    Vec::new()
}
