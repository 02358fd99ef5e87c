//! `certificates.k8s.io`: requests for certificates.

mod pem;
mod signing_request;
mod signing_status;

pub use self::pem::requested_user;
use crate::Resource;

pub(crate) fn resources() -> Vec<Resource> {
    vec![signing_request::resource()]
}
