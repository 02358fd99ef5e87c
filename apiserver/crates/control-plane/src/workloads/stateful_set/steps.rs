//! Which pods of a StatefulSet come and go next.

use coracle_cluster::{Phase, Plan, Pod};

use super::{Look, member};
use crate::workloads::history::POD_LABEL;
use crate::workloads::{Round, at_most, pods, share};

pub(super) fn is_up(pod: &Pod) -> bool {
    pod.phase == Phase::Running && pod.is_ready
}

impl Look<'_> {
    fn is_ordered(&self) -> bool {
        self.set.get("spec.podManagementPolicy").str() != "Parallel"
    }

    fn is_healthy(&self, pod: &Pod) -> bool {
        is_up(pod) && !pod.is_deleted() && pod.is_available(self.min_ready(), self.now.wall)
    }

    /// Those below it keep the revision from before the rollout.
    fn partition(&self) -> i64 {
        let (strategy, first) = (self.set.get("spec.updateStrategy"), self.ordinals().start);
        match strategy.get("rollingUpdate").present() {
            Some(rolling) => first + rolling.get("partition").int(),
            None => first,
        }
    }

    /// In an ordered set, each phase waits until the one before has nothing left to do.
    pub(super) fn advance(&self, plan: &mut Plan) {
        let is_whole = self.fill(plan);
        let is_trimmed = (is_whole || !self.is_ordered()) && self.trim(plan);
        if (is_trimmed || !self.is_ordered()) && self.set.get("spec.updateStrategy.type").str() == "RollingUpdate" {
            plan.write_all(self.to_replace().into_iter().map(|pod| member::delete(self.set, pod)));
        }
    }

    /// Returns whether every ordinal has a healthy pod.
    fn fill(&self, plan: &mut Plan) -> bool {
        let lacking = self.ordinals().filter(|ordinal| self.pods.get(ordinal).is_none_or(|pod| !self.is_healthy(pod)));
        let (mut claims, mut ended, mut missing, mut is_whole) = (Vec::new(), Vec::new(), Vec::new(), true);
        for ordinal in lacking {
            is_whole = false;
            match self.pods.get(&ordinal) {
                Some(pod) if pod.is_deleted() => {}
                Some(pod) if pod.has_ended() => ended.push(member::delete(self.set, pod)),
                Some(pod) if pod.phase == Phase::Pending => claims.extend(self.missing_claims(ordinal)),
                Some(_) => {}
                None if self.has_doomed_claim(ordinal) => {}
                None => {
                    claims.extend(self.missing_claims(ordinal));
                    let revision = if ordinal < self.partition() { &self.current } else { &self.update };
                    missing.push(member::create(self.set, ordinal, revision));
                }
            }
            if self.is_ordered() || missing.len() == pods::BURST {
                break;
            }
        }
        [ended, claims, missing].into_iter().for_each(|writes| plan.write_all(writes));
        is_whole
    }

    /// Deletes the pods outside the ordinals, the highest first. Returns whether there are none.
    fn trim(&self, plan: &mut Plan) -> bool {
        let surplus = self.pods.iter().rev().filter(|(ordinal, _)| !self.ordinals().contains(ordinal));
        let surplus: Vec<&Pod> = surplus.map(|(_, pod)| pod.as_ref()).collect();
        let due = match &surplus[..] {
            // An unhealthy pod goes only once it is the last unhealthy one.
            [highest, rest @ ..] if self.is_ordered() => {
                usize::from(self.is_healthy(highest) || rest.iter().all(|pod| self.is_healthy(pod)))
            }
            all => all.len(),
        };
        plan.write_all(surplus[..due].iter().filter(|pod| !pod.is_deleted()).map(|pod| member::delete(self.set, pod)));
        surplus.is_empty()
    }

    /// The pods of an older revision that can go now.
    fn to_replace(&self) -> Vec<&Pod> {
        let (ordinals, partition) = (self.ordinals(), self.partition());
        let is_outdated = |pod: &Pod| pod.is_active() && pod.labels.get(POD_LABEL) != Some(self.update.0);
        let is_healthy = |ordinal: &i64| self.pods.get(ordinal).is_some_and(|pod| self.is_healthy(pod));
        let outdated = |ordinal: i64| self.pods.get(&ordinal).map(|pod| pod.as_ref()).filter(|pod| is_outdated(pod));
        if !self.limits_unavailable {
            let next =
                (partition..ordinals.end).rev().find(|ordinal| outdated(*ordinal).is_some() || !is_healthy(ordinal));
            return Vec::from_iter(next.and_then(outdated));
        }
        let limit = self.set.get("spec.updateStrategy.rollingUpdate.maxUnavailable");
        let limit = share(&limit, ordinals.end - ordinals.start, Round::Down).max(1);
        let healthy = self.pods.range(ordinals.clone()).filter(|(_, pod)| self.is_healthy(pod)).count() as i64;
        let unavailable = ordinals.end - ordinals.start - healthy;
        let candidates = self.pods.range(ordinals).rev().filter(|(ordinal, _)| **ordinal >= partition);
        let (serving, broken): (Vec<&Pod>, Vec<&Pod>) =
            candidates.filter_map(|(ordinal, _)| outdated(*ordinal)).partition(|pod| self.is_healthy(pod));
        // Replacing a pod that is down costs no availability, and is how a bad template is got rid of.
        let repairs = at_most(limit - (unavailable - broken.len() as i64));
        broken.into_iter().take(repairs).chain(serving.into_iter().take(at_most(limit - unavailable))).collect()
    }
}
