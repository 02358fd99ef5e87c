//! The built-in kinds that reconcilers read and write.

use std::fmt;
use std::sync::OnceLock;

use coracle_schema::Type;

pub struct Kind {
    pub api_version: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
    ty: OnceLock<&'static Type>,
}

impl Kind {
    pub fn ty(&self) -> &'static Type {
        self.ty.get_or_init(|| Type::kind(self.api_version, self.name).expect("the table of types has every kind"))
    }

    pub fn group(&self) -> &'static str {
        group_of(self.api_version)
    }
}

pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name)
    }
}

macro_rules! kinds {
    ($($api_version:literal { $($constant:ident: $name:literal $plural:literal,)+ })+) => {$($(
        pub static $constant: Kind =
            Kind { api_version: $api_version, name: $name, plural: $plural, ty: OnceLock::new() };
    )+)+};
}

kinds! {
    "v1" {
        CLAIMS: "PersistentVolumeClaim" "persistentvolumeclaims",
        CONFIG_MAPS: "ConfigMap" "configmaps",
        ENDPOINTS: "Endpoints" "endpoints",
        EVENTS: "Event" "events",
        NAMESPACES: "Namespace" "namespaces",
        NODES: "Node" "nodes",
        PODS: "Pod" "pods",
        QUOTAS: "ResourceQuota" "resourcequotas",
        REPLICATION_CONTROLLERS: "ReplicationController" "replicationcontrollers",
        SECRETS: "Secret" "secrets",
        SERVICES: "Service" "services",
        SERVICE_ACCOUNTS: "ServiceAccount" "serviceaccounts",
        VOLUMES: "PersistentVolume" "persistentvolumes",
    }
    "admissionregistration.k8s.io/v1" {
        VALIDATING_POLICIES: "ValidatingAdmissionPolicy" "validatingadmissionpolicies",
    }
    "apiextensions.k8s.io/v1" {
        DEFINITIONS: "CustomResourceDefinition" "customresourcedefinitions",
    }
    "apps/v1" {
        DAEMON_SETS: "DaemonSet" "daemonsets",
        DEPLOYMENTS: "Deployment" "deployments",
        REPLICA_SETS: "ReplicaSet" "replicasets",
        REVISIONS: "ControllerRevision" "controllerrevisions",
        STATEFUL_SETS: "StatefulSet" "statefulsets",
    }
    "autoscaling/v2" {
        AUTOSCALERS: "HorizontalPodAutoscaler" "horizontalpodautoscalers",
    }
    "batch/v1" {
        CRON_JOBS: "CronJob" "cronjobs",
        JOBS: "Job" "jobs",
    }
    "certificates.k8s.io/v1" {
        POD_CERTIFICATE_REQUESTS: "PodCertificateRequest" "podcertificaterequests",
        SIGNING_REQUESTS: "CertificateSigningRequest" "certificatesigningrequests",
        TRUST_BUNDLES: "ClusterTrustBundle" "clustertrustbundles",
    }
    "coordination.k8s.io/v1" {
        LEASES: "Lease" "leases",
    }
    "discovery.k8s.io/v1" {
        ENDPOINT_SLICES: "EndpointSlice" "endpointslices",
    }
    "networking.k8s.io/v1" {
        IP_ADDRESSES: "IPAddress" "ipaddresses",
        SERVICE_CIDRS: "ServiceCIDR" "servicecidrs",
    }
    "policy/v1" {
        DISRUPTION_BUDGETS: "PodDisruptionBudget" "poddisruptionbudgets",
    }
    "resource.k8s.io/v1" {
        DEVICE_CLAIMS: "ResourceClaim" "resourceclaims",
        DEVICE_CLAIM_TEMPLATES: "ResourceClaimTemplate" "resourceclaimtemplates",
        DEVICE_CLASSES: "DeviceClass" "deviceclasses",
        DEVICE_SLICES: "ResourceSlice" "resourceslices",
        DEVICE_TAINT_RULES: "DeviceTaintRule" "devicetaintrules",
    }
    "storage.k8s.io/v1" {
        CSI_DRIVERS: "CSIDriver" "csidrivers",
        CSI_NODES: "CSINode" "csinodes",
        STORAGE_CAPACITIES: "CSIStorageCapacity" "csistoragecapacities",
        STORAGE_CLASSES: "StorageClass" "storageclasses",
        VOLUME_ATTACHMENTS: "VolumeAttachment" "volumeattachments",
    }
    "storagemigration.k8s.io/v1" {
        MIGRATIONS: "StorageVersionMigration" "storageversionmigrations",
    }
}
