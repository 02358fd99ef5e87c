//! Who the server is to kubelets, unless it is given a certificate.
//!
//! A node chooses the address to which the certificate is shown, and could name this very server. So its user is no
//! administrator: it may use kubelets' APIs and nothing else.

use coracle_registry::{About, AccessRequest};

pub(crate) const KUBELET_CLIENT: &str = "system:coracle:kubelet-client";

/// The subresources of its Node by which a kubelet authorizes a caller.
const KUBELET_APIS: [&str; 8] = ["checkpoint", "configz", "healthz", "log", "metrics", "pods", "proxy", "stats"];

/// Whether a kubelet is asking about a call from this server. That holds in every authorization mode.
pub(super) fn is_own_kubelet_call(access_request: &AccessRequest<'_>) -> bool {
    access_request.user.name == KUBELET_CLIENT
        && matches!(&access_request.about, About::Resource(asked)
            if asked.group.is_empty() && asked.resource == "nodes" && KUBELET_APIS.contains(&asked.subresource))
}
