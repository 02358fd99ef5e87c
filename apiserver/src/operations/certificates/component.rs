//! The stock components, and the users that the default roles expect them to be.

use std::str::FromStr;

use coracle_kinds::rules::names::dns_subdomain;

/// A stock component that runs on the server's machine.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Component {
    ControllerManager,
    Scheduler,
    Proxy,
    /// With the name of its Node.
    Kubelet(String),
}

impl Component {
    pub(super) fn name(&self) -> &'static str {
        match self {
            Component::ControllerManager => "kube-controller-manager",
            Component::Scheduler => "kube-scheduler",
            Component::Proxy => "kube-proxy",
            Component::Kubelet(_) => "kubelet",
        }
    }

    pub(super) fn user_and_groups(&self) -> (String, &'static [&'static str]) {
        match self {
            Component::Kubelet(node) => (format!("system:node:{node}"), &["system:nodes"]),
            _ => (format!("system:{}", self.name()), &[]),
        }
    }
}

/// The program's name, or `kubelet:NODE`.
impl FromStr for Component {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let found = match text.strip_prefix("kubelet:") {
            Some(node) => dns_subdomain(node).is_empty().then(|| Component::Kubelet(node.to_owned())),
            None => {
                [Self::ControllerManager, Self::Scheduler, Self::Proxy].into_iter().find(|each| each.name() == text)
            }
        };
        found.ok_or("give kube-controller-manager, kube-scheduler, kube-proxy, or kubelet:NODE with a DNS name")
    }
}
