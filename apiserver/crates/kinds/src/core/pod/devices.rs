//! What a pod's status says of its devices: the claims that were made for it, and the health of what it got.

use std::collections::{HashMap, HashSet};

use coracle_schema::Cursor;

use crate::FieldErrors;
use crate::rules::names;

const REPORTS: &str = "allocatedResourcesStatus";
const CLAIM: &str = "claim:";

pub(super) fn validate(status: &Cursor<'_>, spec: &Cursor<'_>, errors: &mut FieldErrors) {
    validate_claims(&status.get("resourceClaimStatuses"), spec, errors);
    if let Some(claim) = status.get("extendedResourceClaimStatus").present() {
        validate_extended_claim(&claim, spec, errors);
    }
    for (statuses, list) in [("containerStatuses", "containers"), ("initContainerStatuses", "initContainers")] {
        let mut reporting = status.get(statuses).items().filter(|one| one.get(REPORTS).exists()).peekable();
        let containers = reporting.peek().map(|_| spec.get(list).items()).into_iter().flatten();
        let containers: HashMap<&str, _> = containers.map(|one| (one.get("name").str(), one)).collect();
        for one in reporting {
            let reportable = containers.get(one.get("name").str()).map(|container| reportable(container, status));
            one.get(REPORTS).items().for_each(|report| validate_report(&report, reportable.as_ref(), errors));
        }
    }
    for reports in status.get("ephemeralContainerStatuses").items().filter_map(|one| one.get(REPORTS).present()) {
        errors.forbidden(reports, "must not be specified in container status");
    }
}

/// The names under which a container's resources and claims are reported.
fn reportable(container: &Cursor<'_>, status: &Cursor<'_>) -> HashSet<String> {
    let of_claim = |claim: &str, request: &str| match request {
        "" => format!("{CLAIM}{claim}"),
        _ => format!("{CLAIM}{claim}/{request}"),
    };
    let own =
        container.get("resources.claims").items().map(|it| of_claim(it.get("name").str(), it.get("request").str()));
    let extended = status.get("extendedResourceClaimStatus");
    let mappings =
        extended.get("requestMappings").items().filter(|it| it.get("containerName").same(&container.get("name")));
    let mapped = mappings.map(|it| of_claim(extended.get("resourceClaimName").str(), it.get("requestName").str()));
    container.get("resources.requests").keys().map(str::to_owned).chain(own).chain(mapped).collect()
}

fn validate_report(report: &Cursor<'_>, reportable: Option<&HashSet<String>>, errors: &mut FieldErrors) {
    let name = report.get("name");
    if reportable.is_some_and(|names| !names.contains(name.str())) {
        let wanted = match name.str().starts_with(CLAIM) {
            true => {
                "claims as 'claim:<claimName>/<requestName>' when container.resources.claims[*].request is set or \
                     'claim:<claimName>' when it is empty"
            }
            false => "requests",
        };
        errors.invalid(&name, format_args!("must match one of the container's resource {wanted}"));
    }
    let mut seen = HashSet::new();
    for device in report.get("resources").items() {
        errors.one_of(&device.get("health"), &["Healthy", "Unhealthy", "Unknown"]);
        errors.max_length(&device.get("message"), 1024);
        if !seen.insert(device.get("resourceID").str()) {
            errors.duplicate(&device.get("resourceID"));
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
            errors.check(&claim, names::dns_subdomain);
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
        let identity = [container, resource, mapping.get("requestName")];
        if !seen.insert(identity.each_ref().map(Cursor::str)) {
            identity.iter().for_each(|part| errors.duplicate(part));
        }
    }
    if errors.require(&claim.get("resourceClaimName")) {
        errors.check(&claim.get("resourceClaimName"), names::dns_subdomain);
    }
}
