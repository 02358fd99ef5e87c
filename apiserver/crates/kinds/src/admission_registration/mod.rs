//! `admissionregistration.k8s.io`: webhooks and policies that judge or change requests.

mod client_config;
mod expressions;
mod matching;
mod mutation;
mod policy;
mod policy_binding;
mod reserved_names;
mod type_check;
mod webhook;

pub use type_check::policy_warnings;

pub(crate) use self::client_config::validate as validate_client_config;
use crate::{Feature, Release, Resource};

const API_VERSION: &str = "admissionregistration.k8s.io/v1";
const FAILURE_POLICIES: &[&str] = &["Fail", "Ignore"];
const REINVOCATION_POLICIES: &[&str] = &["IfNeeded", "Never"];

pub(crate) fn resources(release: Release) -> Vec<Resource> {
    // Where they are generally available, the gate switches only their plugin.
    let gated = |it: Resource| if release.is_at_least(36) { it } else { it.behind(Feature::MutatingAdmissionPolicy) };
    let mutating = [gated(policy::mutating()), gated(policy_binding::mutating()), webhook::mutating()];
    let validating = [policy::validating(), policy_binding::validating(), webhook::validating()];
    (mutating.into_iter().chain(validating))
        .map(|resource| Resource { standard_finalizers: false, unconditional_update: false, ..resource })
        .map(|resource| resource.categories(&["api-extensions"]))
        .collect()
}
