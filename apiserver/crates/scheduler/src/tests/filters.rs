use super::*;

fn term(kind: &str, app: &str, topology: &str) -> Value {
    let term = json!({"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": topology});
    json!({"spec": {"affinity": {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}}})
}

fn spread(more: Value) -> Value {
    let usual = json!({
        "maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule",
        "labelSelector": {"matchLabels": {"app": "web"}},
    });
    merged(app("web"), &json!({"spec": {"topologySpreadConstraints": [merged(usual, &more)]}}))
}

#[test]
fn each_node_gives_its_first_reason() {
    let mut world = World::of(&[]);
    world.check(&cpu("1"), "no nodes available to schedule pods");
    world.node("a1", json!({"spec": {"unschedulable": true, "taints": [{"key": "k", "effect": "NoSchedule"}]}}));
    world.node("a2", json!({"spec": {"taints": [{"key": "k", "effect": "NoExecute"}]}}));
    world.node("a3", json!({"status": {"allocatable": {"cpu": "1", "pods": "0"}}}));
    let message = "0/3 nodes are available: 1 Insufficient cpu, 1 Too many pods, 1 node(s) had untolerated taint(s), \
        1 node(s) were unschedulable. preemption: 0/3 nodes are available: 3 Preemption is not helpful for scheduling.";
    world.check(&cpu("2"), message);
    world.check(&json!({"spec": {"tolerations": [{"key": "k", "operator": "Exists"}]}}), "a2");
}

#[test]
fn pods_count_until_they_end_even_if_their_node_comes_later() {
    let mut world = World::of(&[]);
    world.pod("old", on("a1", cpu("3")));
    world.node("a1", json!({}));
    world.check(&cpu("1001m"), "1 Insufficient cpu");
    world.check(&cpu("1"), "a1");
    world.pod("old", merged(on("a1", cpu("3")), &json!({"status": {"phase": "Succeeded"}})));
    world.check(&cpu("4"), "a1");
}

#[test]
fn huge_requests_do_not_wrap_around() {
    let mut world = World::of(&["a1", "a2"]);
    (0..4).for_each(|index| world.pod(&format!("old{index}"), on("a1", cpu("9e18"))));
    world.check(&cpu("1"), "a2");
    world.check(&json!({}), "a2");
}

#[test]
fn host_ports_clash_by_protocol_and_address() {
    let port = |protocol: &str, address: &str| {
        let port = json!({"hostPort": 80, "protocol": protocol, "hostIP": address});
        json!({"spec": {"containers": [{"ports": [port]}]}})
    };
    let mut world = World::of(&["a1"]);
    world.pod("old", on("a1", port("TCP", "10.0.0.1")));
    world.check(&port("TCP", "0.0.0.0"), "didn't have free ports");
    world.check(&port("TCP", "10.0.0.2"), "a1");
    world.check(&port("UDP", "10.0.0.1"), "a1");
}

#[test]
fn a_simulated_node_serves_only_without_a_real_one() {
    let mut world = World::of(&[]);
    world.node("s1", json!({"metadata": {"labels": {coracle_cluster::SIMULATED: "true"}}}));
    world.check(&cpu("1"), "s1");
    world.node("a1", json!({"spec": {"unschedulable": true}}));
    world.check(&cpu("1"), "1 node(s) were simulated");
    world.scheduler.set_node(&"a1".into(), None);
    world.check(&cpu("1"), "s1");
}

#[test]
fn affinity_holds_by_domain_and_anti_affinity_in_both_directions() {
    let mut world = World::of(&["a1", "a2", "b1"]);
    world.check(&term("podAffinity", "db", ZONE), "3 node(s) didn't match pod affinity rules");
    assert!(matches!(world.decide(&merged(app("db"), &term("podAffinity", "db", ZONE))), Decision::Place(..)));
    world.pod("db", on("a1", merged(app("db"), &term("podAntiAffinity", "web", HOSTNAME))));
    world.check(&term("podAntiAffinity", "db", ZONE), "b1");
    world.check(&merged(app("web"), &term("podAffinity", "db", ZONE)), "a2");
    world.remove_pod("db");
    world.check(&term("podAffinity", "db", ZONE), "3 node(s) didn't match pod affinity rules");
}

#[test]
fn spreading_follows_pods_and_labels() {
    let mut world = World::of(&["a1", "b1"]);
    world.pod("one", on("a1", app("web")));
    world.pod("heavy", on("b1", cpu("3")));
    world.check(&spread(json!({})), "b1");
    world.check(&spread(json!({"maxSkew": 2})), "a1");
    world.pod("two", on("b1", app("web")));
    world.check(&spread(json!({"minDomains": 3})), "2 node(s) didn't match pod topology spread constraints");
    world.pod("two", on("b1", app("other")));
    world.check(&spread(json!({})), "b1");
    world.node("b1", json!({"metadata": {"labels": {ZONE: "a"}}}));
    world.check(&spread(json!({})), "a1");
    world.check(&spread(json!({"topologyKey": "rack"})), "(missing required label)");
}

#[test]
fn a_new_feature_needs_a_node_that_declares_it() {
    let pod = json!({"spec": {"containers": [{"restartPolicyRules": [{"action": "RestartAllContainers"}]}]}});
    let mut world = World::of(&["a1"]);
    world.check(&pod, "didn't match Pod's required features");
    world.node("a2", json!({"status": {"declaredFeatures": ["RestartAllContainersOnContainerExits"]}}));
    world.check(&pod, "a2");
}
