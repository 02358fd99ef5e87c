use std::time::Duration;

use coracle_cluster::Action;

use super::preemption::ranked;
use super::*;
use crate::scheduler::{Job, Work};

impl World {
    /// The jobs that are due after a while.
    pub fn jobs(&mut self) -> Vec<Job> {
        self.now = self.now.after(Duration::from_secs(1));
        self.scheduler.queue.advance(self.now.steady);
        let mut jobs = Vec::new();
        while self.scheduler.queue.first().is_some() {
            jobs.extend(self.scheduler.step(self.now));
        }
        jobs
    }

    /// Finishes them all in one way, and tells their writes.
    pub fn run(&mut self, outcome: Result<(), &str>) -> Vec<String> {
        let mut writes = Vec::new();
        for Job { receipt, work } in self.jobs() {
            match &work {
                Work::Prepare(pod, ..) => writes.push(format!("prepare {}", pod.name())),
                Work::Plan(plan) => writes.extend(plan.writes().map(|write| match &write.action {
                    Action::Act(it, _) | Action::Edit(it, _) => format!("{} {}", write.subresource, it.name()),
                    Action::Delete(it, _) => format!("delete {}", it.name()),
                    Action::Create(kind, _) => format!("create {kind:?}"),
                })),
            }
            self.scheduler.finish(receipt, outcome.map_err(str::to_owned), self.now);
        }
        writes
    }
}

#[test]
fn a_pod_holds_its_room_before_its_binding_is_written() {
    let mut world = World::of(&["a1"]);
    world.pod("first", ranked(0, "3"));
    world.pod("second", ranked(0, "3"));
    world.pod("urgent", ranked(1, "1"));
    assert_eq!(world.run(Ok(())), ["binding urgent", "binding first", "status second"]);
    world.pod("first", on("a1", ranked(0, "3")));
    assert!(world.run(Ok(())).is_empty());
    assert_eq!(world.scheduler.queue.next_deadline(), None);
    world.remove_pod("first");
    assert_eq!(world.run(Ok(())), ["binding second"]);
}

#[test]
fn a_failed_binding_frees_the_node_and_is_tried_again() {
    let mut world = World::of(&["a1"]);
    world.pod("pod", cpu("4"));
    assert_eq!(world.run(Err("refused")), ["binding pod"]);
    world.check(&cpu("4"), "1 Insufficient cpu");
    assert_eq!(world.run(Ok(())), ["status pod"]);
    world.check(&cpu("4"), "a1");
    assert_eq!(world.run(Ok(())), ["binding pod"]);
}

#[test]
fn a_binding_that_landed_despite_its_error_stands() {
    let mut world = World::of(&["a1"]);
    world.pod("pod", cpu("4"));
    world.run(Err("timed out"));
    world.pod("pod", on("a1", cpu("4")));
    assert!(world.run(Ok(())).is_empty());
    world.check(&cpu("1"), "1 Insufficient cpu");
}

#[test]
fn the_job_of_a_namesake_is_not_taken_for_ones_own() {
    let mut world = World::of(&["a1"]);
    world.pod("pod", cpu("4"));
    let old = world.jobs().remove(0);
    world.pod("pod", merged(cpu("4"), &json!({"metadata": {"uid": "other"}})));
    assert_eq!(world.run(Ok(())), ["binding pod"]);
    world.scheduler.finish(old.receipt, Err("conflict".to_owned()), world.now);
    assert!(world.run(Ok(())).is_empty());
}

#[test]
fn only_a_change_that_could_help_brings_another_attempt() {
    let mut world = World::of(&["a1"]);
    world.pod("picky", json!({"spec": {"nodeSelector": {"disk": "fast"}}}));
    world.pod("gated", json!({"spec": {"schedulingGates": [{"name": "wait"}]}}));
    world.pod("foreign", json!({"spec": {"schedulerName": "other"}}));
    assert_eq!(world.run(Ok(())), ["status picky"]);
    world.pod("other", on("a1", cpu("1")));
    world.remove_pod("other");
    world.node("a1", json!({}));
    assert!(world.run(Ok(())).is_empty());
    world.node("a1", json!({"metadata": {"labels": {"disk": "fast"}}}));
    world.pod("gated", json!({}));
    assert_eq!(world.run(Ok(())), ["binding picky", "binding gated"]);
}

#[test]
fn a_preemptor_waits_for_its_victim_and_then_gets_the_room() {
    let mut world = World::of(&["a1"]);
    world.pod("victim", on("a1", ranked(1, "4")));
    world.pod("patient", ranked(1, "4"));
    world.pod("urgent", ranked(9, "4"));
    assert_eq!(world.run(Ok(())), ["status urgent", "status victim", "delete victim", "status patient"]);
    world.remove_pod("victim");
    assert_eq!(world.run(Ok(()))[0], "binding urgent");
}

#[test]
fn a_pod_is_counted_as_pending_until_it_has_a_node() {
    let mut world = World::of(&["a1"]);
    world.pod("small", cpu("1"));
    world.pod("huge", cpu("100"));
    assert_eq!(world.scheduler.queue.counts(), [2, 0, 0, 0]);
    world.run(Ok(()));
    assert_eq!(world.scheduler.queue.counts(), [0, 0, 1, 0]);
    world.remove_pod("huge");
    world.pod("refused", cpu("1"));
    world.run(Err("denied"));
    world.run(Ok(()));
    assert_eq!(world.scheduler.queue.counts(), [0, 1, 0, 0]);
}
