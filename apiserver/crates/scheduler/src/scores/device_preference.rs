//! Prefers nodes on which the pod's device requests get their earlier alternatives.

use super::relative;
use crate::cache::Host;
use crate::placement::Attempt;

pub fn score(attempt: &Attempt<'_>, hosts: &[&Host]) -> Option<Vec<i64>> {
    if !attempt.devices.has_alternatives() {
        return None;
    }
    relative(hosts, |host| attempt.devices.choose(host).iter().flatten().map(|choice| choice.preference).sum())
}
