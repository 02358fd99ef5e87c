//! `admissionregistration.k8s.io`: webhooks and admission policies.

use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    Vec::new()
}
