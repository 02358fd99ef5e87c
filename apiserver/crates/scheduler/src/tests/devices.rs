use super::*;
use crate::placement::{Failure, Remedy};

const NONE: &str = "none";

fn claiming(claim: &str) -> Value {
    json!({"spec": {"resourceClaims": [{"name": "gpu", "resourceClaimName": claim}]}})
}

fn ask(name: &str, more: Value) -> Value {
    json!({"name": name, "exactly": merged(json!({"deviceClassName": "gpu", "count": 1}), &more)})
}

fn selecting(expression: &str) -> Value {
    json!({"selectors": [{"cel": {"expression": expression}}]})
}

impl World {
    fn with_devices(devices: Value, more: Value) -> Self {
        let mut world = World::of(&["a1", "b1"]);
        let class = merged(selecting("device.driver == 'gpu.test'"), &json!({"extendedResourceName": "test.io/gpu"}));
        world.put(&kinds::DEVICE_CLASSES, |it| &mut it.device_classes, "gpu", json!({"spec": class}));
        let pool = json!({"name": "b1", "generation": 1, "resourceSliceCount": 1});
        let spec = json!({"driver": "gpu.test", "nodeName": "b1", "pool": pool, "devices": devices});
        world.put(&kinds::DEVICE_SLICES, |it| &mut it.device_slices, "b1", json!({"spec": merged(spec, &more)}));
        world
    }

    fn device_claim(&mut self, name: &str, devices: &Value, allocation: &Value) {
        let claim = json!({"spec": {"devices": devices}, "status": {"allocation": allocation}});
        self.put(&kinds::DEVICE_CLAIMS, |it| &mut it.device_claims, &format!("ns/{name}"), claim);
    }

    /// The devices that a claim gets. It keeps them until it is allocated again.
    fn allocate(&mut self, name: &str, devices: Value) -> String {
        self.device_claim(name, &devices, &Value::Null);
        let Decision::Place(_, preparation) = self.decide(&claiming(name)) else { return NONE.to_owned() };
        let allocation = &preparation.devices[0].allocation;
        self.device_claim(name, &devices, allocation);
        names(&allocation["devices"]["results"], "device")
    }
}

#[test]
fn requests_get_the_devices_that_they_select() {
    let gpu = |name: &str, bus: i64, memory: &str| {
        let capacity = json!({"memory": {"value": memory}});
        json!({"name": name, "attributes": {"bus": {"int": bus}}, "capacity": capacity})
    };
    let mut tainted = gpu("t", 3, "1Gi");
    tainted["taints"] = json!([{"key": "broken", "effect": "NoSchedule"}]);
    let mut world =
        World::with_devices(json!([gpu("x", 1, "8Gi"), gpu("y", 2, "1Gi"), gpu("z", 2, "1Gi"), tainted]), json!({}));
    let (any, two) = (ask("any", json!({})), ask("two", json!({"count": 2})));
    let large = ask("large", selecting("device.capacity['gpu.test'].memory.isGreaterThan(quantity('2Gi'))"));
    let alternatives =
        [5, 3].map(|count| json!({"name": format!("n{count}"), "deviceClassName": "gpu", "count": count}));
    let all = json!({"allocationMode": "All", "tolerations": [{"operator": "Exists"}]});
    let cases = [
        (json!({"requests": [any, large]}), "y x"),
        (json!({"requests": [two], "constraints": [{"matchAttribute": "gpu.test/bus"}]}), "y z"),
        (json!({"requests": [any, two], "constraints": [{"distinctAttribute": "gpu.test/bus"}]}), NONE),
        (json!({"requests": [{"name": "some", "firstAvailable": alternatives}]}), "x y z"),
        (json!({"requests": [ask("all", json!({"allocationMode": "All"}))]}), NONE),
        (json!({"requests": [ask("all", all)]}), "x y z t"),
    ];
    cases.into_iter().for_each(|(claim, expected)| assert_eq!(world.allocate("own", claim), expected));
    assert_eq!(world.allocate("other", json!({"requests": [any]})), NONE);
    assert_eq!(world.allocate("other", json!({"requests": [ask("admin", json!({"adminAccess": true}))]})), "x");
}

#[test]
fn partitions_share_counters() {
    let part = |name: &str, size: &str| {
        let counters = json!({"memory": {"value": size}});
        json!({"name": name, "consumesCounters": [{"counterSet": "card", "counters": counters}]})
    };
    let counters = json!({"sharedCounters": [{"name": "card", "counters": {"memory": {"value": "8Gi"}}}]});
    let mut world =
        World::with_devices(json!([part("whole", "8Gi"), part("left", "4Gi"), part("right", "4Gi")]), counters);
    assert_eq!(world.allocate("one", json!({"requests": [ask("two", json!({"count": 2}))]})), "left right");
    assert_eq!(world.allocate("two", json!({"requests": [ask("any", json!({}))]})), NONE);
}

#[test]
fn shares_are_rounded_up_and_add_up() {
    let policy = json!({"default": "1G", "validRange": {"min": "1G", "step": "2G"}});
    let capacity = json!({"rate": {"value": "7G", "requestPolicy": policy}});
    let device = json!({"name": "nic", "allowMultipleAllocations": true, "capacity": capacity});
    let mut world = World::with_devices(json!([device]), json!({}));
    for (name, rate, expected) in
        [("a", "2G", "nic"), ("b", "4G", NONE), ("c", "3G", "nic"), ("d", "1", "nic"), ("e", "1", NONE)]
    {
        let request = ask("share", json!({"capacity": {"requests": {"rate": rate}}}));
        assert_eq!(world.allocate(name, json!({"requests": [request]})), expected, "{name}");
    }
}

#[test]
fn a_hopeless_search_ends() {
    let devices: Value = (0..40).map(|index| json!({"name": format!("d{index}")})).collect();
    let requests = [ask("one", json!({"count": 20})), ask("two", json!({"count": 21}))];
    assert_eq!(World::with_devices(devices, json!({})).allocate("own", json!({"requests": requests})), NONE);
}

#[test]
fn what_stands_in_the_way_is_named_or_released() {
    let mut world = World::with_devices(json!([{"name": "x"}]), json!({}));
    world.check(&json!({"spec": {"resourceClaims": [{"name": "gpu", "resourceClaimTemplateName": "gpu"}]}}), "held");
    world.check(&claiming("own"), "could not find ResourceClaim");
    assert_eq!(world.allocate("own", json!({"requests": [ask("odd", selecting("device.attributes['a'].b"))]})), NONE);
    world.check(&claiming("own"), "claim ns/own: selector #0 on device gpu.test/b1/x: CEL runtime error");
    assert_eq!(world.allocate("own", json!({"requests": [ask("any", json!({}))]})), "x");
    world.check(&claiming("own"), "b1");
    let elsewhere = merged(claiming("own"), &json!({"spec": {"nodeSelector": {ZONE: "a"}}}));
    assert!(matches!(world.decide(&elsewhere), Decision::Fail(Failure { remedy: Remedy::Release(_), .. })));
}

#[test]
fn init_containers_borrow_the_devices_of_an_extended_resource() {
    let mut world = World::with_devices(json!([{"name": "x"}, {"name": "y"}, {"name": "z"}]), json!({}));
    let container = |name: &str, count: &str| json!({"name": name, "resources": {"requests": {"test.io/gpu": count}}});
    let pod = json!({"spec": {"initContainers": [container("init", "3")], "containers": [container("main", "2")]}});
    let Decision::Place(_, preparation) = world.decide(&pod) else { panic!("not placed") };
    let requests = names(&preparation.devices[0].allocation["devices"]["results"], "request");
    assert_eq!(requests, "container-1-request-0 container-1-request-0 container-0-request-0");
    world.check(&json!({"spec": {"containers": [container("main", "4")]}}), "2 cannot allocate all claims");
}
