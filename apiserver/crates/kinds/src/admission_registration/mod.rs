//! `admissionregistration.k8s.io`: webhooks and policies that judge or change requests.

mod client_config;
mod expressions;
mod matching;
mod mutation;
mod policy;
mod policy_binding;
mod reserved_names;
mod webhook;

pub(crate) use self::client_config::validate as validate_client_config;
use crate::Resource;

const API_VERSION: &str = "admissionregistration.k8s.io/v1";
const FAILURE_POLICIES: &[&str] = &["Fail", "Ignore"];
const REINVOCATION_POLICIES: &[&str] = &["IfNeeded", "Never"];

pub(crate) fn resources() -> Vec<Resource> {
    let mutating = [policy::mutating(), policy_binding::mutating(), webhook::mutating()];
    let validating = [policy::validating(), policy_binding::validating(), webhook::validating()];
    (mutating.into_iter().chain(validating))
        .map(|resource| Resource { standard_finalizers: false, unconditional_update: false, ..resource })
        .map(|resource| resource.categories(&["api-extensions"]))
        .collect()
}
