use coracle_kinds::IpFamily::{self, V4, V6};
use coracle_kinds::settle_ip_families;
use coracle_schema::{Cursor, Editor, Type, Value, json};

use crate::harness::Kind;

fn kind() -> Kind {
    Kind::new("v1", "Service", json!({"spec": {"ports": [{"port": 80}], "selector": {"a": "b"}}}))
}

fn spec(spec: Value) -> Value {
    json!({"spec": spec})
}

fn allocated_balancer() -> Value {
    spec(json!({
        "type": "LoadBalancer", "externalTrafficPolicy": "Local", "healthCheckNodePort": 30002,
        "clusterIP": "10.96.0.5", "clusterIPs": ["10.96.0.5"], "ipFamilies": ["IPv4"], "ipFamilyPolicy": "SingleStack",
        "allocateLoadBalancerNodePorts": true, "ports": [{"port": 80, "nodePort": 30001}],
    }))
}

#[test]
fn defaults_follow_the_type() {
    assert_eq!(
        kind().created(spec(json!({"type": "LoadBalancer", "sessionAffinity": "ClientIP", "selector": null})))["spec"],
        json!({
            "type": "LoadBalancer", "ports": [{"port": 80, "protocol": "TCP", "targetPort": 80}],
            "sessionAffinity": "ClientIP", "sessionAffinityConfig": {"clientIP": {"timeoutSeconds": 10800}},
            "externalTrafficPolicy": "Cluster", "internalTrafficPolicy": "Cluster",
            "allocateLoadBalancerNodePorts": true,
        })
    );
}

#[test]
fn fields_must_suit_the_type() {
    for (patch, causes) in [
        (json!({"ports": null}), &["Required spec.ports"][..]),
        (json!({"ports": null, "clusterIP": "None"}), &[]),
        (json!({"type": "NodePort", "clusterIP": "None"}), &["Invalid spec.clusterIPs[0]"]),
        (
            json!({"type": "ExternalName", "clusterIP": "None"}),
            &["Forbidden spec.clusterIPs", "Required spec.externalName"],
        ),
        (json!({"ports": [{"port": 80, "nodePort": 30001}]}), &["Forbidden spec.ports[0].nodePort"]),
        (
            json!({"ports": [{"port": 80, "name": "a"}, {"port": 80}]}),
            &["Required spec.ports[1].name", "Duplicate spec.ports[1]"],
        ),
        (
            json!({"loadBalancerSourceRanges": ["x"]}),
            &["Forbidden spec.LoadBalancerSourceRanges", "Invalid spec.LoadBalancerSourceRanges[0]"],
        ),
        (json!({"externalTrafficPolicy": "Local"}), &["Invalid spec.externalTrafficPolicy"]),
        (
            json!({"externalIPs": ["127.0.0.1", "010.0.0.1"]}),
            &["Invalid spec.externalIPs[0]", "Invalid spec.externalIPs[1]"],
        ),
        (json!({"clusterIPs": ["10.96.0.5"]}), &["Invalid spec.clusterIPs"]),
    ] {
        kind().check_create(spec(patch), causes);
    }
}

#[test]
fn an_update_keeps_what_the_server_chose() {
    let bare = json!({"clusterIP": null, "clusterIPs": null, "healthCheckNodePort": null, "ports": [{"port": 81}]});
    let updated = &kind().updated("", allocated_balancer(), spec(bare))["spec"];
    assert_eq!(updated["clusterIPs"], json!(["10.96.0.5"]));
    assert_eq!(updated["ports"][0]["nodePort"], 30001);
    assert_eq!(updated["healthCheckNodePort"], 30002);
    kind().check_update(
        "",
        allocated_balancer(),
        spec(json!({"clusterIP": "10.96.0.6", "healthCheckNodePort": 30003, "loadBalancerClass": "a"})),
        &["Invalid spec.clusterIPs[0]", "Forbidden spec.healthCheckNodePort", "Invalid spec.loadBalancerClass"],
    );
}

#[test]
fn a_new_type_sheds_what_it_cannot_have() {
    let alias = json!({"type": "ExternalName", "externalName": "a", "selector": null});
    assert_eq!(
        kind().updated("", allocated_balancer(), spec(alias))["spec"],
        json!({
            "type": "ExternalName", "externalName": "a", "sessionAffinity": "None",
            "ports": [{"port": 80, "protocol": "TCP", "targetPort": 80}],
        })
    );
    let moved = spec(json!({"type": "ClusterIP", "ports": [{"port": 80, "nodePort": 30009}]}));
    kind().check_update("", allocated_balancer(), moved, &["Forbidden spec.ports[0].nodePort"]);
}

#[test]
fn only_a_load_balancer_reports_addresses() {
    let status = || json!({"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}});
    kind().check_update("status", json!({}), status(), &["Forbidden status.loadBalancer.ingress"]);
    let reported = kind().updated("status", allocated_balancer(), status());
    assert_eq!(reported["status"]["loadBalancer"]["ingress"][0]["ipMode"], "VIP");
    assert_eq!(
        kind().cells(reported),
        json!(["a", "LoadBalancer", "10.96.0.5", "192.0.2.1", "80:30001/TCP", "90s", "a=b"])
    );
}

/// `expected` is the policy, the families and the count of addresses, or else the fields that are refused.
#[track_caller]
fn check_families(configured: &[IpFamily], old: Option<&Value>, mut new: Value, expected: Value) {
    let ty = Type::named("api.core.v1.ServiceSpec").unwrap();
    let old = old.map(|old| Cursor::new(old, ty));
    let found = match settle_ip_families(&mut Editor::new(&mut new, ty), old.as_ref(), configured, Default::default()) {
        Ok(()) => json!([new["ipFamilyPolicy"], new["ipFamilies"], Cursor::new(&new, ty).get("clusterIPs").len()]),
        Err(errors) => errors.iter().map(|error| error.field.clone()).collect(),
    };
    assert_eq!(found, expected);
}

#[test]
fn families_follow_the_policy_and_the_cluster() {
    let policy = |policy: &str| json!({"ipFamilyPolicy": policy});
    let six = || json!({"clusterIP": "fd00::5", "clusterIPs": ["fd00::5"]});
    check_families(&[V6, V4], None, json!({}), json!(["SingleStack", ["IPv6"], 0]));
    check_families(&[V4], None, policy("PreferDualStack"), json!(["PreferDualStack", ["IPv4"], 0]));
    check_families(&[V4, V6], None, policy("PreferDualStack"), json!(["PreferDualStack", ["IPv4", "IPv6"], 0]));
    check_families(&[V4], None, policy("RequireDualStack"), json!(["spec.ipFamilyPolicy"]));
    check_families(&[V4, V6], None, six(), json!(["SingleStack", ["IPv6"], 1]));
    check_families(&[V4], None, six(), json!(["spec.clusterIPs[0]"]));
    let unbound = json!({"clusterIP": "None", "clusterIPs": ["None"]});
    check_families(&[V4], None, unbound, json!(["RequireDualStack", ["IPv4", "IPv6"], 1]));
}

#[test]
fn only_the_policy_releases_the_second_family() {
    let dual = |policy: &str, addresses: &[&str]| json!({"ipFamilyPolicy": policy, "ipFamilies": ["IPv4", "IPv6"], "clusterIP": "10.96.0.5", "clusterIPs": addresses});
    let both = ["10.96.0.5", "fd00::5"];
    let old = dual("RequireDualStack", &both);
    check_families(&[V4, V6], Some(&old), dual("SingleStack", &both), json!(["SingleStack", ["IPv4"], 1]));
    check_families(&[V4, V6], Some(&old), dual("RequireDualStack", &both[..1]), json!(["spec.ipFamilyPolicy"]));
}

#[test]
fn a_legacy_address_may_stay_and_no_other_may_join_it() {
    let external = |addresses: &[&str]| spec(json!({"externalIPs": addresses}));
    let stored = || external(&["010.0.0.1"]);
    kind().check_update("", stored(), external(&["10.0.0.2", "010.0.0.1"]), &[]);
    kind().check_update("", stored(), external(&["010.0.0.1", "010.0.0.2"]), &["Invalid spec.externalIPs[1]"]);
    kind().with_gates("1.37", &[("StrictIPCIDRValidation", false)]).check_create(stored(), &[]);
}
