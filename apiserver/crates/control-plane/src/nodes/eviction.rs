//! Deletes a pod once it has been under a taint for longer than it tolerates.

use std::time::{Duration, Instant};

use coracle_cluster::taints::Stay;
use coracle_cluster::{Event, Plan, Pod, Write};
use coracle_runtime::clock::Now;
use coracle_runtime::conditions;
use coracle_schema::Value;

/// What a controller says about its evictions.
pub(super) struct Wording {
    pub(super) condition_reason: &'static str,
    pub(super) condition_message: &'static str,
    pub(super) event_reason: &'static str,
    pub(super) evicting: String,
    pub(super) cancelling: String,
}

/// Tells a Job, and anybody else, that the pod is not to blame for its end.
pub(super) fn mark_disrupted(pod: &mut Value, reason: &str, message: &str, now: Now) {
    let mut condition = conditions::new("DisruptionTarget", true, reason, message);
    condition["observedGeneration"] = pod["metadata"]["generation"].clone();
    conditions::put_at(pod, condition, now.wall);
}

/// The time runs from when this process first saw the taint on the pod, so neither a restart nor a stepped clock
/// shortens it. `since` remembers that.
pub(super) fn plan(pod: &Pod, stay: Stay, since: &mut Option<Instant>, wording: Wording, now: Now) -> Plan {
    let mut plan = Plan::default();
    let Stay::Seconds(seconds) = stay else {
        if since.take().is_some() {
            plan.event(Event::normal(pod, wording.event_reason, wording.cancelling));
        }
        return plan;
    };
    if plan.has_elapsed(Duration::from_secs(seconds), *since.get_or_insert(now.steady), now) {
        let (reason, message) = (wording.condition_reason, wording.condition_message);
        plan.event(Event::normal(pod, wording.event_reason, wording.evicting));
        plan.write(Write::edit(pod, move |pod| mark_disrupted(pod, reason, message, now)).through("status"));
        plan.write(Write::delete(pod));
    }
    plan
}

#[cfg(test)]
mod tests {
    use coracle_cluster::kinds;
    use coracle_schema::json;

    use super::*;
    use crate::testing::{digest, document, now};

    #[test]
    fn a_toleration_runs_on_the_steady_clock_and_starts_again_after_a_reprieve() {
        let (pod, start, mut since) = (digest::<Pod>(&document(&kinds::PODS, "p", json!({}))), now(), None);
        let mut evicts = |stay, now| {
            let wording = Wording {
                condition_reason: "",
                condition_message: "",
                event_reason: "",
                evicting: String::new(),
                cancelling: String::new(),
            };
            plan(&pod, stay, &mut since, wording, now).has_writes()
        };
        let after = |seconds| start.after(Duration::from_secs(seconds));
        assert!(!evicts(Stay::Seconds(300), start));
        assert!(!evicts(Stay::Seconds(300), Now { wall: after(7 * 86_400).wall, ..after(1) }));
        assert!(!evicts(Stay::Forever, after(299)));
        assert!(!evicts(Stay::Seconds(300), after(300)));
        assert!(evicts(Stay::Seconds(300), after(600)));
    }
}
