//! Decides where one pod goes, or why it goes nowhere.

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_schema::Text;
use jiff::Timestamp;

use crate::cache::{Cache, Host};
use crate::changes::Changes;
use crate::devices::{DeviceChoice, DeviceNeeds};
use crate::digest::{DeviceClaim, Excerpt, Pod, fingerprint};
use crate::filters::{Filters, Refusal, named_nodes};
use crate::volumes::{VolumeChoice, VolumeNeeds};
use crate::{preemption, scores};

/// The search never ends before it has found this many nodes.
const MIN_SAMPLE: usize = 100;

/// A pod, with the claims that it names looked up.
pub struct Attempt<'a> {
    pub cache: &'a Cache,
    pub pod: &'a Pod,
    pub volumes: VolumeNeeds<'a>,
    pub devices: DeviceNeeds<'a>,
}

pub enum Decision {
    Place(Text, Preparation),
    Fail(Failure),
    /// Its device claims are still being made, which is nothing to complain of.
    Hold,
}

/// What must be written, and take effect, before a pod is bound.
#[derive(Default)]
pub struct Preparation {
    pub volumes: Vec<VolumeChoice>,
    pub devices: Vec<DeviceChoice>,
}

#[derive(Clone)]
pub struct Failure {
    pub message: String,
    /// What makes another attempt worth while.
    pub awaits: Changes,
    pub remedy: Remedy,
}

#[derive(Clone)]
pub enum Remedy {
    None,
    /// Somebody must mend a device selector.
    Mend,
    /// Its victims are still leaving the node that it is nominated for.
    Wait,
    Preempt(Text, Vec<Arc<Pod>>),
    /// A device claim that nobody else uses ties it to the wrong nodes.
    Release(Arc<Excerpt>),
}

impl Preparation {
    pub fn is_empty(&self) -> bool {
        self.volumes.is_empty() && self.devices.is_empty()
    }

    /// Whether all has taken effect. An error says that it never will.
    pub fn is_done(&self, cache: &Cache, pod: &Pod, node: &str, now: Timestamp) -> Result<bool, String> {
        let host = cache.host(node).ok_or_else(|| format!("running PreBind plugins: node {node:?} not found"))?;
        let mut is_done = true;
        for choice in &self.volumes {
            let outcome = choice.is_done(&cache.catalog, &host.node);
            is_done &=
                outcome.map_err(|it| format!("running PreBind plugin \"VolumeBinding\": binding volumes: {it}"))?;
        }
        for choice in &self.devices {
            let outcome = choice.is_done(&cache.catalog, pod, now);
            is_done &= outcome.map_err(|it| format!("running PreBind plugin \"DynamicResources\": {it}"))?;
        }
        Ok(is_done)
    }
}

/// `cursor` is where in the order of nodes the search begins. It moves on, so that every node gets its turn.
pub fn decide(cache: &Cache, pod: &Pod, cursor: &mut usize, now: Timestamp) -> Decision {
    if pod.device_claims().contains(&DeviceClaim::Awaited) {
        return Decision::Hold;
    }
    if cache.node_count() == 0 {
        let message = "no nodes available to schedule pods".to_owned();
        return Decision::Fail(Failure { message, awaits: Changes::NODES, remedy: Remedy::None });
    }
    let placed = Attempt::new(cache, pod, now).and_then(|attempt| {
        let found = attempt.search(cursor);
        if let Some(error) = attempt.devices.error() {
            let message = format!("running \"DynamicResources\" filter plugin: {error}");
            return Err(Failure { message, awaits: Changes::NODES | Changes::DEVICES, remedy: Remedy::Mend });
        }
        let host = found?;
        let preparation = Preparation {
            volumes: attempt.volumes.choose(host).unwrap_or_default(),
            devices: attempt.devices.choose(host).unwrap_or_default(),
        };
        Ok(Decision::Place(host.node.key.clone(), preparation))
    });
    placed.unwrap_or_else(Decision::Fail)
}

/// How many fitting nodes are enough to choose from: half of a small cluster, down to a twentieth of a huge one.
fn sample_size(nodes: usize) -> usize {
    (nodes * 50usize.saturating_sub(nodes / 125).max(5) / 100).max(MIN_SAMPLE)
}

/// `0/3 nodes are available: 1 Insufficient cpu, 2 Too many pods.` The nodes without a refusal have the reason `rest`.
pub fn summary<'a>(nodes: usize, refusals: impl ExactSizeIterator<Item = &'a Refusal>, rest: &'a str) -> String {
    let mut counts = BTreeMap::from([(rest, nodes - refusals.len())]);
    refusals.flat_map(|refusal| &refusal.reasons).for_each(|reason| *counts.entry(reason).or_default() += 1);
    let parts = counts.iter().filter(|(_, count)| **count > 0).map(|(reason, count)| format!("{count} {reason}"));
    let mut parts: Vec<_> = parts.collect();
    parts.sort();
    format!("0/{nodes} nodes are available: {}.", parts.join(", "))
}

impl<'a> Attempt<'a> {
    fn new(cache: &'a Cache, pod: &'a Pod, now: Timestamp) -> Result<Self, Failure> {
        let hopeless = |reason: String, awaits: Changes| Failure {
            message: format!(
                "0/{} nodes are available: {reason}. {}",
                cache.node_count(),
                preemption::ruled_out(cache, pod)
            ),
            awaits: awaits | Changes::NODES,
            remedy: Remedy::None,
        };
        if named_nodes(pod).is_some_and(|names| names.is_empty()) {
            return Err(hopeless("pod affinity terms conflict".to_owned(), Changes::NONE));
        }
        let volumes = VolumeNeeds::of(cache, pod).map_err(|reason| hopeless(reason, Changes::STORAGE))?;
        let devices = DeviceNeeds::of(cache, pod, now).map_err(|reason| hopeless(reason, Changes::DEVICES))?;
        Ok(Attempt { cache, pod, volumes, devices })
    }

    fn search(&self, cursor: &mut usize) -> Result<&Host, Failure> {
        let (cache, filters) = (self.cache, Filters::new(self));
        let nominated = cache.nomination(&self.pod.key).and_then(|name| cache.host(name));
        if let Some(host) = nominated.filter(|host| filters.check(host, &[]).is_ok()) {
            return Ok(host);
        }
        let hosts: Box<dyn Iterator<Item = &Host>> = match named_nodes(self.pod) {
            Some(names) => Box::new(names.into_iter().filter_map(|name| cache.host(name))),
            None => Box::new(cache.hosts_from(*cursor)),
        };
        let (mut fitting, mut refused, enough) = (Vec::new(), Vec::new(), sample_size(cache.node_count()));
        for host in hosts {
            match filters.check(host, &[]) {
                Ok(()) => fitting.push(host),
                // They matter only if no node fits.
                Err(refusal) if fitting.is_empty() => refused.push((host, refusal)),
                Err(_) => {}
            }
            *cursor = (*cursor + 1) % cache.node_count();
            if fitting.len() == enough {
                break;
            }
        }
        let luck = fingerprint(self.pod.uid.as_str());
        let ranked = scores::totals(self, &fitting).into_iter().zip(fitting);
        let best = ranked.max_by_key(|(score, host)| (*score, fingerprint((luck, host.id))));
        best.map(|(_, host)| host).ok_or_else(|| self.failure(&filters, &refused))
    }

    fn failure(&self, filters: &Filters<'_>, refused: &[(&Host, Refusal)]) -> Failure {
        let refusals = || refused.iter().map(|(_, refusal)| refusal);
        let reasons = summary(self.cache.node_count(), refusals(), "node(s) didn't satisfy plugin(s) [NodeAffinity]");
        let mut awaits = refusals().fold(Changes::NODES, |awaits, refusal| awaits | refusal.awaits);
        let (remedy, outcome) = match self.devices.to_release() {
            Some((claim, outcome)) => (Remedy::Release(claim), outcome.to_owned()),
            None => preemption::decide(self, filters, refused),
        };
        awaits |= Changes::DEVICES.when(matches!(remedy, Remedy::Release(_)));
        Failure { message: format!("{reasons} {outcome}"), awaits, remedy }
    }
}
