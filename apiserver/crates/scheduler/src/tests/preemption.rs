use super::*;
use crate::placement::{Failure, Remedy};

pub fn ranked(priority: i64, amount: &str) -> Value {
    merged(cpu(amount), &json!({"spec": {"priority": priority}}))
}

fn victims(world: &mut World, pod: &Value) -> Vec<String> {
    let Decision::Fail(Failure { remedy: Remedy::Preempt(_, victims), .. }) = world.decide(pod) else { return vec![] };
    victims.iter().map(|victim| victim.name().to_owned()).collect()
}

#[test]
fn takes_the_least_that_makes_room() {
    let mut world = World::of(&["a1", "a2"]);
    world.pod("low", on("a1", merged(ranked(1, "2"), &app("db"))));
    world.pod("middle", on("a1", ranked(2, "2")));
    world.pod("high", on("a2", ranked(3, "4")));
    assert_eq!(victims(&mut world, &ranked(9, "2")), ["low"]);
    assert_eq!(victims(&mut world, &ranked(9, "3")), ["middle", "low"]);
    world.check(&ranked(1, "1"), "2 No preemption victims found for incoming pod");
    world.check(&merged(ranked(9, "1"), &json!({"spec": {"preemptionPolicy": "Never"}})), "not eligible");

    let budget = json!({"spec": {"selector": {"matchLabels": {"app": "db"}}}, "status": {"disruptionsAllowed": 0}});
    world.put(&kinds::DISRUPTION_BUDGETS, |it| &mut it.budgets, "ns/db", budget);
    assert_eq!(victims(&mut world, &ranked(9, "2")), ["middle"]);
    assert_eq!(victims(&mut world, &ranked(9, "3")), ["high"]);
    assert_eq!(victims(&mut world, &ranked(3, "3")), ["low", "middle"]);
}

#[test]
fn a_nominee_keeps_its_room_from_all_but_higher_priorities() {
    let mut world = World::of(&["a1"]);
    world.pod("nominee", merged(ranked(5, "3"), &json!({"status": {"nominatedNodeName": "a1"}})));
    world.check(&ranked(5, "2"), "1 Insufficient cpu");
    world.check(&ranked(5, "1"), "a1");
    world.check(&ranked(6, "2"), "a1");
    world.remove_pod("nominee");
    world.check(&ranked(5, "2"), "a1");
}
