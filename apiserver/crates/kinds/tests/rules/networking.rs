use coracle_schema::{Cursor, Value, json};

use crate::harness::Kind;

fn kind(kind: &str, spec: Value) -> Kind {
    Kind::new("networking.k8s.io/v1", kind, json!({"spec": spec}))
}

#[test]
fn an_ingress_routes_normal_paths_of_named_hosts() {
    let backend = json!({"service": {"name": "a", "port": {"number": 80}}});
    let ingress = kind("Ingress", json!({}));
    ingress.check_create(json!({}), &["Invalid spec"]);
    for (host, path_type, path, causes) in [
        ("*.a.b", "Prefix", "/a", &[][..]),
        ("1.1.1.1", "ImplementationSpecific", "//", &["Invalid spec.rules[0].host"]),
        ("a.*", "Exact", "/a/..", &["Invalid spec.rules[0].host", "Invalid spec.rules[0].http.paths[0].path"]),
        ("", "x", "", &["NotSupported spec.rules[0].http.paths[0].pathType"]),
    ] {
        let paths = json!([{"pathType": path_type, "path": path, "backend": backend}]);
        ingress.check_create(json!({"spec": {"rules": [{"host": host, "http": {"paths": paths}}]}}), causes);
    }
}

#[test]
fn only_a_new_ingress_must_agree_with_its_class_annotation() {
    let ingress = kind("Ingress", json!({"ingressClassName": "a", "rules": [{}]}));
    let annotated = || json!({"metadata": {"annotations": {"kubernetes.io/ingress.class": "b"}}});
    ingress.check_create(annotated(), &["Invalid annotations.kubernetes.io/ingress.class"]);
    ingress.check_update("", json!({}), annotated(), &[]);
    let rules = json!({"spec": {"rules": [{"host": "a"}, {"host": "b"}, {"host": "c"}, {}]}});
    assert_eq!(ingress.cells(rules), json!(["a", "a", "a,b,c + 1 more...", "", "80", "90s"]));
}

#[test]
fn the_parameters_of_a_class_have_a_namespace_if_their_scope_says_so() {
    let class = kind("IngressClass", json!({"controller": "a.b/c", "parameters": {"kind": "K", "name": "n"}}));
    class.check_create(json!({"spec": {"parameters": {"namespace": "a"}}}), &["Forbidden spec.parameters.namespace"]);
    class
        .check_create(json!({"spec": {"parameters": {"scope": "Namespace"}}}), &["Required spec.parameters.namespace"]);
    class.check_update("", json!({}), json!({"spec": {"controller": "a.b/d"}}), &["Invalid spec.controller"]);
}

#[test]
fn a_policy_names_ranges_and_ports() {
    let policy = kind("NetworkPolicy", json!({}));
    let egress = |rule: Value| json!({"spec": {"egress": [rule]}});
    assert_eq!(policy.created(egress(json!({})))["spec"]["policyTypes"], json!(["Ingress", "Egress"]));
    policy.check_create(
        egress(json!({
            "ports": [{"port": 5, "endPort": 4}, {"port": "a", "endPort": 4}],
            "to": [{}, {"ipBlock": {"cidr": "10.0.0.0/8", "except": ["10.0.0.0/9", "10.0.0.0/8"]}}],
        })),
        &[
            "Invalid spec.egress[0].ports[0].endPort",
            "Invalid spec.egress[0].ports[1].endPort",
            "Required spec.egress[0].to[0]",
            "Invalid spec.egress[0].to[1].ipBlock.except[1]",
        ],
    );
    assert_eq!(
        policy.at("1.35").warnings(egress(json!({"to": [{"ipBlock": {"cidr": "10.0.0.1/8"}}]}))),
        [concat!(
            r#"spec.egress[0].to[0].ipBlock.cidr: CIDR value "10.0.0.1/8" is ambiguous in this context "#,
            r#"(should be "10.0.0.0/8" or "10.0.0.1/32"?)"#
        )]
    );
}

#[test]
fn a_service_range_can_only_gain_the_other_family() {
    let range = kind("ServiceCIDR", json!({"cidrs": ["10.0.0.0/24"]}));
    for cidr in ["10.0.0.1/24", "010.0.0.0/24", "10.0.0.0/024", "::ffff:1.2.3.0/120", "FD00::/64", "10.0.0.0/33"] {
        range.check_create(json!({"spec": {"cidrs": [cidr]}}), &["Invalid spec.cidrs[0]"]);
    }
    for (cidrs, causes) in [
        (json!(["10.0.0.0/24", "fd00::/64"]), &[][..]),
        (json!(["10.0.0.0/24", "10.1.0.0/24"]), &["Invalid spec.cidrs"]),
        (json!(["10.1.0.0/24"]), &["Invalid spec.cidrs[0]"]),
    ] {
        range.check_update("", json!({}), json!({"spec": {"cidrs": cidrs}}), causes);
    }
}

#[test]
fn an_address_has_one_spelling_and_one_parent() {
    let spec = json!({"parentRef": {"resource": "services", "namespace": "n", "name": "s"}});
    let address =
        Kind::new("networking.k8s.io/v1", "IPAddress", json!({"metadata": {"name": "fd00::1"}, "spec": spec}));
    address.check_create(json!({"metadata": {"name": "fd00:0::1"}}), &["Invalid metadata.name"]);
    address.check_update("", json!({}), json!({"spec": {"parentRef": {"name": "t"}}}), &["Invalid spec.parentRef"]);
    let created = address.created(json!({}));
    let cells = address.resource.strategy.cells(&Cursor::new(&created, &address.resource.ty), jiff::Timestamp::MIN);
    assert_eq!(cells, ["fd00::1", "services/n/s", "<invalid>"]);
}
