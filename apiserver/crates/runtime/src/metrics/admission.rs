//! The metrics of admission webhooks and policies.

use std::collections::HashSet;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::{Labels, registered};

const DURATION_BUCKETS: [f64; 8] = [0.005, 0.025, 0.1, 0.5, 1.0, 2.5, 10.0, 25.0];
/// Names outlive their objects here, so those after this many are counted together.
const MAX_NAMES: usize = 1000;

pub struct WebhookCall<'a> {
    pub name: &'a str,
    pub phase: &'a str,
    pub operation: &'a str,
    pub elapsed: Duration,
    pub code: u16,
    /// The label `error_type`, if the request was refused.
    pub rejection: Option<&'a str>,
}

pub struct Admission {
    names: Mutex<HashSet<String>>,
    calls: Family<Labels, Counter>,
    durations: Family<Labels, Histogram, fn() -> Histogram>,
    /// These two are gauges only because a counter's name would gain `_total`, which the reference's lack.
    rejections: Family<Labels, Gauge>,
    failed_open: Family<Labels, Gauge>,
    condition_errors: Family<Labels, Counter>,
    policy_checks: Family<Labels, Counter>,
    mutations: Family<Labels, Counter>,
}

fn labels(pairs: &[(&'static str, &str)]) -> Labels {
    pairs.iter().map(|&(name, value)| (name, value.to_owned())).collect()
}

impl Admission {
    pub(super) fn new(registry: &mut Registry) -> Self {
        let registry = registry.sub_registry_with_prefix("apiserver");
        let durations = Family::new_with_constructor((|| Histogram::new(DURATION_BUCKETS)) as fn() -> Histogram);
        registry.register("admission_webhook_admission_duration_seconds", "Time taken by webhooks", durations.clone());
        Admission {
            names: Mutex::default(),
            durations,
            calls: registered(registry, "admission_webhook_request", "Calls to webhooks"),
            rejections: registered(registry, "admission_webhook_rejection_count", "Requests that a webhook stopped"),
            failed_open: registered(registry, "admission_webhook_fail_open_count", "Failed calls that were ignored"),
            condition_errors: registered(
                registry,
                "admission_match_condition_evaluation_errors",
                "Match conditions of webhooks that had no value",
            ),
            policy_checks: registered(registry, "validating_admission_policy_check", "Policy checks that did not pass"),
            mutations: registered(registry, "mutating_admission_policy_check", "Mutations that policies evaluated"),
        }
    }

    fn bounded<'a>(&self, name: &'a str) -> &'a str {
        let mut names = self.names.lock();
        if names.contains(name) || (names.len() < MAX_NAMES && names.insert(name.to_owned())) { name } else { "other" }
    }

    pub fn webhook_called(&self, call: &WebhookCall<'_>) {
        let (name, operation, phase) =
            (("name", self.bounded(call.name)), ("operation", call.operation), ("type", call.phase));
        let rejected = ("rejected", if call.rejection.is_some() { "true" } else { "false" });
        let code = call.code.min(600).to_string();
        self.durations.get_or_create(&labels(&[name, operation, rejected, phase])).observe(call.elapsed.as_secs_f64());
        self.calls.get_or_create(&labels(&[("code", &code), name, operation, rejected, phase])).inc();
        if let Some(error) = call.rejection {
            let labels = labels(&[("error_type", error), name, operation, ("rejection_code", &code), phase]);
            self.rejections.get_or_create(&labels).inc();
        }
    }

    pub fn failed_open(&self, webhook: &str, phase: &str) {
        self.failed_open.get_or_create(&labels(&[("name", self.bounded(webhook)), ("type", phase)])).inc();
    }

    pub fn condition_failed(&self, webhook: &str, phase: &str, operation: &str) {
        let pairs = [("kind", "webhook"), ("name", self.bounded(webhook)), ("operation", operation), ("type", phase)];
        self.condition_errors.get_or_create(&labels(&pairs)).inc();
    }

    pub fn policy_mutated(&self, policy: &str, binding: &str, error: &str) {
        let pairs =
            [("error_type", error), ("policy", self.bounded(policy)), ("policy_binding", self.bounded(binding))];
        self.mutations.get_or_create(&labels(&pairs)).inc();
    }

    pub fn policy_failed(&self, policy: &str, binding: &str, error: &str, action: &str) {
        let (policy, binding) = (("policy", self.bounded(policy)), ("policy_binding", self.bounded(binding)));
        let labels = labels(&[("enforcement_action", action), ("error_type", error), policy, binding]);
        self.policy_checks.get_or_create(&labels).inc();
    }
}
