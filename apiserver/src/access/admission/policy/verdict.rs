//! Gathers what policies find in one request into warnings, audit annotations and at most one denial.

use std::collections::BTreeMap;

use coracle_registry::{ApiError, Reason, Request};
use coracle_runtime::metrics::Metrics;
use coracle_schema::{Value, json};

use super::Misconfigured;
use super::binding::Binding;
use super::validation::{Finding, Validations};

type Policy = super::definition::Policy<Validations>;

const FAILURES_KEY: &str = "validation.policy.admission.k8s.io/validation_failure";
/// For the audited failures, and for the values of each annotation.
const MAX_AUDITED: usize = 50;

pub(super) struct Verdict<'a> {
    request: Request<'a>,
    metrics: &'a Metrics,
    /// The first one.
    denial: Option<(Reason, String)>,
    audited: Vec<Value>,
    annotations: BTreeMap<String, Vec<String>>,
}

impl<'a> Verdict<'a> {
    pub(super) fn new(request: &Request<'a>, metrics: &'a Metrics) -> Self {
        Verdict { request: *request, metrics, denial: None, audited: Vec::new(), annotations: BTreeMap::new() }
    }

    pub(super) fn misconfigured(&mut self, fault: &Misconfigured<Validations>) {
        self.broken(&fault.policy, fault.binding.as_deref(), &fault.message());
    }

    pub(super) fn add(&mut self, policy: &Policy, binding: &Binding, findings: Vec<Finding>) {
        for finding in findings {
            match finding {
                Finding::Violation { index, message, reason } => {
                    self.act(policy, binding, index, &message, reason, "no_error")
                }
                Finding::Error { .. } if policy.fails_open => {
                    self.count(policy, Some(binding), "invalid_error", "allow")
                }
                Finding::Error { index, message } => {
                    self.act(policy, binding, index, &message, Reason::Invalid, "invalid_error")
                }
                Finding::AnnotationError(message) => self.broken(policy, Some(binding), &message),
                Finding::Annotation { key, value } => {
                    let values = self.annotations.entry(key).or_default();
                    if values.len() < MAX_AUDITED && !values.contains(&value) {
                        values.push(value);
                    }
                }
            }
        }
    }

    pub(super) fn conclude(self) -> Result<(), ApiError> {
        let Request { call, endpoint, name, .. } = self.request;
        self.annotations.iter().for_each(|(key, values)| call.annotate(key, &values.join(", ")));
        if !self.audited.is_empty() {
            call.annotate(FAILURES_KEY, &Value::from(self.audited).to_string());
        }
        let Some((reason, message)) = self.denial else { return Ok(()) };
        let mut error = ApiError::forbidden(endpoint.subject(if name.is_empty() { "Unknown" } else { name }), &message);
        error.reason = reason;
        Err(error.with_cause("", &message, ""))
    }

    fn act(&mut self, policy: &Policy, binding: &Binding, index: usize, message: &str, reason: Reason, error: &str) {
        for action in &binding.actions {
            self.count(policy, Some(binding), error, &action.to_lowercase());
            match action.as_str() {
                "Deny" => self.deny(policy, Some(binding), message, reason),
                "Warn" => self.request.call.warn(format!(
                    "Validation failed for ValidatingAdmissionPolicy '{}' with binding '{}': {message}",
                    policy.name, binding.name
                )),
                _ if self.audited.len() < MAX_AUDITED => self.audited.push(json!({
                    "message": message,
                    "policy": policy.name,
                    "binding": binding.name,
                    "expressionIndex": index,
                    "validationActions": binding.actions,
                })),
                _ => {}
            }
        }
    }

    /// An error that only the failure policy judges: it denies even through a binding that would only warn.
    fn broken(&mut self, policy: &Policy, binding: Option<&Binding>, message: &str) {
        self.count(policy, binding, "invalid_error", if policy.fails_open { "allow" } else { "deny" });
        if !policy.fails_open {
            self.deny(policy, binding, message, Reason::Invalid);
        }
    }

    fn deny(&mut self, policy: &Policy, binding: Option<&Binding>, message: &str, reason: Reason) {
        self.denial.get_or_insert_with(|| {
            let with = binding.map(|binding| format!(" with binding '{}'", binding.name)).unwrap_or_default();
            (reason, format!("ValidatingAdmissionPolicy '{}'{with} denied request: {message}", policy.name))
        });
    }

    fn count(&self, policy: &Policy, binding: Option<&Binding>, error: &str, action: &str) {
        self.metrics.admission.policy_failed(&policy.name, binding.map_or("", |binding| &binding.name), error, action);
    }
}
