//! A container that has ended stays so in a pod's status, unless a policy or a rule restarts it.

use std::collections::{HashMap, HashSet};

use coracle_schema::Cursor;

use crate::pod_spec::{RESTART_ALL, is_sidecar};
use crate::{Feature, FieldErrors};

/// `list` is one of the status's lists of containers.
pub(super) fn validate(spec: &Cursor<'_>, status: &Cursor<'_>, old: &Cursor<'_>, list: &str, errors: &mut FieldErrors) {
    let mut ended = old.get(list).items().filter(|before| before.get("state.terminated").exists()).peekable();
    if ended.peek().is_none() {
        return;
    }
    let (release, is_ephemeral) = (errors.release(), list == "ephemeralContainerStatuses");
    let all = spec.get("containers").items().chain(spec.get("initContainers").items());
    let mut rules = all.flat_map(|container| container.get("restartPolicyRules").items());
    if release.has(Feature::RestartAllContainersOnContainerExits)
        && !is_ephemeral
        && rules.any(|rule| rule.get("action").str() == RESTART_ALL)
    {
        return;
    }
    let alive = status.get(list).items().filter(|container| !container.get("state.terminated").exists());
    let alive: HashSet<&str> = alive.map(|container| container.get("name").str()).collect();
    let containers = spec.get(if list == "containerStatuses" { "containers" } else { "initContainers" }).items();
    let containers: HashMap<&str, _> = containers.map(|container| (container.get("name").str(), container)).collect();
    let of_pod = if is_ephemeral { "Never" } else { spec.get("restartPolicy").str() };
    for before in ended.filter(|before| alive.contains(before.get("name").str())) {
        let code = before.get("state.terminated.exitCode").int();
        let restarts = match containers.get(before.get("name").str()).filter(|_| !is_ephemeral) {
            Some(container) if release.has(Feature::ContainerRestartRules) => {
                let policy = container.get("restartPolicy").opt_str().unwrap_or(of_pod);
                policy_restarts(policy, code)
                    || container.get("restartPolicyRules").items().any(|it| applies(&it, code))
            }
            Some(container) if list == "initContainerStatuses" && is_sidecar(container) => true,
            _ => policy_restarts(of_pod, code),
        };
        if !restarts {
            errors.forbidden(before.get("state"), "may not be transitioned to non-terminated state");
        }
    }
}

fn policy_restarts(policy: &str, exit_code: i64) -> bool {
    policy == "Always" || (policy == "OnFailure" && exit_code != 0)
}

fn applies(rule: &Cursor<'_>, exit_code: i64) -> bool {
    let is_listed = rule.get("exitCodes.values").items().any(|value| value.int() == exit_code);
    is_listed == (rule.get("exitCodes.operator").str() == "In")
}
