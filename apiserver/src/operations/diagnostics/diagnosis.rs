//! Asks a running server what is wrong with it.

use std::path::PathBuf;
use std::time::Duration;

use coracle_schema::Value;
use hyper::Method;
use serde::Serialize;

use super::ServerStatus;
use super::certificates::Expiry;
use super::document::Failure;
use super::groups::{self, FailingGroup};
use super::problems::Problems;
use super::text::{ascii_json, inert};
use crate::net::outbound::{Connection, OutboundError};

const JSON: &str = "application/json";
const AGGREGATED_DISCOVERY: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
/// With a version, the answer does not wait for an etcd that is away.
const API_SERVICES: &str = "/apis/apiregistration.k8s.io/v1/apiservices?resourceVersion=0";

/// Which server to ask, and as whom.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct DiagnosisOptions {
    /// Merged as kubectl merges them.
    pub kubeconfigs: Vec<PathBuf>,
    /// By default the current one.
    pub context: Option<String>,
    /// For all the requests together.
    pub timeout: Duration,
    /// The names of problems that are known and accepted. A `*` at the end stands for any rest.
    pub ignored: Vec<String>,
}

impl DiagnosisOptions {
    pub fn new(kubeconfigs: Vec<PathBuf>) -> Self {
        DiagnosisOptions { kubeconfigs, context: None, timeout: Duration::from_secs(10), ignored: Vec::new() }
    }
}

/// Why nothing could be learnt about a server, in one line that is safe to print.
#[derive(Debug, thiserror::Error)]
#[error("{}", inert(.0))]
pub struct DiagnosisError(String);

/// The state of a server. `Display` gives the screen of `coracle status`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnosis {
    healthy: bool,
    #[serde(flatten)]
    pub(super) problems: Problems,
    pub(super) server: String,
    #[serde(flatten)]
    pub(super) status: ServerStatus,
    pub(super) failing_groups: Vec<FailingGroup>,
    pub(super) certificates: Vec<Expiry>,
}

impl Diagnosis {
    /// Needs a tokio runtime, and credentials that may get `/debug/status` and list APIServices.
    pub async fn fetch(options: &DiagnosisOptions) -> Result<Self, DiagnosisError> {
        let connection = Connection::new(&options.kubeconfigs, options.context.as_deref(), options.timeout);
        let connection = connection.map_err(DiagnosisError)?;
        let (status, api_services, discovery) = tokio::join!(
            connection.ask(Method::GET, "/debug/status", JSON),
            connection.ask(Method::GET, API_SERVICES, JSON),
            connection.ask(Method::GET, "/apis", AGGREGATED_DISCOVERY),
        );
        let status = status.and_then(|status| {
            <ServerStatus as serde::Deserialize>::deserialize(&status)
                .map_err(|error| OutboundError::Malformed(error.to_string()))
        });
        let mut status = status.map_err(|error| DiagnosisError(explain(&error, &connection, options.timeout)))?;

        // A part that cannot be read is a finding, and must not hide the others.
        let mut document = |path: &str, outcome: Result<Value, OutboundError>| match outcome {
            Ok(document) => document,
            Err(OutboundError::Refused { code: 404, .. }) => Value::Null,
            Err(error) => {
                status.failing_checks.push(Failure { name: format!("GET {path}"), error: error.to_string() });
                Value::Null
            }
        };
        let failing_groups = groups::failing(&document(API_SERVICES, api_services), &document("/apis", discovery));
        status.failing_checks.retain(|check| {
            failing_groups.iter().all(|group| check.name.strip_prefix("aggregated/") != Some(&group.api_service))
        });
        let certificates = Expiry::of_connection(&connection);
        let problems = Problems::of(&status, &failing_groups, &certificates, &options.ignored);
        let healthy = problems.counted.is_empty();
        Ok(Diagnosis { healthy, problems, server: connection.server, status, failing_groups, certificates })
    }

    /// Whether nothing at all is wrong, but for what is ignored. That is stricter than `/readyz`.
    pub fn is_healthy(&self) -> bool {
        self.healthy
    }

    /// Indented JSON, all in printable ASCII.
    pub fn to_json(&self) -> String {
        ascii_json(&serde_json::to_string_pretty(self).unwrap_or_default())
    }
}

fn explain(error: &OutboundError, connection: &Connection, timeout: Duration) -> String {
    let server = &connection.server;
    match error {
        OutboundError::Refused { code: 401, .. } => {
            let client = Expiry::of_connection(connection).into_iter().find(|certificate| certificate.name == "client");
            let hint = client.and_then(|client| {
                Some(format!(" (client certificate: {}, ends {})", client.problem?, client.not_after))
            });
            format!("{server} refuses the kubeconfig's credentials{}", hint.unwrap_or_default())
        }
        OutboundError::Refused { code: 403, .. } => {
            format!("{server} does not let this user get /debug/status; use an administrator's kubeconfig")
        }
        OutboundError::Refused { code: 404, .. } => format!("{server} has no /debug/status, so it is not coracle"),
        OutboundError::Timeout => format!("cannot reach {server}: no answer within {timeout:?}"),
        OutboundError::Refused { .. } | OutboundError::Malformed(_) => format!("{server} gives no status: {error}"),
        _ => format!("cannot reach {server}: {error}"),
    }
}
