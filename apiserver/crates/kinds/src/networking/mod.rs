//! The `networking.k8s.io` group.

mod ingress;
mod ingress_class;
mod ip_address;
mod network_policy;
mod reference;
mod service_cidr;

use crate::{Release, Resource};

const V1: &str = "networking.k8s.io/v1";

pub(crate) fn resources(release: Release) -> Vec<Resource> {
    vec![
        ingress_class::resource(),
        ingress::resource(),
        ip_address::resource(),
        network_policy::resource(),
        service_cidr::resource(release),
    ]
}
