//! Packs the descriptions of Kubernetes' types and fields, which `k8s-openapi` carries, for the OpenAPI documents.
//!
//! The output is deflated text: a key (`api.core.v1.Pod` or `api.core.v1.Pod/spec`) and its description in turn,
//! each ended by a NUL.

use std::error::Error;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use flate2::Compression;
use flate2::write::DeflateEncoder;
use k8s_openapi::api::{
    admissionregistration, apps, authentication, authorization, autoscaling, batch, certificates, coordination, core,
    discovery, events, flowcontrol, networking, node, policy, rbac, resource, scheduling, storage, storagemigration,
};
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions;
use k8s_openapi::apimachinery::pkg::apis::meta;
use k8s_openapi::apimachinery::pkg::version;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration;
use k8s_openapi::schemars::SchemaGenerator;

/// Generates the schemas of some types, and of all that they refer to.
macro_rules! schemas_of {
    ($($($module:ident)::+: $($name:ident)+;)+) => {{
        let mut generator = SchemaGenerator::default();
        $({
            use $($module)::+ as module;
            $(generator.subschema_for::<module::$name>();)+
        })+
        generator.take_definitions(false)
    }};
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let schemas = schemas_of! {
        admissionregistration::v1: MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration
            ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration;
        apiextensions::v1: CustomResourceDefinition;
        apiregistration::v1: APIService;
        apps::v1: ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet;
        authentication::v1: SelfSubjectReview TokenRequest TokenReview;
        authorization::v1: LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview;
        autoscaling::v1: HorizontalPodAutoscaler Scale;
        autoscaling::v2: HorizontalPodAutoscaler;
        batch::v1: CronJob Job;
        certificates::v1: CertificateSigningRequest ClusterTrustBundle PodCertificateRequest;
        coordination::v1: Lease;
        core::v1: Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume
            PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount;
        discovery::v1: EndpointSlice;
        events::v1: Event;
        flowcontrol::v1: FlowSchema PriorityLevelConfiguration;
        meta::v1: APIGroupList APIResourceList APIVersions DeleteOptions Patch Status;
        networking::v1: IPAddress Ingress IngressClass NetworkPolicy ServiceCIDR;
        node::v1: RuntimeClass;
        policy::v1: Eviction PodDisruptionBudget;
        rbac::v1: ClusterRole ClusterRoleBinding Role RoleBinding;
        resource::v1: DeviceClass DeviceTaintRule ResourceClaim ResourceClaimTemplate ResourceSlice;
        scheduling::v1: PriorityClass;
        storage::v1: CSIDriver CSINode CSIStorageCapacity StorageClass VolumeAttachment VolumeAttributesClass;
        storagemigration::v1: StorageVersionMigration;
        version: Info;
    };
    let path = PathBuf::from(std::env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?).join("descriptions.deflate");
    let mut out = DeflateEncoder::new(File::create(path)?, Compression::default());
    for (name, schema) in &schemas {
        let name = name.trim_start_matches("io.k8s.");
        let fields = schema["properties"].as_object().into_iter().flatten();
        let fields = fields.map(|(field, schema)| (format!("{name}/{field}"), schema));
        for (key, schema) in std::iter::once((name.to_owned(), schema)).chain(fields) {
            if let Some(description) = schema["description"].as_str() {
                write!(out, "{key}\0{description}\0")?;
            }
        }
    }
    out.finish()?;
    Ok(())
}
