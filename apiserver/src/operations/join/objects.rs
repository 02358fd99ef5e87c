//! What a cluster needs before a kubelet can turn a bootstrap token into a certificate.

use base64::prelude::{BASE64_STANDARD, Engine};
use coracle_schema::{Value, json};

use crate::operations::kubeconfig::Cluster;

/// The group of every token that is made here.
pub(super) const GROUP: &str = "system:bootstrappers:coracle";
const RBAC: &str = "rbac.authorization.k8s.io";
const PUBLIC: &str = "kube-public";
const READER: &str = "coracle:cluster-info-reader";

/// The name of each binding, its group and its role.
const BINDINGS: [(&str, &str, &str); 4] = [
    ("coracle:node-bootstrap", GROUP, "system:node-bootstrapper"),
    ("coracle:node-approval", GROUP, "system:certificates.k8s.io:certificatesigningrequests:nodeclient"),
    ("coracle:node-renewal", "system:nodes", "system:certificates.k8s.io:certificatesigningrequests:selfnodeclient"),
    // kube-proxy on a joined node uses the kubelet's certificate, which is the only one there that gets renewed.
    ("coracle:node-proxy", "system:nodes", "system:node-proxier"),
];

fn rbac(kind: &str, name: &str, mut fields: Value) -> Value {
    fields["apiVersion"] = format!("{RBAC}/v1").into();
    fields["kind"] = kind.into();
    fields["metadata"] = json!({"name": name});
    fields
}

fn grant(group: &str, role_kind: &str, role: &str) -> Value {
    json!({
        "subjects": [{"apiGroup": RBAC, "kind": "Group", "name": group}],
        "roleRef": {"apiGroup": RBAC, "kind": role_kind, "name": role},
    })
}

/// Each object with its path.
pub(super) fn all(cluster: &Cluster) -> Vec<(String, Value)> {
    let bindings = BINDINGS.map(|(name, group, role)| {
        let path = format!("/apis/{RBAC}/v1/clusterrolebindings/{name}");
        (path, rbac("ClusterRoleBinding", name, grant(group, "ClusterRole", role)))
    });
    let kubeconfig = format!(
        "apiVersion: v1\nkind: Config\nclusters:\n- name: \"\"\n  cluster:\n    server: {}\n    certificate-authority-data: {}\n",
        cluster.server,
        BASE64_STANDARD.encode(&cluster.bundle)
    );
    let info = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "cluster-info"}, "data": {"kubeconfig": kubeconfig}});
    let rule =
        json!({"apiGroups": [""], "resources": ["configmaps"], "resourceNames": ["cluster-info"], "verbs": ["get"]});
    let place = |plural| format!("/apis/{RBAC}/v1/namespaces/{PUBLIC}/{plural}/{READER}");
    let public = [
        (format!("/api/v1/namespaces/{PUBLIC}/configmaps/cluster-info"), info),
        (place("roles"), rbac("Role", READER, json!({"rules": [rule]}))),
        (place("rolebindings"), rbac("RoleBinding", READER, grant("system:unauthenticated", "Role", READER))),
    ];
    bindings.into_iter().chain(public).collect()
}
