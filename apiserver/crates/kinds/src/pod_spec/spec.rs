//! Validates a whole spec: the plain fields here, and each larger part in its own module.

use coracle_schema::Cursor;
use foldhash::HashSet;

use super::containers::Surroundings;
use super::{Holder, affinity, dns, env, operating_system, ports, resources, security, volumes};
use crate::FieldErrors;
use crate::rules::resources::Requirements;
use crate::rules::{labels, names, tolerations};

pub(crate) fn validate_spec(pod: &Cursor<'_>, holder: Holder, errors: &mut FieldErrors) {
    let spec = &pod.get("spec");
    let volumes = volumes::validate(pod, holder, errors);
    let claims = resources::validate_pod_claims(pod, holder, errors);
    let surroundings = Surroundings { spec: spec.clone(), volumes, claims };
    surroundings.validate_containers(errors);
    env::validate_file_volumes(spec, errors);
    resources::validate_pod_level(spec, &surroundings.claims, errors);
    ports::validate_host_network(spec, holder, errors);

    errors.one_of(&spec.get("restartPolicy"), &["Always", "OnFailure", "Never"]);
    errors.one_of(&spec.get("dnsPolicy"), &["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"]);
    labels::validate(&spec.get("nodeSelector"), errors);
    security::validate_pod_context(spec, errors);
    affinity::validate(&spec.get("affinity"), errors);
    dns::validate_config(spec, errors);
    validate_hostname_override(spec, errors);
    validate_gates(spec, errors);
    affinity::validate_spread(&spec.get("topologySpreadConstraints"), errors);
    operating_system::validate_host_process(spec, errors);
    security::validate_user_namespace(spec, errors);

    let check_if_set = |field: &str, rule: fn(&str) -> Vec<String>, errors: &mut FieldErrors| {
        if let Some(name) = spec.get(field).present() {
            errors.check(&name, rule);
        }
    };
    check_if_set("serviceAccountName", names::dns_subdomain, errors);
    check_if_set("nodeName", names::dns_subdomain, errors);
    let deadline = spec.get("activeDeadlineSeconds");
    if deadline.opt_int().is_some_and(|seconds| !(1..=i32::MAX.into()).contains(&seconds)) {
        errors.invalid(&deadline, "must be between 1 and 2147483647, inclusive");
    }
    check_if_set("hostname", names::dns_label, errors);
    check_if_set("subdomain", names::dns_label, errors);
    tolerations::validate(&spec.get("tolerations"), errors);
    dns::validate_host_aliases(&spec.get("hostAliases"), errors);
    check_if_set("priorityClassName", names::dns_subdomain, errors);
    check_if_set("runtimeClassName", names::dns_subdomain, errors);
    if let Some(policy) = spec.get("preemptionPolicy").present()
        && errors.require(&policy)
    {
        errors.one_of(&policy, &["PreemptLowerPriority", "Never"]);
    }
    Requirements::CONTAINER.validate_as_limits(&spec.get("overhead"), errors);
    operating_system::validate(spec, errors);
}

fn validate_gates(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    for gate in spec.get("readinessGates").items() {
        errors.check(&gate.get("conditionType"), names::qualified_name);
    }
    let mut seen = HashSet::default();
    for gate in spec.get("schedulingGates").items() {
        let name = gate.get("name").at(&gate);
        errors.check(&name, names::qualified_name);
        if !seen.insert(name.str()) {
            errors.duplicate(&name);
        }
    }
}

fn validate_hostname_override(spec: &Cursor<'_>, errors: &mut FieldErrors) {
    let Some(name) = spec.get("hostnameOverride").present() else { return };
    for rival in ["setHostnameAsFQDN", "hostNetwork"].into_iter().filter(|field| spec.get(field).bool()) {
        errors.forbidden(&name, format_args!("may not be specified when {rival} is true"));
    }
    errors.max_length(&name, 64);
    errors.check(&name, names::dns_subdomain);
}
