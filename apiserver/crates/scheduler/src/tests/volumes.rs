use super::*;
use crate::changes::Changes;

fn mounting(claim: &str) -> Value {
    json!({"spec": {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}})
}

impl World {
    fn class(&mut self, more: Value) {
        let usual = json!({"provisioner": "disks", "volumeBindingMode": "WaitForFirstConsumer"});
        self.put(&kinds::STORAGE_CLASSES, |it| &mut it.storage_classes, "fast", merged(usual, &more));
    }

    fn claim(&mut self, name: &str, more: Value) {
        let usual = json!({"spec": {"storageClassName": "fast", "resources": {"requests": {"storage": "2Gi"}}}});
        self.put(&kinds::CLAIMS, |it| &mut it.claims, &format!("ns/{name}"), merged(usual, &more));
        self.scheduler.note(Changes::STORAGE);
    }

    fn bound_claim(&mut self, name: &str, mode: &str) {
        let annotations = json!({"pv.kubernetes.io/bind-completed": "yes"});
        self.claim(
            name,
            json!({"metadata": {"annotations": annotations}, "spec": {"volumeName": name, "accessModes": [mode]}}),
        );
    }

    fn volume(&mut self, name: &str, size: &str, zone: &str) {
        let nodes =
            json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": [zone]}]}]});
        let spec = json!({
            "storageClassName": "fast", "capacity": {"storage": size}, "nodeAffinity": {"required": nodes},
            "csi": {"driver": "disks", "volumeHandle": name},
        });
        self.put(&kinds::VOLUMES, |it| &mut it.volumes, name, json!({"spec": spec, "status": {"phase": "Available"}}));
    }
}

#[test]
fn a_bound_claim_ties_its_pods_to_its_volume() {
    let mut world = World::of(&["a1", "b1"]);
    world.check(&mounting("data"), "persistentvolumeclaim \"data\" not found");
    world.claim("data", json!({}));
    world.check(&mounting("data"), "pod has unbound immediate PersistentVolumeClaims");
    world.bound_claim("data", "ReadWriteOncePod");
    world.volume("data", "2Gi", "b");
    world.check(&mounting("data"), "b1");
    world.pod("user", on("b1", mounting("data")));
    world.check(&mounting("data"), "2 node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod");

    let limit = json!({"spec": {"drivers": [{"name": "disks", "allocatable": {"count": 1}}]}});
    world.put(&kinds::CSI_NODES, |it| &mut it.csi_nodes, "b1", limit);
    world.bound_claim("data", "ReadWriteOnce");
    world.check(&mounting("data"), "b1");
    world.bound_claim("more", "ReadWriteOnce");
    world.volume("more", "2Gi", "b");
    world.check(&mounting("more"), "1 node(s) exceed max volume count");
}

#[test]
fn a_volume_is_promised_to_one_claim() {
    let mut world = World::of(&["a1", "b1"]);
    world.class(json!({"provisioner": "kubernetes.io/no-provisioner"}));
    world.volume("small", "1Gi", "a");
    world.volume("large", "3Gi", "b");
    ["one", "two"].iter().for_each(|name| world.claim(name, json!({})));
    world.check(&mounting("two"), "b1");
    world.pod("first", mounting("one"));
    assert_eq!(world.jobs().len(), 1);
    world.check(&mounting("two"), "2 node(s) didn't find available persistent volumes to bind");
    world.check(&mounting("one"), "b1");
}

#[test]
fn a_pod_is_bound_once_its_volume_is_made_and_moves_on_if_that_fails() {
    let mut world = World::of(&["a1", "b1"]);
    world.class(json!({"allowedTopologies": [{"matchLabelExpressions": [{"key": ZONE, "values": ["b"]}]}]}));
    world.claim("data", json!({}));
    world.pod("pod", mounting("data"));
    assert_eq!(world.run(Ok(())), ["prepare pod"]);
    assert_eq!(world.run(Ok(())), ["status pod"]);
    assert_eq!(world.run(Ok(())), ["prepare pod"]);
    world.claim("data", json!({"metadata": {"annotations": {crate::digest::SELECTED_NODE: "b1"}}}));
    assert!(world.run(Ok(())).is_empty());
    world.volume("data", "2Gi", "b");
    world.bound_claim("data", "ReadWriteOnce");
    assert_eq!(world.run(Ok(())), ["binding pod"]);
}

#[test]
fn a_driver_that_reports_capacity_is_believed() {
    let mut world = World::of(&["a1", "b1"]);
    world.class(json!({}));
    world.claim("data", json!({}));
    world.put(&kinds::CSI_DRIVERS, |it| &mut it.csi_drivers, "disks", json!({"spec": {"storageCapacity": true}}));
    world.check(&mounting("data"), "2 node(s) did not have enough free storage");
    for (zone, size, expected) in [("a", "3Gi", "a1"), ("b", "30Gi", "b1")] {
        let capacity =
            json!({"storageClassName": "fast", "capacity": size, "nodeTopology": {"matchLabels": {ZONE: zone}}});
        world.put(&kinds::STORAGE_CAPACITIES, |it| &mut it.capacities, &format!("ns/{zone}"), capacity);
        world.check(&mounting("data"), expected);
    }
}
