use coracle_schema::json;

use crate::harness::Kind;

fn slice(address_type: &str) -> Kind {
    Kind::new("discovery.k8s.io/v1", "EndpointSlice", json!({"addressType": address_type}))
}

#[test]
fn a_subset_needs_reachable_addresses_and_named_ports() {
    let kind = Kind::new("v1", "Endpoints", json!({}));
    let ports = json!([{"port": 2, "name": "b"}, {"port": 1}]);
    kind.check_create(
        json!({"subsets": [{}, {"notReadyAddresses": [{"ip": "ff02::1"}], "ports": ports}]}),
        &["Required subsets[0]", "Invalid subsets[1].notReadyAddresses[0].ip", "Required subsets[1].ports[1].name"],
    );
    assert_eq!(
        kind.cells(json!({"subsets": [{"addresses": [{"ip": "1.1.1.1"}, {"ip": "2001:db8::1"}], "ports": ports}]})),
        json!(["a", "1.1.1.1:2,[2001:db8::1]:2,1.1.1.1:1 + 1 more...", "90s"])
    );
}

#[test]
fn addresses_are_of_the_type_of_their_slice() {
    let item = &["Invalid endpoints[0].addresses[0]"][..];
    for (address_type, address, causes) in [
        ("IPv4", "01.1.1.1", item),
        ("IPv4", "::ffff:1.2.3.4", item),
        ("IPv4", "2001:db8::1", &["Invalid endpoints[0].addresses"]),
        ("IPv4", "169.254.1.1", item),
        ("IPv6", "2001:db8::1", &[]),
        ("IPv6", "2001:DB8::1", item),
        ("IPv6", "2001:00db8::1", item),
        ("FQDN", "a.b.", &[]),
        ("FQDN", "a", item),
    ] {
        slice(address_type).check_create(json!({"endpoints": [{"addresses": [address]}]}), causes);
    }
    slice("IPv4").check_update("", json!({}), json!({"addressType": "IPv6"}), &["Invalid addressType"]);
}

#[test]
fn labels_raise_the_generation_of_a_slice() {
    for (field, generation) in [("labels", 2), ("annotations", 1)] {
        let updated = slice("IPv4").updated("", json!({}), json!({"metadata": {field: {"a": "b"}}}));
        assert_eq!(updated["metadata"]["generation"], generation);
    }
}
