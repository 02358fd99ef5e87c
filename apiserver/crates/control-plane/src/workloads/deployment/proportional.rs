//! Resizes a Deployment without moving its rollout on.

use std::cmp::Reverse;

use super::Rollout;
use super::set::{DESIRED, MAX, Set};

impl Rollout<'_> {
    /// Whether `replicas` has changed since a set that has pods was last resized.
    pub(super) fn was_rescaled(&self) -> bool {
        let is_outdated = |set: &Set| set.number(DESIRED).is_some_and(|desired| desired != self.replicas);
        self.sets.iter().any(|set| set.replicas() > 0 && is_outdated(set))
    }

    pub(super) fn rescale(&mut self) {
        let mut active: Vec<usize> = (0..self.sets.len()).filter(|place| self.sets[*place].replicas() > 0).collect();
        if active.len() <= 1 {
            let only = active.pop().or(self.newest).or(self.sets.len().checked_sub(1));
            let is_idle = |place: &usize| self.replicas == 0 && self.sets[*place].replicas() == 0;
            if let Some(place) = only.filter(|place| !is_idle(place)) {
                self.resize(place, self.replicas);
            }
            return;
        }
        let is_whole = |set: &Set| set.number(DESIRED) == Some(self.replicas) && set.available() == self.replicas;
        if self.newest.is_some_and(|newest| is_whole(&self.sets[newest])) {
            active.retain(|place| Some(*place) != self.newest);
            return active.into_iter().for_each(|place| self.resize(place, 0));
        }
        self.share_out(active);
    }

    /// Each set keeps its share of the whole, and the largest takes what rounding leaves.
    fn share_out(&mut self, mut active: Vec<usize>) {
        let (total, allowed) =
            (self.sum(Set::replicas), if self.replicas > 0 { self.replicas + self.surge } else { 0 });
        let (mut left, grows) = (allowed - total, allowed > total);
        // Among equals, newer sets grow first and older ones shrink first.
        active.sort_by_key(|&place| {
            (Reverse(self.sets[place].replicas()), if grows { usize::MAX - place } else { place })
        });
        let mut sizes = Vec::new();
        for &place in &active {
            let (size, whole) = (self.sets[place].replicas(), self.sets[place].number(MAX).filter(|max| *max > 0));
            let fair = (size as f64 * allowed as f64 / whole.unwrap_or(total) as f64).round() as i64 - size;
            let change = match left {
                0 => 0,
                _ if grows => fair.min(left),
                _ => fair.max(left),
            };
            left -= change;
            sizes.push(size + change);
        }
        for (place, size) in active.into_iter().zip(sizes) {
            self.resize(place, (size + std::mem::take(&mut left)).max(0));
        }
    }
}
