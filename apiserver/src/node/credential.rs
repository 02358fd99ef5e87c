//! Who the server is to kubelets, unless it is given a certificate.
//!
//! A node chooses the address to which the certificate is shown, and could name this very server. So its user is no
//! administrator: it may use kubelets' APIs and nothing else.

use crate::auth::{About, Question};

pub(super) const KUBELET_CLIENT: &str = "system:coracle:kubelet-client";

/// The subresources of its Node by which a kubelet authorizes a caller.
const KUBELET_APIS: [&str; 8] = ["checkpoint", "configz", "healthz", "log", "metrics", "pods", "proxy", "stats"];

/// Whether a kubelet is asking about a call from this server. That holds in every authorization mode.
pub(crate) fn is_own_kubelet_call(question: &Question<'_>) -> bool {
    question.user.name == KUBELET_CLIENT
        && matches!(&question.about, About::Resource(asked)
            if asked.group.is_empty() && asked.resource == "nodes" && KUBELET_APIS.contains(&asked.subresource))
}
