//! The digest of a pod. What its template decides is kept once for all its siblings.

use std::net::IpAddr;
use std::ops::Deref;
use std::sync::Arc;

use coracle_kinds::rules::network::parse_ip;
use coracle_runtime::clock::seconds_after;
use coracle_runtime::conditions;
use coracle_schema::{Cursor, Text};
use jiff::Timestamp;

use super::meta::text;
use super::{Digest, Index, Interner, Meta};
use crate::taints::Toleration;
use crate::{Document, kinds};

/// Keeps a Job's pod until it has been counted.
pub const JOB_TRACKING: &str = "batch.kubernetes.io/job-tracking";

/// In the order in which pods are given up when there are too many.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Pending,
    Unknown,
    Running,
    Succeeded,
    Failed,
}

#[derive(Debug, Clone)]
pub struct Pod {
    pub meta: Meta,
    pub spec: Arc<PodSpec>,
    /// Empty until it is scheduled.
    pub node: Text,
    pub hostname: Text,
    pub phase: Phase,
    pub is_ready: bool,
    /// When its condition `Ready` last changed.
    pub readiness_changed: Option<Timestamp>,
    pub started: Option<Timestamp>,
    pub addresses: Box<[IpAddr]>,
    /// Of the container that has restarted most.
    pub restarts: i64,
    pub deletion_cost: i32,
    /// Since when it has been marked for a disruption that no kubelet has begun.
    pub disruption_marked: Option<Timestamp>,
    /// Whether it is deleted, and has no grace period left.
    pub has_shut_down: bool,
    /// By its kubelet, for want of resources.
    pub was_evicted: bool,
    pub volume_claims: Box<[VolumeClaim]>,
    pub device_claims: Box<[DeviceClaim]>,
    /// Set for a pod that is, or was, a Job's.
    pub run: Option<Box<JobRun>>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct PodSpec {
    pub tolerations: Box<[Toleration]>,
    /// The name, protocol and number of each named port.
    pub ports: Box<[(Text, Text, i64)]>,
    pub subdomain: Text,
    /// The one node that its affinity allows by name, as that of a DaemonSet's pod does.
    pub target_node: Text,
}

#[derive(Debug, Clone, PartialEq)]
pub struct VolumeClaim {
    pub name: Text,
    /// Whether it is made for this pod, and must belong to it.
    pub is_ephemeral: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum DeviceClaim {
    Named(Text),
    /// Yet to be made from the template of this name.
    Awaited(Text),
}

#[derive(Debug, Clone, Default)]
pub struct JobRun {
    pub is_tracked: bool,
    pub index: Option<i64>,
    /// Those of its index that came before it: the ones that count, and the ignored ones.
    pub earlier_failures: [i64; 2],
    /// Of all its containers together.
    pub restarts: i64,
    /// When its last container ended, or else when it was deleted.
    pub ended: Option<Timestamp>,
    /// By container, where they are not 0.
    pub exit_codes: Vec<(Text, i64)>,
    /// The type and status of each, once it has failed or been deleted.
    pub conditions: Vec<(Text, Text)>,
}

impl Deref for Pod {
    type Target = Meta;

    fn deref(&self) -> &Meta {
        &self.meta
    }
}

impl Pod {
    pub fn has_ended(&self) -> bool {
        self.phase >= Phase::Succeeded
    }

    pub fn is_active(&self) -> bool {
        !self.has_ended() && !self.is_deleted()
    }

    pub fn is_terminating(&self) -> bool {
        !self.has_ended() && self.is_deleted()
    }

    /// When it has been ready for long enough, if it stays so.
    pub fn available_at(&self, min_ready_seconds: i64) -> Option<Timestamp> {
        match min_ready_seconds {
            _ if !self.is_ready => None,
            0 => Some(Timestamp::MIN),
            seconds => self.readiness_changed.map(|since| seconds_after(since, seconds)),
        }
    }

    pub fn is_available(&self, min_ready_seconds: i64, now: Timestamp) -> bool {
        self.available_at(min_ready_seconds).is_some_and(|time| time <= now)
    }

    pub fn is_tracked(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.is_tracked)
    }

    pub fn device_claim_keys(&self) -> impl Iterator<Item = String> {
        self.device_claims.iter().filter_map(|claim| match claim {
            DeviceClaim::Named(name) => Some(self.neighbour(name)),
            DeviceClaim::Awaited(_) => None,
        })
    }

    pub fn volume_claim_keys(&self) -> impl Iterator<Item = String> {
        self.volume_claims.iter().map(|claim| self.neighbour(&claim.name))
    }
}

fn container_statuses(pod: &Document) -> impl Iterator<Item = Cursor<'_>> {
    pod.get("status.containerStatuses").items().chain(pod.get("status.initContainerStatuses").items())
}

impl PodSpec {
    fn read(spec: &Cursor<'_>) -> Self {
        let sidecars = spec.get("initContainers").items().filter(|it| it.get("restartPolicy").str() == "Always");
        let ports = spec.get("containers").items().chain(sidecars).flat_map(|container| container.get("ports").items());
        let terms = spec.get("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
        let mut fields = terms.items().flat_map(|term| term.get("matchFields").items());
        let by_name = fields.find(|field| field.get("operator").str() == "In" && field.get("values").len() == 1);
        PodSpec {
            tolerations: Toleration::all(spec.get("tolerations").value()),
            ports: ports
                .filter(|port| !port.get("name").is_empty())
                .map(|port| {
                    (port.get("name").str().into(), port.get("protocol").str().into(), port.get("containerPort").int())
                })
                .collect(),
            subdomain: text(spec.get("subdomain").value()),
            target_node: by_name.map(|field| text(field.get("values").index(0).value())).unwrap_or_default(),
        }
    }
}

impl JobRun {
    fn read(pod: &Document, phase: Phase) -> Option<Box<Self>> {
        let is_tracked = pod.has_finalizer(JOB_TRACKING);
        if !is_tracked && pod.controller.as_ref().is_some_and(|owner| !owner.is_a(&kinds::JOBS)) {
            return None;
        }
        let number =
            |name: &str| pod.annotation(name)?.parse::<i32>().ok().filter(|number| *number >= 0).map(i64::from);
        let terminations = || container_statuses(pod).filter(|status| status.get("state.terminated").exists());
        let requested = pod.deleted.map(|at| seconds_after(at, -pod.get("metadata.deletionGracePeriodSeconds").int()));
        let finished = terminations().filter_map(|status| status.get("state.terminated.finishedAt").time()).max();
        let exit_codes =
            terminations().map(|it| (it.get("name").str().into(), it.get("state.terminated.exitCode").int()));
        let conditions = pod.get("status.conditions").items().filter(|_| phase == Phase::Failed || pod.is_deleted());
        Some(Box::new(JobRun {
            is_tracked,
            index: number("batch.kubernetes.io/job-completion-index"),
            earlier_failures: [
                "batch.kubernetes.io/job-index-failure-count",
                "batch.kubernetes.io/job-index-ignored-failure-count",
            ]
            .map(|name| number(name).unwrap_or_default()),
            restarts: container_statuses(pod).map(|status| status.get("restartCount").int()).sum(),
            ended: finished.filter(|_| phase >= Phase::Succeeded).or(requested),
            exit_codes: exit_codes.filter(|(_, code)| *code != 0).collect(),
            conditions: conditions.map(|it| (it.get("type").str().into(), it.get("status").str().into())).collect(),
        }))
    }
}

fn volume_claims(pod: &Document) -> Box<[VolumeClaim]> {
    let claims = pod.get("spec.volumes").items().filter_map(|volume| {
        let is_ephemeral = volume.get("ephemeral").exists();
        let name = match is_ephemeral {
            true => format!("{}-{}", pod.name(), volume.get("name").str()).into(),
            false => volume.get("persistentVolumeClaim.claimName").opt_str()?.into(),
        };
        Some(VolumeClaim { name, is_ephemeral })
    });
    claims.collect()
}

fn device_claims(pod: &Document) -> Box<[DeviceClaim]> {
    let named = |name: Cursor<'_>| name.opt_str().map(|name| DeviceClaim::Named(name.into()));
    let own = pod.get("spec.resourceClaims").items().filter_map(|claim| {
        let Some(template) = claim.get("resourceClaimTemplateName").opt_str() else {
            return named(claim.get("resourceClaimName"));
        };
        let mut statuses = pod.get("status.resourceClaimStatuses").items();
        match statuses.find(|status| status.get("name").str() == claim.get("name").str()) {
            // A status without a name says that no claim is needed.
            Some(status) => named(status.get("resourceClaimName")),
            None => Some(DeviceClaim::Awaited(template.into())),
        }
    });
    own.chain(named(pod.get("status.extendedResourceClaimStatus.resourceClaimName"))).collect()
}

impl Digest for Pod {
    fn read(pod: &Document, interner: &mut Interner) -> Self {
        let phase = match pod.get("status.phase").str() {
            "Running" => Phase::Running,
            "Succeeded" => Phase::Succeeded,
            "Failed" => Phase::Failed,
            "Unknown" => Phase::Unknown,
            _ => Phase::Pending,
        };
        let [ready, disruption] =
            ["Ready", "DisruptionTarget"].map(|kind| Cursor::untyped(conditions::find(&pod.value, kind)));
        let is_marked =
            disruption.get("status").str() == "True" && disruption.get("reason").str() != "TerminationByKubelet";
        let cost = pod.annotation("controller.kubernetes.io/pod-deletion-cost").and_then(|cost| cost.parse().ok());
        Pod {
            meta: pod.meta.shared(interner),
            spec: interner.share(PodSpec::read(&pod.get("spec"))),
            node: text(pod.get("spec.nodeName").value()),
            hostname: text(pod.get("spec.hostname").value()),
            phase,
            is_ready: ready.get("status").str() == "True",
            readiness_changed: ready.get("lastTransitionTime").time(),
            started: pod.get("status.startTime").time(),
            addresses: pod.get("status.podIPs").items().filter_map(|it| parse_ip(it.get("ip").str())).collect(),
            restarts: container_statuses(pod).map(|status| status.get("restartCount").int()).max().unwrap_or_default(),
            deletion_cost: cost.unwrap_or_default(),
            disruption_marked: is_marked.then(|| disruption.get("lastTransitionTime").time().unwrap_or_default()),
            has_shut_down: pod.get("metadata.deletionGracePeriodSeconds").opt_int() == Some(0),
            was_evicted: pod.get("status.reason").str() == "Evicted",
            volume_claims: volume_claims(pod),
            device_claims: device_claims(pod),
            run: JobRun::read(pod, phase),
        }
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn places(&self) -> Vec<(Index, Text)> {
        let mut places = vec![(Index::Node, self.node.clone())];
        places.extend(self.volume_claim_keys().map(|key| (Index::Claim, key.into())));
        places.extend(self.device_claim_keys().map(|key| (Index::DeviceClaim, key.into())));
        places.extend(self.label_places().map(|place| (Index::Label, place)));
        places
    }
}
