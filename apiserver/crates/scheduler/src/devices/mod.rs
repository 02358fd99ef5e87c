//! A pod's device claims, and the devices that they would get on a node.

mod allocation;
pub mod binding;
mod capacity;
mod extended;
mod inventory;
mod request;
mod search;

use std::cell::OnceCell;
use std::sync::Arc;

use coracle_cluster::node_selector;
use coracle_schema::{Text, Value};
use jiff::Timestamp;

use self::extended::Extended;
use self::inventory::Inventory;
pub use self::request::Programs;
use self::request::Request;
use self::search::{Allocator, Pick};
use crate::cache::{Cache, Host};
use crate::digest::{DeviceClaim, Excerpt, Pod};

const MAX_CONSUMERS: usize = 256;

pub struct DeviceNeeds<'a> {
    cache: &'a Cache,
    pod: &'a Pod,
    now: Timestamp,
    allocated: Vec<&'a Arc<Excerpt>>,
    unallocated: Vec<&'a Arc<Excerpt>>,
    /// Those of the unallocated claims, and then those that stand for extended resources.
    requests: Vec<Request<'a>>,
    extended: Extended<'a>,
    /// Set if there are requests.
    allocator: Option<Allocator<'a>>,
    /// An allocated claim that some node could not use, and that no other pod holds.
    misplaced: OnceCell<Arc<Excerpt>>,
}

pub struct DeviceChoice {
    /// That of the claim.
    pub key: Text,
    pub claim: Target,
    /// The claim's `status.allocation`, whether it is new or not.
    pub allocation: Value,
    /// Higher when requests got their earlier alternatives.
    pub preference: i64,
}

pub enum Target {
    Existing(Arc<Excerpt>),
    /// A claim to create for extended resources, and the pod's `status.extendedResourceClaimStatus`.
    New(Value, Value),
}

fn is_reserved_for(consumer: &Value, pod: &Pod) -> bool {
    consumer["uid"] == pod.uid.as_str()
}

impl<'a> DeviceNeeds<'a> {
    /// The error says why no node will do.
    pub fn of(cache: &'a Cache, pod: &'a Pod, now: Timestamp) -> Result<Self, String> {
        let claims = pod.device_claims().iter().map(|wanted| find(cache, pod, wanted));
        let mut claims = claims.collect::<Result<Vec<_>, _>>()?;
        claims.sort_by_key(|claim| &claim.key);
        claims.dedup_by_key(|claim| claim.key.clone());
        let (unallocated, allocated): (Vec<_>, _) =
            claims.into_iter().partition(|claim| claim.value["status"]["allocation"].is_null());
        let mut requests = Vec::new();
        for (position, claim) in unallocated.iter().enumerate() {
            if cache.promises.values().flat_map(|promise| &promise.devices).any(|choice| choice.key == claim.key) {
                return Err(format!("resource claim {} is in the process of being allocated", claim.key));
            }
            let spec = &claim.value["spec"]["devices"];
            for request in spec["requests"].items() {
                requests.push(Request::read(&cache.catalog, position, &claim.key, request, &spec["constraints"])?);
            }
        }
        let extended = Extended::of(&cache.catalog, pod);
        for (resource, request) in extended.requests() {
            let request = Request::read(&cache.catalog, unallocated.len(), &pod.key, request, &Value::Null)?;
            requests.push(Request { resource: Some(Text::clone(resource)), ..request });
        }
        let allocator = (!requests.is_empty()).then(|| Allocator::new(Inventory::take(cache)));
        let misplaced = OnceCell::new();
        Ok(DeviceNeeds { cache, pod, now, allocated, unallocated, requests, extended, allocator, misplaced })
    }

    pub fn is_empty(&self) -> bool {
        self.allocated.is_empty() && self.unallocated.is_empty() && self.requests.is_empty()
    }

    pub fn has_alternatives(&self) -> bool {
        self.requests.iter().any(|request| request.alternatives.len() > 1)
    }

    /// Whether devices provide this extended resource on a node, since no device plugin does.
    pub fn stand_in_for(&self, resource: &str, host: &Host) -> bool {
        self.extended.has(resource) && host.node.offer.allocatable.other(resource) == 0
    }

    pub fn choose(&self, host: &Host) -> Result<Vec<DeviceChoice>, &'static str> {
        let mut choices = self.allocated.iter().map(|claim| self.reuse(claim, host)).collect::<Result<Vec<_>, _>>()?;
        if self.extended.left_over.is_some() {
            return Err("cannot schedule extended resource claim");
        }
        let is_wanted = |it: &&Request| it.resource.as_ref().is_none_or(|resource| self.stand_in_for(resource, host));
        let requests: Vec<_> = self.requests.iter().filter(is_wanted).collect();
        let picks = match &self.allocator {
            Some(allocator) => allocator.search(&requests, &host.node).ok_or("cannot allocate all claims")?,
            None => Vec::new(),
        };
        let of_claim = |position| -> Vec<&Pick> { picks.iter().filter(|it| it.request.claim == position).collect() };
        for (position, claim) in self.unallocated.iter().enumerate() {
            let picks = of_claim(position);
            let allocation = allocation::describe(&picks, &claim.value["spec"], self.pod, &host.node);
            let (key, claim) = (claim.key.clone(), Target::Existing(Arc::clone(claim)));
            choices.push(DeviceChoice { key, claim, allocation, preference: allocation::preference(&picks) });
        }
        let picks = of_claim(self.unallocated.len());
        if !picks.is_empty() {
            let (key, claim) = self.extended.claim(self.pod, |resource| self.stand_in_for(resource, host));
            let allocation = allocation::describe(&picks, &Value::Null, self.pod, &host.node);
            choices.push(DeviceChoice { key, claim, allocation, preference: 0 });
        }
        Ok(choices)
    }

    fn reuse(&self, claim: &Arc<Excerpt>, host: &Host) -> Result<DeviceChoice, &'static str> {
        let status = &claim.value["status"];
        let is_reached = node_selector::allows(&status["allocation"]["nodeSelector"], &host.node);
        if !is_reached || binding::are_devices_ready(claim, self.now).is_err() {
            let is_promised = self.cache.promises.values().flat_map(|it| &it.devices).any(|it| it.key == claim.key);
            if !is_promised && status["reservedFor"].items().iter().all(|it| is_reserved_for(it, self.pod)) {
                self.misplaced.get_or_init(|| claim.clone());
            }
            return Err("resourceclaim not available on the node");
        }
        let (key, allocation) = (claim.key.clone(), status["allocation"].clone());
        Ok(DeviceChoice { key, claim: Target::Existing(claim.clone()), allocation, preference: 0 })
    }

    /// Once no node was found: a claim to give up before the next attempt, and what to say of that.
    pub fn to_release(&self) -> Option<(Arc<Excerpt>, &'static str)> {
        let misplaced =
            self.misplaced.get().map(|claim| (Arc::clone(claim), "deallocation of ResourceClaim completed"));
        misplaced.or(self.extended.left_over.map(|claim| (claim.clone(), "deletion of ResourceClaim completed")))
    }

    /// The first selector that could not be evaluated.
    pub fn error(&self) -> Option<&String> {
        self.allocator.as_ref()?.error.get()
    }
}

fn find<'a>(cache: &'a Cache, pod: &Pod, wanted: &DeviceClaim) -> Result<&'a Arc<Excerpt>, String> {
    let (DeviceClaim::Shared(name) | DeviceClaim::Own(name)) = wanted else {
        return Err(format!("pod {:?}: ResourceClaim not created yet", pod.key));
    };
    let key = pod.neighbour(name);
    let claim = cache.catalog.device_claims.get(key.as_str());
    let claim = claim.ok_or_else(|| format!("could not find ResourceClaim {key:?}"))?;
    let consumers = claim.value["status"]["reservedFor"].items();
    if claim.is_deleted() {
        Err(format!("resourceclaim {name:?} is being deleted"))
    } else if matches!(wanted, DeviceClaim::Own(_)) && !claim.is_controlled_by(pod) {
        Err(format!("ResourceClaim {key} was not created for Pod {} (Pod is not owner)", pod.key))
    } else if consumers.len() >= MAX_CONSUMERS && !consumers.iter().any(|it| is_reserved_for(it, pod)) {
        Err("resourceclaim in use".to_owned())
    } else {
        Ok(claim)
    }
}
