//! The way to kubelets, and to the pods, Services and nodes behind the `proxy` subresources.

mod config;

mod targets;

use std::sync::Arc;

use coracle_registry::{ApiError, Reason, Registry};
use coracle_schema::Value;

pub use config::KubeletConfig;

pub(crate) use targets::ProxyTarget;

use crate::base::StartError;
use crate::base::pki::Identity;
use crate::base::values::{items, text};
use crate::net::outbound::{Credentials, Direct, Tls};

pub(crate) struct Nodes {
    config: KubeletConfig,
    kubelet: Arc<Tls>,
    /// Also for pods, which have no certificate that could be checked.
    unverified: Arc<Tls>,
    /// Shown to kubelets, and to nothing else.
    credentials: Arc<Credentials>,
}

impl Nodes {
    /// `authority` issues the client certificate if none is given.
    pub(crate) fn load(config: &KubeletConfig, authority: &Identity) -> Result<Self, StartError> {
        config.check()?;
        Ok(Nodes {
            config: config.clone(),
            credentials: Arc::new(config.credentials(authority)?),
            kubelet: Arc::new(Tls::new(config.authorities()?, None)),
            unverified: Arc::new(Tls::unverified()),
        })
    }

    pub(crate) async fn kubelet(&self, registry: &Arc<Registry>, node: &str, verify: bool) -> Result<Direct, ApiError> {
        let node = read(registry, "nodes", "", node).await?;
        if node["metadata"]["labels"]["coracle.dev/simulated"] == "true" {
            let name = text(&node["metadata"]["name"]);
            return Err(ApiError::bad_request(format_args!("the node {name} is simulated, and nothing runs there")));
        }
        let addresses = || items(&node["status"]["addresses"]);
        let mut preferred = self.config.preferred_address_types.iter();
        let Some(address) = preferred.find_map(|wanted| addresses().find(|address| address["type"] == *wanted)) else {
            let known: Vec<_> =
                addresses().map(|one| format!("{{{} {}}}", text(&one["type"]), text(&one["address"]))).collect();
            let message = format!("no preferred addresses found; known addresses: [{}]", known.join(" "));
            return Err(ApiError::new(Reason::Unknown, message));
        };
        Ok(Direct {
            host: text(&address["address"]).to_owned(),
            port: port(&node["status"]["daemonEndpoints"]["kubeletEndpoint"]["Port"]).unwrap_or(self.config.port),
            checked: Vec::new(),
            tls: Some(if verify { &self.kubelet } else { &self.unverified }.clone()),
            credentials: self.credentials.clone(),
            timeout: self.config.timeout,
        })
    }
}

/// An object of the core group.
pub(crate) async fn read(
    registry: &Arc<Registry>,
    plural: &str,
    namespace: &str,
    name: &str,
) -> Result<Value, ApiError> {
    let endpoint = registry.endpoint("v1", plural)?;
    endpoint.find(namespace, name).await?.ok_or_else(|| ApiError::not_found(endpoint.subject(name)))
}

/// The container that was asked for, or the only one.
pub(crate) fn container<'a>(pod: &'a Value, asked: &'a str) -> Result<&'a str, ApiError> {
    let names = |list: &'static str| items(&pod["spec"][list]).map(|container| text(&container["name"]));
    let all: Vec<&str> = ["initContainers", "containers", "ephemeralContainers"].into_iter().flat_map(names).collect();
    let pod_name = text(&pod["metadata"]["name"]);
    match (asked, names("containers").collect::<Vec<_>>().as_slice()) {
        ("", [only]) => Ok(only),
        ("", _) => Err(ApiError::bad_request(format_args!(
            "a container name must be specified for pod {pod_name}, choose one of: [{}]",
            all.join(" ")
        ))),
        _ if all.contains(&asked) => Ok(asked),
        _ => Err(ApiError::bad_request(format_args!("container {asked} is not valid for pod {pod_name}"))),
    }
}

fn port(value: &Value) -> Option<u16> {
    value.as_u64()?.try_into().ok().filter(|&port| port > 0)
}
