//! What a pod's status says of its devices: the claims that were made for it, and the health of what it got.

use std::collections::{HashMap, HashSet};

use coracle_schema::Cursor;

use crate::FieldErrors;
use crate::rules::names;

pub(super) fn validate(status: &Cursor<'_>, spec: &Cursor<'_>, errors: &mut FieldErrors) {
    validate_claims(&status.get("resourceClaimStatuses"), spec, errors);
    if let Some(claim) = status.get("extendedResourceClaimStatus").present() {
        validate_extended_claim(&claim, spec, errors);
    }
    let containers = status.get("containerStatuses").items().chain(status.get("initContainerStatuses").items());
    for report in containers.flat_map(|container| container.get("allocatedResourcesStatus").items()) {
        for device in report.get("resources").items() {
            errors.one_of(&device.get("health"), &["Healthy", "Unhealthy", "Unknown"]);
        }
    }
}

fn validate_claims(statuses: &Cursor<'_>, spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let known: HashSet<&str> = spec.get("resourceClaims").items().map(|claim| claim.get("name").str()).collect();
    let mut seen = HashSet::new();
    for status in statuses.items() {
        let name = status.get("name");
        if !known.contains(name.str()) {
            errors.invalid(&name, "must match the name of an entry in `spec.resourceClaims`");
        }
        if !seen.insert(name.str()) {
            errors.duplicate(&name);
        }
        if let Some(claim) = status.get("resourceClaimName").present() {
            errors.check(&claim.at(&name), names::dns_subdomain);
        }
    }
}

/// The claim that the scheduler makes for extended resources which a DeviceClass provides.
fn validate_extended_claim(claim: &Cursor<'_>, spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let containers = spec.get("initContainers").items().chain(spec.get("containers").items());
    let requests: HashMap<&str, _> =
        containers.map(|one| (one.get("name").str(), one.get("resources.requests"))).collect();
    let (mappings, mut seen) = (claim.get("requestMappings"), HashSet::new());
    errors.require_with(&mappings, "at least one request mapping is required");
    for mapping in mappings.items() {
        let (container, resource) = (mapping.get("containerName"), mapping.get("resourceName"));
        match requests.get(container.str()) {
            Some(requested) if requested.key(resource.str()).exists() => {}
            Some(_) => errors.invalid(
                &resource,
                "must match the extended resource name of an entry in spec.initContainers.resources.requests or \
                 spec.containers.resources.requests",
            ),
            None => errors.invalid(
                &container,
                "must match the name of an entry in spec.initContainers.name or spec.containers.name",
            ),
        }
        errors.check(&mapping.at(claim).get("requestName"), names::dns_label);
        if !seen.insert((container.str(), resource.str())) {
            errors.duplicate(&container);
            errors.duplicate(&resource);
        }
    }
    if errors.require(&claim.get("resourceClaimName")) {
        errors.check(&claim.get("resourceClaimName"), names::dns_subdomain);
    }
}
