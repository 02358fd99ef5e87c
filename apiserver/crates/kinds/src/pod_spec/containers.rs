//! Regular, init and ephemeral containers.

use coracle_schema::Cursor;
use foldhash::HashSet;

use super::resources::ClaimNames;
use super::volumes::Volumes;
use super::{env, is_sidecar, mounts, ports, probes, restarts, security, signals};
use crate::FieldErrors;
use crate::ratchet::Ratchet;
use crate::rules::names;
use crate::rules::resources::Requirements;

const HOOKS: [&str; 4] = ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"];

/// What a container may refer to in its pod.
pub(super) struct Surroundings<'a> {
    pub spec: Cursor<'a>,
    pub volumes: Volumes<'a>,
    pub claims: ClaimNames<'a>,
}

impl<'a> Surroundings<'a> {
    pub(super) fn validate_containers(&self, errors: &mut FieldErrors) {
        let grace_period = self.spec.get("terminationGracePeriodSeconds").int();
        let mut seen = HashSet::default();
        let mut claim_name = |container: &Cursor<'a>, errors: &mut FieldErrors| {
            if !seen.insert(container.get("name").str()) {
                errors.duplicate(&container.get("name"));
            }
        };

        let regular = self.spec.get("containers");
        errors.require(&regular);
        for container in regular.items() {
            self.validate_common(&container, errors);
            claim_name(&container, errors);
            probes::validate(&container, grace_period, errors);
            signals::validate(&container, &self.spec, errors);
            restarts::validate(&container, errors);
        }
        ports::validate_host_port_conflicts(regular.items(), errors);

        let init = self.spec.get("initContainers");
        for container in init.items() {
            self.validate_common(&container, errors);
            claim_name(&container, errors);
            // They run one at a time, so they may share host ports.
            ports::validate_host_port_conflicts([container.clone()].into_iter(), errors);
            restarts::validate_init(&container, errors);
            if is_sidecar(&container) {
                probes::validate(&container, grace_period, errors);
                signals::validate(&container, &self.spec, errors);
            } else {
                for hook in HOOKS.iter().filter_map(|hook| container.get(hook).present()) {
                    errors.forbidden(hook, "may not be set for init containers without restartPolicy=Always");
                }
                let policies = container.get("resizePolicy").items().map(|policy| policy.get("restartPolicy"));
                for policy in policies.filter(|policy| policy.str() == "RestartContainer") {
                    let rule = "must not be set to 'RestartContainer' for non-sidecar initContainers";
                    errors.ratchet(Ratchet::InitResizePolicy, |errors| errors.invalid(&policy, rule));
                }
            }
        }

        let Some(ephemeral) = self.spec.get("ephemeralContainers").present() else { return };
        let targets: HashSet<&str> = regular.items().chain(init.items()).map(|one| one.get("name").str()).collect();
        for container in ephemeral.items() {
            self.validate_common(&container, errors);
            validate_image_padding(&container, errors);
            claim_name(&container, errors);
            let target = container.get("targetContainerName");
            if !target.is_empty() && !targets.contains(target.str()) {
                errors.not_found(&target);
            }
            validate_ephemeral_fields(&container, errors);
        }
    }

    fn validate_common(&self, container: &Cursor<'_>, errors: &mut FieldErrors) {
        if errors.require(&container.get("name")) {
            errors.check(&container.get("name"), names::dns_label);
        }
        errors.require(&container.get("image"));
        errors.one_of(&container.get("terminationMessagePolicy"), &["File", "FallbackToLogsOnError"]);
        ports::validate(&container.get("ports"), errors);
        env::validate(container, errors);
        mounts::validate(container, &self.volumes, errors);
        errors.one_of(&container.get("imagePullPolicy"), &["Always", "IfNotPresent", "Never"]);
        Requirements::CONTAINER.validate(&container.get("resources"), errors);
        self.claims.validate_uses(&container.get("resources.claims"), errors);
        self.validate_resize_policy(&container.get("resizePolicy"), errors);
        security::validate_container_context(&container.get("securityContext"), &self.spec, errors);
    }

    fn validate_resize_policy(&self, policies: &Cursor<'_>, errors: &mut FieldErrors) {
        let mut seen = HashSet::default();
        for policy in policies.items() {
            let [resource, restart] = ["resourceName", "restartPolicy"].map(|field| policy.get(field).at(policies));
            if !seen.insert(resource.str()) {
                errors.duplicate(&resource.at(&policy));
            }
            if errors.require(&resource) {
                errors.one_of(&resource, &["cpu", "memory"]);
            }
            if errors.require(&restart) {
                errors.one_of(&restart, &["NotRequired", "RestartContainer"]);
            }
            if self.spec.get("restartPolicy").str() == "Never" && restart.str() != "NotRequired" {
                errors.invalid(&restart, "must be 'NotRequired' when pod `restartPolicy` is 'Never'");
            }
        }
    }
}

/// An ephemeral container gets nothing that would have to be set aside when its pod starts.
fn validate_ephemeral_fields(container: &Cursor<'_>, errors: &mut FieldErrors) {
    let reserved = ["ports", "resources", "resizePolicy", "restartPolicyRules"].into_iter().filter_map(|name| {
        let field = container.get(name);
        (!field.is_empty() || field.holds_given_empty() || container.was_given_empty(name)).then_some(field)
    });
    let hooks = ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle", "restartPolicy"]
        .map(|field| container.get(field));
    let sub_paths = container.get("volumeMounts").items().flat_map(|m| [m.get("subPath"), m.get("subPathExpr")]);
    for field in reserved.chain(hooks.into_iter().chain(sub_paths).filter(Cursor::exists)) {
        errors.forbidden(field, "cannot be set for an Ephemeral Container");
    }
}

/// Templates may hold a placeholder such as `" "`. A pod may not.
pub(crate) fn validate_image_padding(container: &Cursor<'_>, errors: &mut FieldErrors) {
    let image = container.get("image");
    if image.str().trim() != image.str() {
        errors.invalid(&image, "must not have leading or trailing whitespace");
    }
}
