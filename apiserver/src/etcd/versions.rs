//! The versions in which built-in kinds lie in etcd. An object stays in the one of its last write.

use coracle_kinds::Resource;
use coracle_schema::normalize;
use serde_json::Value;

use super::definition;

const OLD_DEFINITION: &str = "apiextensions.k8s.io/v1beta1";

/// Earlier versions whose fields have the names and the meaning of the served one's.
const ALIKE: &[(&str, &[&str])] = &[
    ("admissionregistration.k8s.io/v1beta1", &["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"]),
    ("apiregistration.k8s.io/v1beta1", &["APIService"]),
    ("autoscaling/v2beta2", &["HorizontalPodAutoscaler"]),
    ("batch/v1beta1", &["CronJob"]),
    ("flowcontrol.apiserver.k8s.io/v1beta3", &["FlowSchema", "PriorityLevelConfiguration"]),
    ("networking.k8s.io/v1beta1", &["IPAddress", "ServiceCIDR"]),
    ("resource.k8s.io/v1beta2", &["DeviceClass", "ResourceClaim", "ResourceClaimTemplate", "ResourceSlice"]),
    ("storage.k8s.io/v1beta1", &["CSIStorageCapacity", "VolumeAttributesClass"]),
];

/// What became stable in 1.34 is stored in its beta version, which 1.33 can read too.
pub(super) fn written(resource: &Resource) -> &str {
    match (resource.group(), resource.kind.as_str()) {
        ("resource.k8s.io", _) => "resource.k8s.io/v1beta2",
        (_, "VolumeAttributesClass") => "storage.k8s.io/v1beta1",
        _ => &resource.api_version,
    }
}

/// Whether either server would write this version.
pub(super) fn is_current(resource: &Resource, api_version: &str) -> bool {
    api_version == written(resource) || api_version == OLD_DEFINITION
}

/// An object in the version of `faces[0]`, with the defaults that kube-apiserver applies whenever it reads one.
pub(super) fn upgrade(
    faces: &[Resource],
    api_version: &str,
    mut object: Value,
) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> {
    let kind = faces[0].kind.as_str();
    let face = match faces.iter().find(|face| face.api_version == api_version) {
        Some(face) => face,
        None if ALIKE.iter().any(|(alike, kinds)| *alike == api_version && kinds.contains(&kind)) => &faces[0],
        None if api_version == OLD_DEFINITION => {
            definition::upgrade(&mut object)?;
            &faces[0]
        }
        None => return Err(format!("it is stored as {api_version:?}; have kube-apiserver write it again").into()),
    };
    normalize(&mut object, &face.ty)?;
    face.set_defaults(&mut object)?;
    Ok(face.to_stored(object)?)
}
