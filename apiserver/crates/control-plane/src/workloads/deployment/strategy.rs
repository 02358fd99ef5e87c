//! One step of a rollout, by either strategy.

use coracle_cluster::Document;

use super::Rollout;
use super::set::Set;

impl Rollout<'_> {
    pub(super) fn roll(&mut self) {
        // Until an old set has counted its pods, there is no telling how much of the surge they take.
        let is_known = self.older().into_iter().all(|place| self.sets[place].is_settled());
        let room = if is_known { (self.replicas + self.surge - self.sum(Set::most_pods)).max(0) } else { 0 };
        let Some(newest) = self.newest else {
            return if is_known {
                self.create_newest(room.min(self.replicas))
            };
        };
        let present = self.sets[newest].replicas();
        match self.replicas.min(present + room) {
            wanted if wanted != present => self.resize(newest, wanted),
            _ => self.shrink_older(newest),
        }
    }

    /// Pods that are not available go first, as far as the new ones that are not available either leave room.
    fn shrink_older(&mut self, newest: usize) {
        let (least_available, newest) = (self.replicas - self.unavailable, &self.sets[newest]);
        let mut allowance = self.sum(Set::replicas) - least_available - (newest.replicas() - newest.available());
        if allowance <= 0 {
            return;
        }
        self.take_from_older(&mut allowance, |set| set.replicas() - set.available());
        let mut spare = self.sum(Set::available) - least_available;
        self.take_from_older(&mut spare, Set::replicas);
    }

    fn take_from_older(&mut self, allowance: &mut i64, offered: fn(&Set) -> i64) {
        for place in self.older() {
            let taken = offered(&self.sets[place]).min(*allowance);
            if taken > 0 {
                self.resize(place, self.sets[place].replicas() - taken);
                *allowance -= taken;
            }
        }
    }

    pub(super) fn recreate(&mut self, has_pods: impl Fn(&Document) -> bool) {
        let is_gone = |set: &Set| set.is_settled() && set.most_pods() == 0 && !has_pods(&set.stored);
        if !self.older().into_iter().all(|place| is_gone(&self.sets[place])) {
            return self.take_from_older(&mut { i64::MAX }, Set::replicas);
        }
        match self.newest {
            Some(newest) => self.resize(newest, self.replicas),
            None => self.create_newest(self.replicas),
        }
    }
}
