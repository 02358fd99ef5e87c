//! The configuration that the units in `deploy/` read. What is the same on every machine is in the units themselves.

use coracle_schema::{Value, json};

use super::plan::Plan;
use crate::flags::listed;

pub const BOOTSTRAP: &str = "/etc/coracle/bootstrap.kubeconfig";
pub const JOINED_AUTHORITY: &str = "/etc/coracle/ca.crt";
pub const DROP_INS: &str = "/etc/coracle/kubelet.conf.d";
pub const BRIDGE: &str = "/etc/cni/net.d/90-coracle.conflist";
/// Pods cannot reach systemd-resolved's stub on loopback. This file lists the servers behind it.
pub const UPSTREAM_RESOLVERS: &str = "/run/systemd/resolve/resolv.conf";
/// The kubelet writes it once it has its certificate.
const JOINED_KUBECONFIG: &str = "/var/lib/kubelet/kubeconfig";
const OWN_AUTHORITY: &str = "/var/lib/coracle/pki/ca.crt";
const NOTICE: &str = "# Written by `coracle setup`, which replaces it on each run.";

fn kubeconfig(plan: &Plan, component: &str) -> String {
    if plan.joins {
        JOINED_KUBECONFIG.to_owned()
    } else {
        format!("/var/lib/coracle/components/{component}/kubeconfig")
    }
}

pub fn environment(plan: &Plan) -> String {
    let Plan { node_name, pods, services, .. } = plan;
    let address = |flag| plan.address.map(|address| format!(" --{flag}={address}")).unwrap_or_default();
    let mut kubelet = format!("--hostname-override={node_name} --kubeconfig={}", kubeconfig(plan, "kubelet"));
    kubelet += &address("node-ip");
    let notice = format!("{NOTICE} Your own flags go in /etc/default/coracle.");
    if plan.joins {
        return format!("{notice}\nSETUP_KUBELET=\"{kubelet} --bootstrap-kubeconfig={BOOTSTRAP}\"\n");
    }
    let wildcard = if services.iter().all(|range| range.addr().is_ipv4()) { "0.0.0.0" } else { "::" };
    let (pods, range) =
        (format!("--cluster-cidr={}", listed(pods)), format!("--service-cluster-ip-range={}", listed(services)));
    let mut server = format!("--bind-address={wildcard}{} {range}", address("advertise-address"));
    server += &format!(" --kubelet-certificate-authority={OWN_AUTHORITY} --kubelet-approve-serving-certificates");
    server += &format!(" --component-credentials=kube-proxy,kubelet:{node_name}");
    server += &match plan.has_stock_components {
        true => ",kube-controller-manager,kube-scheduler".to_owned(),
        false => format!(" --control-plane --allocate-node-cidrs {pods}"),
    };
    server += &plan.cluster_name.as_ref().map(|name| format!(" --cluster-name={name}")).unwrap_or_default();
    server += &plan.minor.map(|minor| format!(" --emulated-version={minor}")).unwrap_or_default();
    format!(
        "{notice}\nSETUP_CORACLE=\"{server}\"\nSETUP_CONTROLLER_MANAGER=\"{pods} {range}\"\nSETUP_KUBELET=\"{kubelet}\"\n"
    )
}

fn yaml(document: &Value) -> String {
    format!("{NOTICE}\n{}", String::from_utf8_lossy(&coracle_schema::yaml::encode(document)))
}

pub fn kubelet(plan: &Plan, has_resolved: bool) -> String {
    let authority = if plan.joins { JOINED_AUTHORITY } else { OWN_AUTHORITY };
    yaml(&json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {
            "anonymous": {"enabled": false},
            "webhook": {"enabled": true},
            "x509": {"clientCAFile": authority},
        },
        "authorization": {"mode": "Webhook"},
        "cgroupDriver": "systemd",
        "clusterDNS": [plan.dns],
        "clusterDomain": "cluster.local",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        "failSwapOn": false,
        "resolvConf": if has_resolved { UPSTREAM_RESOLVERS } else { "/etc/resolv.conf" },
        // On the server's own machine coracle renews it, which also works after it has expired.
        "rotateCertificates": plan.joins,
        "serverTLSBootstrap": true,
    }))
}

pub fn proxy(plan: &Plan) -> String {
    yaml(&json!({
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "clientConnection": {"kubeconfig": kubeconfig(plan, "kube-proxy")},
        "clusterCIDR": listed(&plan.pods),
        "hostnameOverride": plan.node_name,
        "mode": "iptables",
    }))
}

pub fn bridge(plan: &Plan) -> Option<String> {
    let ranges: Vec<_> = plan.bridge.as_ref()?.iter().map(|share| json!([{"subnet": share.to_string()}])).collect();
    let addresses = json!({"type": "host-local", "ranges": ranges});
    let network = json!({
        "cniVersion": "1.0.0",
        "name": "coracle",
        "plugins": [
            {
                "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "ipMasq": true, "hairpinMode": true,
                "ipam": addresses,
            },
            {"type": "portmap", "capabilities": {"portMappings": true}},
        ],
    });
    Some(format!("{network:#}\n"))
}
