//! `certificates.k8s.io`: requests for certificates, and the authorities to trust.

mod pem;
mod pod_certificate;
mod pod_request;
mod pod_status;
mod signing_request;
mod signing_status;
mod trust_bundle;

pub use self::pem::requested_user;
use crate::Resource;

const API_VERSION: &str = "certificates.k8s.io/v1";

pub(crate) fn resources() -> Vec<Resource> {
    vec![signing_request::resource(), trust_bundle::resource(), pod_request::resource()]
}
