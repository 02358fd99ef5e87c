//! Auditing: which requests it takes, and the log and the webhook that are given them. `http/audit` makes the events.

mod backend;
mod batches;
mod config;
mod file;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod legacy;
mod log;
mod policy;
mod webhook;

use std::sync::Arc;

use coracle_registry::AccessRequest;
use coracle_runtime::Runtime;
use coracle_runtime::metrics::Labels;
use coracle_schema::Value;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;

use self::backend::{Backend, Outcomes};
pub use self::config::{AuditBatching, AuditConfig, AuditFormat, AuditMode, AuditTruncation, AuditWebhookConfig};
use self::log::Log;
use self::policy::Policy;
pub(crate) use self::policy::{Detail, Level, Stage};
use self::webhook::Webhook;
use crate::base::StartError;

/// Gives an event as one line of JSON.
pub(crate) type AsLine = fn(&Value) -> Vec<u8>;

pub(crate) struct Auditor {
    policy: Policy,
    backends: Vec<Backend>,
    events: Counter,
    /// Requests that were refused, since a strict backend did not take their event.
    pub(crate) rejections: Counter,
}

impl Auditor {
    pub(crate) fn start(config: &AuditConfig, runtime: &Runtime) -> Result<Option<Arc<Self>>, StartError> {
        let policy = config.policy_file.as_deref().map(Policy::load).transpose()?;
        let policy = match (policy, config.log_path.is_some() || config.webhook.config_file.is_some()) {
            (Some(policy), true) => policy,
            (None, false) => return Ok(None),
            _ => {
                tracing::warn!(
                    "nothing is audited without both --audit-policy-file and either --audit-log-path or \
                     --audit-webhook-config-file"
                );
                return Ok(None);
            }
        };
        let (metrics, mut backends) = (&runtime.metrics, Vec::new());
        let lost: Family<Labels, Counter> = metrics.register("apiserver_audit_error", "Audit events that were lost");
        if let Some(path) = &config.log_path {
            let (delivery, outcomes) = (config.for_log()?, Outcomes::new("log", &lost, runtime));
            backends.push(Backend::start(Log::start(path, config, outcomes.clone())?, delivery, outcomes, runtime));
        }
        if let Some(path) = &config.webhook.config_file {
            let (delivery, outcomes) = (config.for_webhook()?, Outcomes::new("webhook", &lost, runtime));
            let webhook = Webhook::new(path, config.webhook.initial_backoff, outcomes.clone(), runtime)?;
            backends.push(Backend::start(Arc::new(webhook), delivery, outcomes, runtime));
        }
        Ok(Some(Arc::new(Auditor {
            policy,
            backends,
            events: metrics.register("apiserver_audit_event", "Audit events that were made"),
            rejections: metrics.register("apiserver_audit_requests_rejected", "Requests refused for lack of an audit"),
        })))
    }

    /// `None` if the request is not recorded.
    pub(crate) fn detail(&self, request: &AccessRequest<'_>) -> Option<Detail> {
        self.policy.detail(request)
    }

    /// Queues an event at once. The future, which may be dropped, says whether every strict backend has taken it.
    pub(crate) fn record(&self, event: &Value, as_line: AsLine) -> impl Future<Output = bool> + use<> {
        self.events.inc();
        let waits: Vec<_> = self.backends.iter().map(|backend| backend.record(event, as_line)).collect();
        async {
            let mut is_taken = true;
            for wait in waits {
                is_taken &= wait.await;
            }
            is_taken
        }
    }
}
