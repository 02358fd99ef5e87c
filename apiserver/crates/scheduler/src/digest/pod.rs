//! The digest of a pod.

use std::sync::Arc;

use coracle_cluster::{Digest, Document, Interner, Meta, VolumeClaim};
use coracle_runtime::conditions;
use coracle_schema::Text;
use jiff::Timestamp;

use super::{Amounts, Needs, text};

pub const SCHEDULER_NAME: &str = "default-scheduler";

#[derive(Debug)]
pub struct Pod {
    pub meta: Meta,
    pub needs: Arc<Needs>,
    /// Empty until it is bound.
    pub node: Text,
    pub has_ended: bool,
    /// Whether only its scheduling gates keep it from being this scheduler's to place.
    pub is_gated: bool,
    /// Whether it is on its way out to make room for another.
    pub is_preempted: bool,
    pub started: Option<Timestamp>,
    pub volume_claims: Box<[VolumeClaim]>,
    /// Set while it is this scheduler's to place.
    pub request: Option<Box<Request>>,
}

#[derive(Debug)]
pub struct Request {
    pub nominated: Text,
    /// Why its status says that it cannot be placed.
    pub complaint: Text,
    pub device_claims: Box<[DeviceClaim]>,
    /// The CPU and memory that it counts as in its own scores.
    pub scored_requests: [i128; 2],
}

#[derive(Debug, PartialEq)]
pub enum DeviceClaim {
    Shared(Text),
    /// Made for this pod from a template.
    Own(Text),
    /// Yet to be made.
    Awaited,
}

super::has_meta!(Pod);

impl Pod {
    pub fn priority(&self) -> i64 {
        self.needs.priority
    }

    pub fn nominated(&self) -> &str {
        self.request.as_ref().map_or("", |request| &request.nominated)
    }

    pub fn device_claims(&self) -> &[DeviceClaim] {
        self.request.as_ref().map_or(&[], |request| &request.device_claims)
    }

    pub fn volume_claim_keys(&self) -> impl Iterator<Item = String> {
        self.volume_claims.iter().map(|claim| self.neighbour(&claim.name))
    }

    /// Whether every filter and score sees the two alike.
    pub fn is_like(&self, other: &Pod) -> bool {
        self.needs == other.needs
            && self.labels == other.labels
            && self.namespace() == other.namespace()
            && self.is_deleted() == other.is_deleted()
            && self.volume_claims == other.volume_claims
            && self.device_claims() == other.device_claims()
    }
}

impl Request {
    fn read(pod: &Document) -> Self {
        let scheduled = conditions::find(&pod.value, "PodScheduled");
        let is_current = scheduled["observedGeneration"].as_i64().unwrap_or_default() == pod.generation;
        let device_claims = pod.get("spec.resourceClaims").items().filter_map(|claim| {
            if let Some(name) = claim.get("resourceClaimName").opt_str() {
                return Some(DeviceClaim::Shared(name.into()));
            }
            let mut statuses = pod.get("status.resourceClaimStatuses").items();
            match statuses.find(|status| status.get("name").str() == claim.get("name").str()) {
                // A status without a name says that no claim is needed.
                Some(status) => status.get("resourceClaimName").opt_str().map(|name| DeviceClaim::Own(name.into())),
                None => Some(DeviceClaim::Awaited),
            }
        });
        Request {
            nominated: text(pod.get("status.nominatedNodeName").value()),
            complaint: if is_current { text(&scheduled["message"]) } else { Text::new() },
            device_claims: device_claims.collect(),
            scored_requests: Amounts::of_newcomer(&pod.value),
        }
    }
}

impl Digest for Pod {
    fn read(pod: &Document, interner: &mut Interner) -> Self {
        let (spec, status) = (&pod.value["spec"], &pod.value["status"]);
        let has_ended = status["phase"] == "Succeeded" || status["phase"] == "Failed";
        let node = text(&spec["nodeName"]);
        let is_waiting = spec["schedulerName"] == SCHEDULER_NAME && node.is_empty() && !has_ended && !pod.is_deleted();
        let is_gated = is_waiting && !spec["schedulingGates"].items().is_empty();
        let disruption = conditions::find(&pod.value, "DisruptionTarget");
        let volume_claims = spec["volumes"].items().iter().filter_map(|volume| {
            let is_ephemeral = !volume["ephemeral"].is_null();
            let name = match is_ephemeral {
                true => format!("{}-{}", pod.name(), volume["name"].as_str()?).into(),
                false => volume["persistentVolumeClaim"]["claimName"].as_str()?.into(),
            };
            Some(VolumeClaim { name, is_ephemeral })
        });
        Pod {
            meta: pod.meta.shared(interner),
            needs: interner.share(if has_ended { Needs::default() } else { Needs::read(pod) }),
            node,
            has_ended,
            is_gated,
            is_preempted: pod.is_deleted()
                && disruption["status"] == "True"
                && disruption["reason"] == "PreemptionByScheduler",
            started: pod.get("status.startTime").time(),
            volume_claims: volume_claims.collect(),
            request: (is_waiting && !is_gated).then(|| Box::new(Request::read(pod))),
        }
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }
}
