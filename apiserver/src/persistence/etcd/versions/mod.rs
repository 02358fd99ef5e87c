//! The versions in which built-in kinds lie in etcd. An object stays in the one of its last write.
//!
//! The type table has the fields and the numbers of every version that kube-apiserver reads. Most differ from the
//! served one in nothing else. The others have a step here, which applies the defaults that were different then, and
//! moves fields to their present places.

mod core;
mod definition;
mod devices;
mod networking;
mod policies;
mod signing_request;
mod workloads;

use coracle_kinds::{Minor, Resource};
use coracle_schema::{Editor, Type, Value};

/// The group in which Ingresses, NetworkPolicies and three of the workloads began.
const EXTENSIONS: &str = "extensions/v1beta1";
const ANNOTATIONS: &str = "metadata.annotations";

/// In the minor in which a kind becomes stable, it is stored in its beta version, which the minor before can read too.
pub(super) fn written(resource: &Resource, minor: Minor) -> &str {
    let (stable_in, beta) = match resource.kind.as_str() {
        "DeviceTaintRule" => (37, "resource.k8s.io/v1beta2"),
        "MutatingAdmissionPolicy" | "MutatingAdmissionPolicyBinding" => (36, "admissionregistration.k8s.io/v1beta1"),
        "ClusterTrustBundle" | "PodCertificateRequest" => (37, "certificates.k8s.io/v1beta1"),
        "StorageVersionMigration" => (37, "storagemigration.k8s.io/v1beta1"),
        _ => return &resource.api_version,
    };
    if minor.number() <= stable_in { beta } else { &resource.api_version }
}

/// Whether either server would write this version.
pub(super) fn is_current(resource: &Resource, minor: Minor, api_version: &str) -> bool {
    api_version == written(resource, minor) || api_version == "apiextensions.k8s.io/v1beta1"
}

/// The served version that an object is read as. `versions` has those of its collection, the stored one first.
pub(super) fn served_as<'a>(versions: &'a [Resource], api_version: &str) -> Option<&'a Resource> {
    let group = api_version.split_once('/').map(|(group, _)| group);
    let same = versions.iter().find(|version| version.api_version == api_version);
    same.or_else(|| versions.iter().find(|version| Some(version.group()) == group || api_version == EXTENSIONS))
}

/// Gives a normalized object the fields of its [`served_as`].
pub(super) fn convert(api_version: &str, kind: &str, object: &mut Value) {
    let object = &mut Editor::new(object, &Type::Any);
    match (kind, api_version.rsplit('/').next().unwrap_or_default()) {
        ("CertificateSigningRequest", "v1beta1") => signing_request::convert(object),
        ("CustomResourceDefinition", "v1beta1") => definition::convert(object),
        ("DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet", "v1beta1") => {
            workloads::convert(api_version, kind, object);
        }
        ("DaemonSet", _) => workloads::count_templates(object, 0),
        ("EndpointSlice", "v1beta1") => networking::convert_endpoint_slice(object),
        ("HorizontalPodAutoscaler", "v1") => {
            // They stem from a retired version. v1 has the tolerances in the annotation of the behaviour.
            for direction in ["up", "down"] {
                object.remove_key(ANNOTATIONS, &format!("autoscaling.alpha.kubernetes.io/scale-{direction}-tolerance"));
            }
        }
        ("Ingress", "v1beta1") => networking::convert_ingress(object),
        ("MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration", "v1beta1") => {
            policies::set_webhook_defaults(object);
        }
        ("NetworkPolicy", "v1beta1") => networking::set_policy_types(&mut object.edit("spec")),
        ("PersistentVolumeClaim", _) => core::complete_claim(object),
        ("PodDisruptionBudget", "v1beta1") => policies::convert_budget(object),
        ("PriorityLevelConfiguration", "v1beta1" | "v1beta2" | "v1beta3") => policies::convert_priority_level(object),
        ("ResourceClaim", "v1beta1") => object.with("spec.devices", devices::convert_requests),
        ("ResourceClaimTemplate", "v1beta1") => object.with("spec.spec.devices", devices::convert_requests),
        ("ResourceSlice", "v1beta1") => object.each("spec.devices", |device| lift(device, "basic")),
        ("RoleBinding" | "ClusterRoleBinding", "v1alpha1") => object.each("subjects", policies::convert_subject),
        ("RuntimeClass", "v1alpha1") => {
            lift(object, "spec");
            rename(object, "runtimeHandler", "handler");
        }
        ("Service", _) => core::complete_service(&mut object.edit("spec")),
        ("MutatingAdmissionPolicyBinding" | "ValidatingAdmissionPolicyBinding", "v1alpha1") => {
            object.with("spec.paramRef", |parameters| parameters.default("parameterNotFoundAction", "Deny"));
        }
        _ => {}
    }
}

/// Whether the served version's defaults fill in what [`convert`] has left unset.
pub(super) fn takes_served_defaults(api_version: &str, kind: &str) -> bool {
    ![(EXTENSIONS, "NetworkPolicy"), ("storage.k8s.io/v1alpha1", "VolumeAttachment")].contains(&(api_version, kind))
}

fn rename(object: &mut Editor<'_>, old: &str, new: &str) {
    if let Some(value) = object.remove(old) {
        object.set(new, value);
    }
}

/// Puts the members of a field in the place of the field.
fn lift(object: &mut Editor<'_>, field: &str) {
    if let Some(Value::Object(members)) = object.remove(field) {
        members.into_iter().for_each(|(name, value)| object.set(&name, value));
    }
}
