//! Ingresses, NetworkPolicies and EndpointSlices in `v1beta1`.

use coracle_schema::Editor;

use super::rename;

const ZONE: &str = "topology.kubernetes.io/zone";
const HOSTNAME: &str = "kubernetes.io/hostname";

pub(super) fn convert_ingress(object: &mut Editor<'_>) {
    rename(object, "spec.backend", "spec.defaultBackend");
    object.with("spec.defaultBackend", convert_backend);
    object.each("spec.rules", |rule| {
        rule.each("http.paths", |path| {
            path.default("pathType", "ImplementationSpecific");
            path.with("backend", convert_backend);
        });
    });
}

fn convert_backend(backend: &mut Editor<'_>) {
    rename(backend, "serviceName", "service.name");
    // A backend that is no Service still has a port, of zero.
    if let Some(port) = backend.remove("servicePort").filter(|port| *port != 0 && *port != "") {
        backend.set(if port.is_string() { "service.port.name" } else { "service.port.number" }, port);
    }
}

pub(super) fn set_policy_types(spec: &mut Editor<'_>) {
    let types = if spec.get("egress").is_empty() { &["Ingress"][..] } else { &["Ingress", "Egress"] };
    spec.default("policyTypes", types);
}

pub(super) fn convert_endpoint_slice(object: &mut Editor<'_>) {
    object.each("endpoints", |endpoint| {
        if let Some(zone) = endpoint.remove_key("topology", ZONE) {
            endpoint.set("zone", zone);
        }
        if endpoint.get("topology").key(HOSTNAME).value() == endpoint.get("nodeName").value() {
            endpoint.remove_key("topology", HOSTNAME);
        }
        rename(endpoint, "topology", "deprecatedTopology");
    });
}
