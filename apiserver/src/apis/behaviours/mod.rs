//! The behaviours of the built-in kinds, but for those of Services.

mod authentication;
mod component_status;
mod device_claim;
mod namespace;
mod pod;
mod pod_certificate_request;
mod trial;

use std::sync::Arc;

use coracle_registry::{Behaviours, Exemption};

use crate::access::AccessHandle;

pub(crate) fn built_in(access: &AccessHandle, exemption: Exemption) -> Behaviours {
    let mut all = Behaviours::default();
    all.add("componentstatuses", Arc::new(component_status::ComponentStatus));
    all.add(crate::apis::custom::COLLECTION, Arc::new(crate::apis::custom::DefinitionBehaviour));
    all.add("serviceaccounts", Arc::new(authentication::TokenRequest(access.clone())));
    all.add("tokenreviews.authentication.k8s.io", Arc::new(authentication::TokenReview(access.clone())));
    all.add("selfsubjectreviews.authentication.k8s.io", Arc::new(authentication::SelfSubjectReview));
    all.add("namespaces", Arc::new(namespace::Namespace));
    all.add("resourceclaims.resource.k8s.io", Arc::new(device_claim::DeviceClaim));
    all.add("resourceclaimtemplates.resource.k8s.io", Arc::new(device_claim::DeviceClaim));
    all.add("podcertificaterequests.certificates.k8s.io", Arc::new(pod_certificate_request::PodCertificateRequest));
    crate::access::add_behaviours(&mut all, access);
    all.add("pods", Arc::new(pod::PodActions(exemption)));
    let param_access = Arc::new(crate::access::admission::ParamAccess);
    all.add("mutatingadmissionpolicies.admissionregistration.k8s.io", param_access.clone());
    all.add("mutatingadmissionpolicybindings.admissionregistration.k8s.io", param_access.clone());
    all.add("validatingadmissionpolicies.admissionregistration.k8s.io", param_access.clone());
    all.add("validatingadmissionpolicybindings.admissionregistration.k8s.io", param_access);
    all.add("bindings", Arc::new(pod::PodActions(exemption)));
    all
}
