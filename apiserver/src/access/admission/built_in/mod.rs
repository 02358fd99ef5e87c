//! The plugins whose rules are part of Kubernetes, unlike webhooks and policies, which users write.
//!
//! They read the present state of the store, so an object counts from the moment its write is acknowledged.

mod always_pull;
mod anti_affinity;
mod certificates;
mod claim_resize;
mod default_class;
mod default_tolerations;
mod event_rate_limit;
mod extended_tolerations;
mod external_ips;
mod image_policy;
mod in_use_protection;
mod limit_ranger;

mod namespace_lifecycle;
mod node_restriction;
mod node_selector;
mod node_taint;
mod owner_permissions;
mod pod_resize;
mod pod_security;
mod pod_spec;
mod priority;
mod privileges;
mod quota;

mod refusal;
mod runtime_class;
mod service_account;
mod settings;
mod toleration_restriction;
mod tolerations;
mod topology_labels;

pub(super) use always_pull::AlwaysPullImages;
pub(super) use anti_affinity::LimitPodHardAntiAffinityTopology;
pub(super) use certificates::{CertificateSubjectRestriction, ClusterTrustBundleAttest, SignerRights};
pub(super) use claim_resize::PersistentVolumeClaimResize;
pub(super) use default_class::DefaultClass;
pub(super) use default_tolerations::DefaultTolerationSeconds;
pub(super) use extended_tolerations::ExtendedResourceToleration;
pub(super) use external_ips::DenyServiceExternalIps;
pub(super) use in_use_protection::StorageObjectInUseProtection;
pub(super) use limit_ranger::LimitRanger;
pub(super) use namespace_lifecycle::NamespaceLifecycle;
pub(super) use node_restriction::NodeRestriction;
pub(super) use node_taint::TaintNodesByCondition;
pub(super) use owner_permissions::OwnerPermissions;
pub(super) use pod_resize::{NodeDeclaredFeatureValidator, PodResizeValidator};
pub(super) use pod_security::PodSecurity;
pub(super) use priority::Priority;
pub(super) use privileges::NoPrivileges;

pub(super) use quota::ResourceQuota;
pub(super) use runtime_class::RuntimeClass;
pub(super) use service_account::ServiceAccount;
pub(super) use settings::Settings;
pub(super) use topology_labels::PodTopologyLabels;
