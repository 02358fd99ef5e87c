//! What a Service's type and policies call for.

use coracle_schema::Cursor;

/// The `clusterIP` of a Service that wants no address.
pub(super) const HEADLESS: &str = "None";

/// Which parts of a Service's spec are in play.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServiceShape {
    /// It has the cluster IP fields, as all but an ExternalName do.
    pub cluster_ips: bool,
    /// It asks for no address.
    pub headless: bool,
    /// Its ports may have node ports.
    pub node_ports: bool,
    /// A port without a node port gets one.
    pub automatic_node_ports: bool,
    pub health_check: bool,
    pub load_balancer: bool,
    /// Traffic from outside the cluster can reach it.
    pub exposed: bool,
}

impl ServiceShape {
    pub fn of(spec: &Cursor<'_>) -> Self {
        let kind = spec.get("type").str();
        let load_balancer = kind == "LoadBalancer";
        let node_ports = load_balancer || kind == "NodePort";
        let opted_out = load_balancer && spec.get("allocateLoadBalancerNodePorts").opt_bool() == Some(false);
        ServiceShape {
            cluster_ips: kind != "ExternalName",
            headless: spec.get("clusterIPs").strings().eq([HEADLESS]),
            node_ports,
            automatic_node_ports: node_ports && !opted_out,
            health_check: load_balancer && spec.get("externalTrafficPolicy").str() == "Local",
            load_balancer,
            exposed: node_ports || (kind == "ClusterIP" && !spec.get("externalIPs").is_empty()),
        }
    }
}
