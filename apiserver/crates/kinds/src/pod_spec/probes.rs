//! Probes and lifecycle hooks.

use coracle_schema::Cursor;

use super::set_members;
use crate::FieldErrors;
use crate::rules::{names, network};

const COUNTS: [&str; 5] =
    ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"];

/// `grace_period` is the pod's: a hook may not sleep through it.
pub(super) fn validate(container: &Cursor<'_>, grace_period: i64, errors: &mut FieldErrors) {
    for (_, hook) in set_members(&container.get("lifecycle"), &["postStart", "preStop"]) {
        validate_handler(&hook, "sleep", grace_period, errors);
    }
    for (purpose, probe) in set_members(container, &["livenessProbe", "readinessProbe", "startupProbe"]) {
        validate_handler(&probe, "grpc", grace_period, errors);
        COUNTS.iter().for_each(|field| errors.non_negative(&probe.get(field)));
        let (own_grace, successes) = (probe.get("terminationGracePeriodSeconds"), probe.get("successThreshold"));
        if own_grace.opt_int().is_some_and(|seconds| seconds <= 0) {
            errors.invalid(&own_grace, "must be greater than 0");
        }
        match purpose {
            "readinessProbe" if own_grace.exists() => errors.invalid(&own_grace, "must not be set for readinessProbes"),
            "livenessProbe" | "startupProbe" if successes.int() != 1 => errors.invalid(&successes, "must be 1"),
            _ => {}
        }
    }
}

/// `own_action` is the one action that probes and hooks do not share.
fn validate_handler(handler: &Cursor<'_>, own_action: &'static str, grace_period: i64, errors: &mut FieldErrors) {
    let actions = set_members(handler, &["exec", "httpGet", "tcpSocket", own_action]);
    let Some(((kind, action), surplus)) = actions.split_first() else {
        return errors.required(handler, "must specify a handler type");
    };
    match *kind {
        "exec" => drop(errors.require(&action.get("command"))),
        "httpGet" => validate_http_get(action, errors),
        "sleep" => {
            let seconds = action.get("seconds").int();
            if !(0..=grace_period).contains(&seconds) {
                let rule = format!("must be non-negative and less than terminationGracePeriodSeconds ({grace_period})");
                errors.invalid_value(action, seconds, rule);
            }
        }
        _ => network::validate_port_or_name(&action.get("port"), errors),
    }
    surplus.iter().for_each(|(_, action)| errors.forbidden(action, "may not specify more than 1 handler type"));
}

fn validate_http_get(action: &Cursor<'_>, errors: &mut FieldErrors) {
    network::validate_port_or_name(&action.get("port"), errors);
    errors.one_of(&action.get("scheme"), &["HTTP", "HTTPS"]);
    let headers = action.get("httpHeaders");
    for name in headers.items().map(|header| header.get("name").str()) {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-') {
            let rule = "a valid HTTP header must consist of alphanumeric characters or '-'";
            errors.invalid_value(&headers, name, names::pattern_message(rule, &["X-Header-Name"], "[-A-Za-z0-9]+"));
        }
    }
}
