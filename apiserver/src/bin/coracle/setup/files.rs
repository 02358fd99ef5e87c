//! The configuration that the units in `deploy/` read. What is the same on every machine is in the units themselves.

use coracle_schema::{Value, json};

use super::plan::Plan;

pub const BOOTSTRAP: &str = "/etc/coracle/bootstrap.kubeconfig";
pub const JOINED_AUTHORITY: &str = "/etc/coracle/ca.crt";
pub const DROP_INS: &str = "/etc/coracle/kubelet.conf.d";
pub const BRIDGE: &str = "/etc/cni/net.d/90-coracle.conflist";
/// Pods cannot reach systemd-resolved's stub on loopback. This file lists the servers behind it.
pub const UPSTREAM_RESOLVERS: &str = "/run/systemd/resolve/resolv.conf";
/// The kubelet writes it once it has its certificate.
const JOINED_KUBECONFIG: &str = "/var/lib/kubelet/kubeconfig";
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
    let wildcard = if services.addr().is_ipv4() { "0.0.0.0" } else { "::" };
    let components = format!("kube-controller-manager,kube-scheduler,kube-proxy,kubelet:{node_name}");
    let (range, advertised) = (format!("--service-cluster-ip-range={services}"), address("advertise-address"));
    let version = plan.minor.map(|minor| format!(" --emulated-version={minor}")).unwrap_or_default();
    format!(
        "\
{notice}
SETUP_CORACLE=\"--bind-address={wildcard}{advertised} {range} --component-credentials={components}{version}\"
SETUP_CONTROLLER_MANAGER=\"--cluster-cidr={pods} {range}\"
SETUP_KUBELET=\"{kubelet}\"
"
    )
}

fn yaml(document: &Value) -> String {
    format!("{NOTICE}\n{}", String::from_utf8_lossy(&coracle_schema::yaml::encode(document)))
}

pub fn kubelet(plan: &Plan, has_resolved: bool) -> String {
    let authority = if plan.joins { JOINED_AUTHORITY } else { "/var/lib/coracle/pki/ca.crt" };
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
    }))
}

pub fn proxy(plan: &Plan) -> String {
    yaml(&json!({
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "clientConnection": {"kubeconfig": kubeconfig(plan, "kube-proxy")},
        "clusterCIDR": plan.pods.to_string(),
        "hostnameOverride": plan.node_name,
        "mode": "iptables",
    }))
}

pub fn bridge(plan: &Plan) -> Option<String> {
    let addresses = json!({"type": "host-local", "ranges": [[{"subnet": plan.bridge?.to_string()}]]});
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
