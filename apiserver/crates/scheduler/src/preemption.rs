//! Chooses pods of lower priority to remove, for a pod that fits nowhere.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::Timestamp;

use crate::cache::{Cache, Host, within};
use crate::digest::{Pod, Selector};
use crate::filters::{Filters, Refusal};
use crate::placement::{Attempt, Remedy, summary};

const NEVER: &str = "preemption: not eligible due to preemptionPolicy=Never.";
const UNDER_WAY: &str = "preemption: not eligible due to a terminating pod on the nominated node.";
/// The search ends at this many nodes with victims, or at a tenth of the nodes if that is more.
const MIN_CANDIDATES: usize = 100;

struct Candidate<'a> {
    host: &'a Host,
    victims: Vec<&'a Arc<Pod>>,
    /// How many of the victims a disruption budget cannot spare.
    violations: usize,
}

/// A disruption budget, by what it selects and how many pods it can spare.
type Budget<'a> = (Selector, i64, &'a coracle_schema::Value);

fn no_victims(cache: &Cache, refusals: &[Refusal]) -> String {
    let rest = "Preemption is not helpful for scheduling";
    format!("preemption: {}", summary(cache.node_count(), refusals.iter(), rest))
}

/// The end of the message of a pod that no node was even tried for.
pub fn ruled_out(cache: &Cache, pod: &Pod) -> String {
    if pod.needs.never_preempts { NEVER.to_owned() } else { no_victims(cache, &[]) }
}

/// What to do, and the end of the pod's message.
pub fn decide(attempt: &Attempt<'_>, filters: &Filters<'_>, refused: &[(&Host, Refusal)]) -> (Remedy, String) {
    let Attempt { cache, pod, .. } = attempt;
    if pod.needs.never_preempts {
        return (Remedy::Wait, NEVER.to_owned());
    }
    let hosts: Vec<_> = refused.iter().filter(|(_, refusal)| refusal.is_curable).map(|(host, _)| *host).collect();
    let nominated = cache.nomination(&pod.key).and_then(|name| hosts.iter().find(|host| host.node.key == *name));
    let mut neighbours = nominated.into_iter().flat_map(|host| &host.pods);
    if neighbours.any(|other| other.is_preempted && other.priority() < pod.priority()) {
        return (Remedy::Wait, UNDER_WAY.to_owned());
    }
    let (mut candidates, mut refusals, mut is_harmless) = (Vec::new(), Vec::new(), false);
    for host in &hosts {
        match candidate(attempt, filters, host) {
            Ok(candidate) => {
                is_harmless |= candidate.violations == 0;
                candidates.push(candidate);
            }
            Err(refusal) => refusals.push(refusal),
        }
        if is_harmless && candidates.len() >= MIN_CANDIDATES.max(hosts.len() / 10) {
            break;
        }
    }
    let Some(Candidate { host, victims, .. }) = candidates.into_iter().min_by_key(Candidate::harm) else {
        return (Remedy::None, no_victims(cache, &refusals));
    };
    let (node, count) = (&host.node.key, victims.len());
    let outcome = format!("preemption: found a potential placement for pod on node {node}, preempting {count} victims");
    (Remedy::Preempt(node.clone(), victims.into_iter().cloned().collect()), outcome)
}

/// The most important pod sorts first.
fn importance(pod: &Pod) -> (Reverse<i64>, Timestamp) {
    (Reverse(pod.priority()), pod.started.unwrap_or(Timestamp::MAX))
}

/// Takes away every pod of lower priority, and gives back each that leaves room, those that budgets protect first.
fn candidate<'a>(attempt: &Attempt<'_>, filters: &Filters<'_>, host: &'a Host) -> Result<Candidate<'a>, Refusal> {
    let mut victims: Vec<_> = host.pods.iter().filter(|other| other.priority() < attempt.pod.priority()).collect();
    if victims.is_empty() {
        return Err(Refusal::lasting("No preemption victims found for incoming pod"));
    }
    filters.check(host, &victims)?;
    victims.sort_by_key(|pod| importance(pod));
    let mut order: Vec<_> = protected(attempt.cache, &victims).into_iter().zip(victims.clone()).collect();
    order.sort_by_key(|(is_protected, _)| !is_protected);
    let mut violations = 0;
    for (is_protected, pod) in order {
        victims.retain(|other| !Arc::ptr_eq(other, pod));
        if filters.check(host, &victims).is_err() {
            victims.push(pod);
            violations += usize::from(is_protected);
        }
    }
    Ok(Candidate { host, victims, violations })
}

/// For each pod, whether removing it and those before it would exceed a budget.
fn protected(cache: &Cache, pods: &[&Arc<Pod>]) -> Vec<bool> {
    let mut protected = vec![false; pods.len()];
    let mut namespaces: Vec<_> = pods.iter().map(|pod| pod.namespace()).collect();
    namespaces.sort_unstable();
    namespaces.dedup();
    for namespace in namespaces {
        for (selector, mut spare, disrupted) in budgets(cache, namespace) {
            for (pod, is_protected) in pods.iter().zip(&mut protected) {
                // The budget has already taken account of the pods that it lists.
                if pod.namespace() == namespace && pod.labels.satisfy(&selector.0) && disrupted[pod.name()].is_null() {
                    spare -= 1;
                    *is_protected |= spare < 0;
                }
            }
        }
    }
    protected
}

fn budgets<'a>(cache: &'a Cache, namespace: &str) -> impl Iterator<Item = Budget<'a>> {
    within(&cache.catalog.budgets, namespace).filter_map(|budget| {
        let selector = Selector::read(&budget.value["spec"]["selector"]).filter(|selector| !selector.0.is_empty())?;
        let status = &budget.value["status"];
        Some((selector, status["disruptionsAllowed"].as_i64().unwrap_or_default(), &status["disruptedPods"]))
    })
}

impl Candidate<'_> {
    /// Compared in this order: budgets exceeded, the highest priority, the sum of priorities, the number of victims,
    /// and how long the most important victim has run.
    fn harm(&self) -> impl Ord + use<> {
        let first = self.victims.iter().map(|pod| importance(pod)).min();
        // Counted from the lowest possible priority, so that a further victim never lessens the sum.
        let sum: i64 = self.victims.iter().map(|pod| pod.priority() - i64::from(i32::MIN)).sum();
        let (highest, started) = first.map(|(Reverse(priority), started)| (priority, started)).unzip();
        (self.violations, highest, sum, self.victims.len(), Reverse(started))
    }
}
