use super::*;

#[test]
fn each_preference_outweighs_a_little_more_room() {
    const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
    let in_b =
        json!({"weight": 1, "preference": {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["b"]}]}});
    let db = json!({"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": ZONE});
    let cases = [
        (json!({}), "a1"),
        (json!({"spec": {"affinity": {"nodeAffinity": {PREFERRED: [in_b]}}}}), "b1"),
        (json!({"spec": {"affinity": {"podAffinity": {PREFERRED: [{"weight": 1, "podAffinityTerm": db}]}}}}), "b1"),
        (json!({"spec": {"containers": [{"image": "host:5000/big"}]}}), "b1"),
        (app("web"), "b1"),
    ];
    let mut world = World::of(&["a1"]);
    world.node("b1", json!({"status": {"images": [{"names": ["host:5000/big:latest"], "sizeBytes": 2_000_000_000}]}}));
    world.pod("db", on("b1", merged(app("db"), &cpu("1"))));
    world.pod("web", on("a1", app("web")));
    world.put(&kinds::SERVICES, |it| &mut it.services, "ns/web", json!({"spec": {"selector": {"app": "web"}}}));
    cases.iter().for_each(|(pod, node)| world.check(pod, node));
    world.node("a1", json!({"spec": {"taints": [{"key": "k", "effect": "PreferNoSchedule"}]}}));
    world.check(&json!({}), "b1");
}

#[test]
fn a_large_cluster_is_searched_in_turns() {
    let mut world = World::of(&[]);
    (0..1000).for_each(|index| world.node(&format!("a{index}"), json!({})));
    let (pod, mut cursor) = (world.read_pod("new", &json!({})), 0);
    decide(&world.scheduler.cache, &pod, &mut cursor, world.now.wall);
    assert_eq!(cursor, 420);
}

#[test]
fn pod_level_requests_do_not_count_in_the_pods_own_share() {
    let pod = merged(cpu("1"), &json!({"spec": {"resources": {"requests": {"cpu": "3"}}}}));
    let pod = World::of(&[]).read_pod("new", &pod);
    assert_eq!(pod.request.as_ref().map(|request| request.scored_requests[0]), Some(1000));
    assert_eq!(pod.needs.scored_requests[0], 3000);
}
