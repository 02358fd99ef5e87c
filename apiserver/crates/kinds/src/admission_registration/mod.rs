//! `admissionregistration.k8s.io`: webhooks and policies that judge requests.

mod client_config;
mod expressions;
mod matching;
mod policy;
mod policy_binding;
mod webhook;

pub(crate) use self::client_config::validate as validate_client_config;
use crate::Resource;

const API_VERSION: &str = "admissionregistration.k8s.io/v1";
const FAILURE_POLICIES: &[&str] = &["Fail", "Ignore"];

pub(crate) fn resources() -> Vec<Resource> {
    [webhook::mutating(), policy::resource(), policy_binding::resource(), webhook::validating()]
        .map(|resource| Resource { standard_finalizers: false, unconditional_update: false, ..resource })
        .map(|resource| resource.categories(&["api-extensions"]))
        .into()
}
