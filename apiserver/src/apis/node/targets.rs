//! Where a `proxy` subresource leads.
//!
//! Whoever writes a status chooses the address in it, so none that means this machine or its link is accepted.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use coracle_kinds::rules::network;
use coracle_registry::{ApiError, Reason, Registry};
use coracle_schema::Value;

use super::{Nodes, port, read};
use crate::base::values::{items, text};
use crate::net::outbound::{Direct, ready_endpoints};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct ProxyTarget {
    pub(crate) server: Direct,
    /// Whether it is shown the server's client certificate.
    pub(crate) is_kubelet: bool,
}

/// `NAME`, `NAME:PORT` or `SCHEME:NAME:PORT`. The scheme and the port may be empty.
struct Id<'a> {
    whole: &'a str,
    https: bool,
    name: &'a str,
    port: &'a str,
}

impl<'a> Id<'a> {
    fn parse(whole: &'a str) -> Option<Self> {
        let (scheme, name, port) = match *whole.split(':').collect::<Vec<_>>() {
            [name] => ("", name, ""),
            [name, port] => ("", name, port),
            [scheme @ ("" | "http" | "https"), name, port] => (scheme, name, port),
            _ => return None,
        };
        (!name.is_empty()).then_some(Id { whole, https: scheme == "https", name, port })
    }

    fn port_number(&self) -> Result<Option<u16>, ApiError> {
        let refusal = |_| ApiError::bad_request(format_args!("invalid port {:?} in {:?}", self.port, self.whole));
        Some(self.port).filter(|port| !port.is_empty()).map(|port| port.parse().map_err(refusal)).transpose()
    }
}

fn is_routable(ip: IpAddr) -> bool {
    let local = match ip.to_canonical() {
        IpAddr::V4(ip) => ip.is_link_local() || ip.is_broadcast(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    };
    let ip = ip.to_canonical();
    !(local || ip.is_loopback() || ip.is_unspecified() || ip.is_multicast())
}

fn routable(address: &Value) -> Option<IpAddr> {
    network::parse_ip(text(address)).filter(|&ip| is_routable(ip))
}

fn not_allowed() -> ApiError {
    ApiError::bad_request("address not allowed")
}

impl Nodes {
    pub(crate) async fn proxy_target(
        &self,
        registry: &Arc<Registry>,
        plural: &str,
        namespace: &str,
        id: &str,
    ) -> Result<ProxyTarget, ApiError> {
        let refusal = || ApiError::bad_request(format_args!("invalid {} request {id:?}", plural.trim_end_matches('s')));
        let id = Id::parse(id).ok_or_else(refusal)?;
        let (ip, port) = match plural {
            "nodes" => return self.node(registry, &id).await,
            "pods" => pod(registry, namespace, &id).await?,
            _ => service(registry, namespace, &id).await?,
        };
        Ok(self.stranger(&id, ip.to_string(), vec![ip], port))
    }

    fn stranger(&self, id: &Id<'_>, host: String, checked: Vec<IpAddr>, port: u16) -> ProxyTarget {
        let (tls, credentials) = (id.https.then(|| self.unverified.clone()), Arc::default());
        ProxyTarget {
            server: Direct { host, port, checked, tls, credentials, timeout: CONNECT_TIMEOUT },
            is_kubelet: false,
        }
    }

    async fn node(&self, registry: &Arc<Registry>, id: &Id<'_>) -> Result<ProxyTarget, ApiError> {
        let kubelet = self.kubelet(registry, id.name, true).await?;
        let found = tokio::net::lookup_host((kubelet.host.as_str(), 0)).await;
        let found = found.map_err(|error| ApiError::bad_request(format_args!("lookup {}: {error}", kubelet.host)))?;
        // These are also the addresses that are dialled: a second lookup could give others.
        let checked: Vec<IpAddr> = found.map(|address| address.ip()).collect();
        if checked.is_empty() || !checked.iter().all(|&ip| is_routable(ip)) {
            return Err(not_allowed());
        }
        Ok(match id.port_number()?.filter(|&port| port != kubelet.port) {
            Some(port) => self.stranger(id, kubelet.host, checked, port),
            None => ProxyTarget { server: Direct { checked, ..kubelet }, is_kubelet: true },
        })
    }
}

async fn pod(registry: &Arc<Registry>, namespace: &str, id: &Id<'_>) -> Result<(IpAddr, u16), ApiError> {
    let pod = read(registry, "pods", namespace, id.name).await?;
    let ip = routable(&pod["status"]["podIPs"][0]["ip"]).ok_or_else(not_allowed)?;
    let declared = || items(&pod["spec"]["containers"]).find_map(|one| port(&one["ports"][0]["containerPort"]));
    Ok((ip, id.port_number()?.or_else(declared).unwrap_or(if id.https { 443 } else { 80 })))
}

/// A ready endpoint, at random. It counts only if it is the address of a pod in the Service's namespace.
async fn service(registry: &Arc<Registry>, namespace: &str, id: &Id<'_>) -> Result<(IpAddr, u16), ApiError> {
    let unavailable = |message: String| ApiError::new(Reason::ServiceUnavailable, message);
    let port_name = match id.port.parse::<i64>() {
        Err(_) => id.port.to_owned(),
        Ok(number) => {
            let service = read(registry, "services", namespace, id.name).await?;
            let exposed = items(&service["spec"]["ports"]).find(|exposed| exposed["port"] == number);
            let missing = || unavailable(format!("no service port {number} found for service {:?}", id.name));
            text(&exposed.ok_or_else(missing)?["name"]).to_owned()
        }
    };
    let mut candidates = ready_endpoints(registry, namespace, id.name, &port_name).await?.unwrap_or_default();
    candidates.retain(|endpoint| endpoint.target["namespace"] == namespace);
    fastrand::shuffle(&mut candidates);
    let pods = registry.endpoint("v1", "pods")?;
    for endpoint in candidates {
        if let Some(ip) = routable(&endpoint.address.as_str().into())
            && let Some(pod) = pods.find(namespace, text(&endpoint.target["name"])).await?
            && items(&pod["status"]["podIPs"]).any(|own| own["ip"] == endpoint.address.as_str())
        {
            return Ok((ip, endpoint.port));
        }
    }
    Err(unavailable(format!("no endpoints available for service {:?}", id.name)))
}
