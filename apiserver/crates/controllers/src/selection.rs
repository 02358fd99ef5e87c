//! Which of the built-in controllers run.

use std::collections::BTreeSet;
use std::str::FromStr;

macro_rules! controllers {
    ($($variant:ident: $($name:literal)+,)+) => {
        /// Those up to `VolumeAttributesClassProtection` clean up, and run by default. The rest are the control plane.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Controller {
            $($variant,)+
        }

        /// Each controller with its names, which are kube-controller-manager's where that has the controller.
        const NAMES: &[(Controller, &[&str])] = &[$((Controller::$variant, &[$($name),+]),)+];
    };
}

controllers! {
    GarbageCollector: "garbagecollector" "garbage-collector-controller",
    Namespace: "namespace" "namespace-controller",
    ServiceAccount: "serviceaccount" "serviceaccount-controller",
    RootCaPublisher: "root-ca-cert-publisher" "root-ca-certificate-publisher-controller",
    EventExpiry: "event-expiry" "event-expiry-controller",
    ClusterRoleAggregation: "clusterrole-aggregation" "clusterrole-aggregation-controller",
    ClaimProtection: "pvc-protection" "persistentvolumeclaim-protection-controller",
    VolumeProtection: "pv-protection" "persistentvolume-protection-controller",
    VolumeAttributesClassProtection: "volumeattributesclass-protection" "volumeattributesclass-protection-controller",

    Deployment: "deployment" "deployment-controller",
    ReplicaSet: "replicaset" "replicaset-controller",
    ReplicationController: "replicationcontroller" "replicationcontroller-controller",
    StatefulSet: "statefulset" "statefulset-controller",
    DaemonSet: "daemonset" "daemonset-controller",
    Job: "job" "job-controller",
    CronJob: "cronjob" "cronjob-controller",
    TtlAfterFinished: "ttl-after-finished" "ttl-after-finished-controller",
    HorizontalPodAutoscaler: "horizontalpodautoscaling" "horizontal-pod-autoscaler-controller" "horizontal-pod-autoscaler",
    Disruption: "disruption" "disruption-controller",
    EndpointSlice: "endpointslice" "endpointslice-controller",
    Endpoints: "endpoint" "endpoints-controller" "endpoints",
    EndpointSliceMirroring: "endpointslicemirroring" "endpointslice-mirroring-controller" "endpointslice-mirroring",
    NodeIpam: "nodeipam" "node-ipam-controller" "node-ipam",
    ServiceCidr: "service-cidr" "service-cidr-controller",
    NodeLifecycle: "nodelifecycle" "node-lifecycle-controller" "node-lifecycle",
    TaintEviction: "taint-eviction" "taint-eviction-controller",
    DeviceTaintEviction: "device-taint-eviction" "device-taint-eviction-controller",
    PodGarbageCollector: "podgc" "pod-garbage-collector-controller" "pod-garbage-collector",
    NodeTtl: "ttl" "ttl-controller",
    VolumeBinder: "persistentvolume-binder" "persistentvolume-binder-controller",
    AttachDetach: "attachdetach" "persistentvolume-attach-detach-controller",
    VolumeExpander: "persistentvolume-expander" "persistentvolume-expander-controller",
    EphemeralVolume: "ephemeral-volume" "ephemeral-volume-controller",
    ResourceClaim: "resourceclaim" "resourceclaim-controller" "resource-claim-controller",
    CertificateApproving: "csrapproving" "certificatesigningrequest-approving-controller",
    CertificateSigning: "csrsigning" "certificatesigningrequest-signing-controller",
    CertificateCleaner: "csrcleaner" "certificatesigningrequest-cleaner-controller",
    PodCertificateCleaner: "podcertificaterequest-cleaner" "podcertificaterequest-cleaner-controller",
    ServiceAccountToken: "serviceaccount-token" "serviceaccount-token-controller",
    LegacyTokenCleaner: "legacy-service-account-token-cleaner" "legacy-serviceaccount-token-cleaner-controller",
    BootstrapSigner: "bootstrapsigner" "bootstrap-signer-controller" "bootstrap-signer",
    TokenCleaner: "tokencleaner" "token-cleaner-controller" "token-cleaner",
    TrustBundlePublisher: "clustertrustbundle-publisher" "kube-apiserver-serving-clustertrustbundle-publisher-controller",
    ResourceQuota: "resourcequota" "resourcequota-controller",
    AdmissionPolicyStatus: "validatingadmissionpolicy-status" "validatingadmissionpolicy-status-controller",
    StorageVersionMigrator: "storage-version-migrator" "storage-version-migrator-controller" "svm",

    Scheduler: "scheduler",
}

/// A set of controllers, by default all that clean up.
///
/// It parses from a list such as `*,-namespace`: `*` is all, `name` adds one and `-name` takes one out.
/// A list that only takes out starts from all, and the empty string is none. `*` takes in the controllers of the control
/// plane only on a server that is one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Controllers {
    running: BTreeSet<Controller>,
    /// Those that `*` adds on a control plane.
    in_reserve: BTreeSet<Controller>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("no controller is called {0:?}; the names are {names}", names = NAMES.iter().map(|entry| entry.1[0]).collect::<Vec<_>>().join(", "))]
pub struct UnknownController(String);

fn cleans_up(controller: Controller) -> bool {
    controller <= Controller::VolumeAttributesClassProtection
}

impl Controllers {
    pub fn contains(&self, controller: Controller) -> bool {
        self.running.contains(&controller)
    }

    fn of(named: &BTreeSet<Controller>, has_star: bool, removed: &BTreeSet<Controller>) -> Self {
        let all = NAMES.iter().map(|entry| entry.0);
        let chosen = all.filter(|it| (has_star || named.contains(it)) && !removed.contains(it));
        let (running, in_reserve) = chosen.partition(|it| cleans_up(*it) || named.contains(it));
        Controllers { running, in_reserve }
    }
}

// These are no methods, since the `coracle` crate exports the type and would export them with it.

pub fn without(controllers: &Controllers, left_out: Controller) -> Controllers {
    let left_out = BTreeSet::from([left_out]);
    Controllers { running: &controllers.running - &left_out, in_reserve: &controllers.in_reserve - &left_out }
}

pub fn on_control_plane(controllers: &Controllers) -> Controllers {
    Controllers { running: &controllers.running | &controllers.in_reserve, in_reserve: BTreeSet::new() }
}

/// Whether any of those that clean up does. Events expire in the store, on every replica alike.
pub fn need_a_leader(controllers: &Controllers) -> bool {
    controllers.running.iter().any(|controller| cleans_up(*controller) && *controller != Controller::EventExpiry)
}

/// Whether any must not run beside kube-controller-manager.
pub fn replace_the_manager(controllers: &Controllers) -> bool {
    controllers.running.iter().any(|controller| !cleans_up(*controller) && *controller != Controller::Scheduler)
}

impl Default for Controllers {
    fn default() -> Self {
        Controllers::of(&BTreeSet::new(), true, &BTreeSet::new())
    }
}

impl FromStr for Controllers {
    type Err = UnknownController;

    fn from_str(list: &str) -> Result<Self, UnknownController> {
        let words: Vec<&str> = list.split(',').map(str::trim).filter(|word| !word.is_empty()).collect();
        let (mut added, mut removed) = (BTreeSet::new(), BTreeSet::new());
        for word in words.iter().filter(|word| **word != "*") {
            let (set, name) = word.strip_prefix('-').map_or((&mut added, *word), |name| (&mut removed, name));
            let entry = NAMES.iter().find(|entry| entry.1.contains(&name));
            set.insert(entry.ok_or_else(|| UnknownController(name.to_owned()))?.0);
        }
        Ok(Controllers::of(&added, words.contains(&"*") || (added.is_empty() && !removed.is_empty()), &removed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_add_and_take_out() {
        let runs = |list: &str| {
            let set: Controllers = list.parse().unwrap();
            (set.contains(Controller::Namespace), set.contains(Controller::GarbageCollector))
        };
        assert_eq!(runs("*"), (true, true));
        assert_eq!(runs(""), (false, false));
        assert_eq!(runs("namespace"), (true, false));
        assert_eq!(runs("-namespace-controller,*"), (false, true));
        assert_eq!(runs("-garbagecollector"), (true, false));
        assert!("*,-deployments".parse::<Controllers>().is_err());
    }

    #[test]
    fn a_star_takes_in_the_control_plane_only_on_one() {
        let runs_jobs = |list: &str| {
            let set: Controllers = list.parse().unwrap();
            [set.contains(Controller::Job), on_control_plane(&set).contains(Controller::Job)]
        };
        assert_eq!(runs_jobs("*"), [false, true]);
        assert_eq!(runs_jobs("*,job"), [true, true]);
        assert_eq!(runs_jobs("-job"), [false, false]);
        assert_eq!(runs_jobs("deployment"), [false, false]);
    }
}
