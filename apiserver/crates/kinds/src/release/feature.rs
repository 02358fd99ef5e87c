//! The feature gates that coracle's rules ask about. The others change nothing here.

use super::Minor;

/// From which minor a gate can be switched.
const ALWAYS: u8 = 0;
const NEVER: u8 = u8::MAX;

macro_rules! features {
    ($($name:ident: $since:expr,)+) => {
        /// Each has the name of its gate.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Feature {
            $($name,)+
        }

        impl Feature {
            pub(super) const ALL: &[(&str, Feature, u8)] = &[$((stringify!($name), Feature::$name, $since),)+];
        }
    };
}

// `ALWAYS` is for a gate whose rules are written for both positions. A number is for one that needs an API which is only
// alpha or beta before that minor. `NEVER` is for one that is off in every minor, and of which only the fields are known.
features! {
    AllowInsecureKubeletCertificateSigningRequests: ALWAYS,
    AllowUnsafeMalformedObjectDeletion: ALWAYS,
    AtomicWriteVolumeUserFields: NEVER,
    AuthorizePodWebsocketUpgradeCreatePermission: ALWAYS,
    CSIServiceAccountTokenSecrets: ALWAYS,
    CSIVolumeHealth: NEVER,
    ClearingNominatedNodeNameAfterBinding: ALWAYS,
    ClusterTrustBundle: 37,
    ClusterTrustBundleProjection: ALWAYS,
    ComponentStatusz: ALWAYS,
    ConstrainedImpersonation: ALWAYS,
    ContainerRestartRules: ALWAYS,
    ContainerStopSignals: ALWAYS,
    CoordinatedLeaderElection: NEVER,
    DRAAdminAccess: ALWAYS,
    DRAConsumableCapacity: ALWAYS,
    DRADerivedAttributes: NEVER,
    DRADeviceBindingConditions: ALWAYS,
    DRADeviceCompatibilityGroups: NEVER,
    DRADeviceTaintRules: 37,
    DRADeviceTaints: ALWAYS,
    DRAExtendedResource: ALWAYS,
    DRAFractionalCapacityRange: ALWAYS,
    DRAListTypeAttributes: NEVER,
    DRANodeAllocatableResources: NEVER,
    DRAOptionalNodeOperations: NEVER,
    DRAPartitionableDevices: ALWAYS,
    DRAPartitionableDevicesType: NEVER,
    DRAPrioritizedList: ALWAYS,
    DRAResourceClaimDeviceStatus: ALWAYS,
    DRAResourceClaimGranularStatusAuthorization: ALWAYS,
    DeploymentReplicaSetTerminatingReplicas: ALWAYS,
    EmptyDirVolumeMode: NEVER,
    EnvFiles: ALWAYS,
    EvictionRequestAPI: NEVER,
    ExcludeAdmissionWebhookVirtualResources: ALWAYS,
    GRPCContainerProbeTLS: NEVER,
    GenericWorkload: NEVER,
    H2CContainerProbe: NEVER,
    HPAConfigurableTolerance: ALWAYS,
    HPAGeneration: ALWAYS,
    HPAScaleToZero: ALWAYS,
    HostnameOverride: ALWAYS,
    ImageVolume: ALWAYS,
    ImageVolumeWithDigest: NEVER,
    InPlacePodLevelResourcesVerticalScaling: ALWAYS,
    InPlacePodVerticalScalingInitContainers: ALWAYS,
    InPlacePodVerticalScalingSchedulerPreemption: NEVER,
    KubeletFineGrainedAuthz: ALWAYS,
    KubeletServiceAccountTokenForCredentialProviders: ALWAYS,
    ManifestBasedAdmissionControlConfig: ALWAYS,
    MaxUnavailableStatefulSet: ALWAYS,
    MutableCSINodeAllocatableCount: ALWAYS,
    MutablePodResourcesForSuspendedJobs: ALWAYS,
    MutableSchedulingDirectivesForSuspendedJobs: ALWAYS,
    MutatingAdmissionPolicy: 36,
    NodeDeclaredFeatures: ALWAYS,
    PersistentVolumeClaimUnusedSinceTime: ALWAYS,
    PodCertificateRequest: 37,
    PodLevelResourcesFixDefaulting: ALWAYS,
    PodLevelResourcesFixKubeletQOSClass: ALWAYS,
    PodTopologyLabelsAdmission: ALWAYS,
    RelaxedServiceNameValidation: ALWAYS,
    ResourceHealthStatus: ALWAYS,
    ResourceHealthStatusMessage: ALWAYS,
    RestartAllContainersOnContainerExits: ALWAYS,
    SELinuxMount: ALWAYS,
    ServiceAccountNodeAudienceRestriction: ALWAYS,
    ServiceCIDRStatusFieldWiping: ALWAYS,
    StorageVersionMigrator: 37,
    StrictIPCIDRValidation: ALWAYS,
    TokenRequestServiceAccountUIDValidation: ALWAYS,
    VolumeBindMountOptions: NEVER,
    VolumeLimitScaling: ALWAYS,
    WatchList: ALWAYS,
    WorkloadWithJob: NEVER,
}

impl Feature {
    pub fn named(name: &str) -> Option<Feature> {
        Feature::ALL.iter().find(|(own, ..)| *own == name).map(|&(_, feature, _)| feature)
    }

    pub(super) fn can_be_switched(self, minor: Minor) -> bool {
        minor.number() >= Feature::ALL[self as usize].2
    }
}
