//! Which pods of a DaemonSet come and go next.

use std::time::{Duration, Instant};

use coracle_cluster::{Event, Phase, Plan, Pod};
use coracle_runtime::Backoff;
use foldhash::HashMap;

use super::Look;
use super::placement::Fit;
use crate::workloads::{Round, at_most, pods, share};

const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);
const BACKOFF: Backoff = Backoff::doubling(Duration::from_secs(1), LONGEST_PAUSE);

/// By node: when a failed pod was last cleared away, and for how long the next is left. A kubelet may refuse each one.
#[derive(Default)]
pub(crate) struct Failures(HashMap<String, (Instant, Duration, Backoff)>);

#[derive(Default)]
struct Moves<'a> {
    /// Nodes.
    create: Vec<&'a str>,
    delete: Vec<&'a Pod>,
}

/// A node's live pods, once there is at most one of each sort.
struct Pair<'a> {
    node: &'a str,
    old: Option<&'a Pod>,
    new: Option<&'a Pod>,
}

impl<'a> Look<'a> {
    pub(super) fn advance(&self, failures: &mut Failures, plan: &mut Plan) {
        failures.0.retain(|_, (last, ..)| self.now.steady.saturating_duration_since(*last) < 2 * LONGEST_PAUSE);
        let (limits, desired) = (self.set.get("spec.updateStrategy.rollingUpdate"), self.desired().count() as i64);
        let is_rolling = self.set.get("spec.updateStrategy.type").str() == "RollingUpdate";
        let surge = if is_rolling { share(&limits.get("maxSurge"), desired, Round::Up) } else { 0 };
        let (mut moves, mut pairs) = (Moves::default(), Vec::new());
        for (node, site) in &self.sites {
            let live = site.pods.iter().copied().filter(|pod| !pod.is_deleted());
            match site.fit {
                // The pod garbage collector has those that reached a node which is now gone.
                None => moves.delete.extend(live.filter(|pod| pod.node.is_empty() && !node.is_empty())),
                Some(Fit::Barred) => moves.delete.extend(live),
                Some(fit) => {
                    moves.create.extend((fit == Fit::Wanted && site.pods.is_empty()).then_some(node));
                    let (ended, running): (Vec<&Pod>, Vec<&Pod>) = live.partition(|pod| pod.has_ended());
                    moves.delete.extend(ended.into_iter().filter(|pod| self.may_clear(pod, node, failures, plan)));
                    let pair = self.pair(node, running, surge > 0, &mut moves);
                    pairs.extend((fit == Fit::Wanted || pair.old.is_some()).then_some(pair));
                }
            }
        }
        if surge > 0 {
            self.surge(&pairs, surge, &mut moves);
        } else if is_rolling {
            self.replace(&pairs, share(&limits.get("maxUnavailable"), desired, Round::Up).max(1), &mut moves);
        }
        plan.write_all(moves.delete.iter().take(pods::BURST).map(|pod| pods::delete(self.set, pod)));
        plan.write_all(
            moves.create.iter().take(pods::BURST).map(|node| pods::create(self.set, self.placement.pod_for(node))),
        );
    }

    fn may_clear(&self, pod: &Pod, node: &str, failures: &mut Failures, plan: &mut Plan) -> bool {
        let found =
            |how: &str, next: &str| format!("Found {how} daemon pod {} on node {node}, will try to {next} it", pod.key);
        if pod.phase == Phase::Succeeded {
            plan.event(Event::normal(self.set, "SucceededDaemonPod", found("succeeded", "delete")));
            return true;
        }
        let (last, pause, backoff) =
            failures.0.entry(node.to_owned()).or_insert((self.now.steady, Duration::ZERO, BACKOFF));
        if !plan.has_elapsed(*pause, *last, self.now) {
            return false;
        }
        (*last, *pause) = (self.now.steady, backoff.next_pause());
        plan.event(Event::warning(self.set, "FailedDaemonPod", found("failed", "kill")));
        true
    }

    /// Keeps the first pod, or during a surge the first of each sort, and deletes the others.
    fn pair(&self, node: &'a str, running: Vec<&'a Pod>, may_have_both: bool, moves: &mut Moves<'a>) -> Pair<'a> {
        let mut pair = Pair { node, old: None, new: None };
        for (position, pod) in running.into_iter().enumerate() {
            let place = if self.placement.is_updated(pod) { &mut pair.new } else { &mut pair.old };
            match place.is_none() && (may_have_both || position == 0) {
                true => *place = Some(pod),
                false => moves.delete.push(pod),
            }
        }
        pair
    }

    /// Deletes old pods, and their nodes get new ones once those are gone.
    fn replace(&self, pairs: &[Pair<'a>], limit: i64, moves: &mut Moves<'a>) {
        let unavailable =
            pairs.iter().filter(|pair| !pair.old.or(pair.new).is_some_and(|pod| self.is_available(pod))).count();
        let (serving, broken): (Vec<&Pod>, Vec<&Pod>) =
            pairs.iter().filter_map(|pair| pair.old).partition(|pod| self.is_available(pod));
        moves.delete.extend(broken.into_iter().chain(serving.into_iter().take(at_most(limit - unavailable as i64))));
    }

    /// Starts new pods beside old ones, and deletes each old one once its successor is available.
    fn surge(&self, pairs: &[Pair<'a>], limit: i64, moves: &mut Moves<'a>) {
        let (mut surging, mut waiting) = (0, Vec::new());
        for Pair { node, old, new } in pairs {
            match (*old, *new) {
                (None, _) => {}
                (Some(old), Some(new)) if self.is_available(new) || !old.is_ready => moves.delete.push(old),
                (Some(_), Some(_)) => surging += 1,
                // No new pod can be placed here, so the old one just goes.
                (Some(old), None) if self.sites[node].fit != Some(Fit::Wanted) => moves.delete.push(old),
                // Its successor has ended, or is on its way out.
                (Some(_), None) if self.sites[node].pods.len() > 1 => surging += 1,
                (Some(old), None) if !self.is_available(old) => moves.create.push(node),
                (Some(_), None) => waiting.push(*node),
            }
        }
        moves.create.extend(waiting.into_iter().take(at_most(limit - surging)));
    }
}
