//! ImagePolicyWebhook: another server is asked about a pod's images, with an ImageReview.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use coracle_kinds::rules::names;
use coracle_registry::{ApiError, Request};
use coracle_runtime::health::{Health, Severity};
use coracle_schema::{Members, Value, json};
use parking_lot::Mutex;
use serde::Deserialize;

use crate::access::admission::Plugin;
use crate::access::digest_cache::DigestCache;
use crate::base::StartError;
use crate::base::config_file::{ConfigFile, Spanned};
use crate::net::outbound::{self, Connection, Retries};

const TIMEOUT: Duration = Duration::from_secs(30);
const AUDIT_PREFIX: &str = "imagepolicywebhook.image-policy.k8s.io/";
/// A longer answer is not remembered.
const MAX_KEPT_BYTES: usize = 16 << 10;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Section {
    kube_config_file: Spanned<PathBuf>,
    #[serde(rename = "allowTTL")]
    allow_ttl: Option<Spanned<i64>>,
    #[serde(rename = "denyTTL")]
    deny_ttl: Option<Spanned<i64>>,
    retry_backoff: Option<Spanned<i64>>,
    #[serde(default)]
    default_allow: bool,
}

pub(crate) struct ImagePolicyWebhook {
    connection: Connection,
    allow_ttl: Duration,
    deny_ttl: Duration,
    first_pause: Duration,
    default_allow: bool,
    verdicts: DigestCache<(Instant, Arc<Verdict>)>,
    /// Of the last call.
    problem: Arc<Mutex<Option<String>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Verdict {
    allowed: bool,
    reason: Option<String>,
    audit_annotations: Option<BTreeMap<String, String>>,
}

/// 0 stands for the default, and -1 for no time at all.
fn span(
    file: &ConfigFile,
    given: Option<Spanned<i64>>,
    unit: fn(u64) -> Duration,
    [default, most]: [u64; 2],
) -> Result<Duration, StartError> {
    let Some(given) = given.filter(|given| given.value != 0) else { return Ok(unit(default)) };
    match u64::try_from(given.value) {
        Ok(count) if count <= most => Ok(unit(count)),
        _ if given.value == -1 => Ok(Duration::ZERO),
        _ => Err(file.problem_at(&given, format_args!("give a number from 1 to {most}, or -1 for none"))),
    }
}

/// The spec of the review.
fn question(request: &Request<'_>, pod: &Value) -> Value {
    let pod = request.read(pod);
    let lists: &[&str] = match request.target().1 {
        "" => &["spec.containers", "spec.initContainers"],
        _ => &["spec.ephemeralContainers"],
    };
    let containers = lists.iter().flat_map(|list| pod.get(list).items());
    let containers: Vec<Value> = containers.map(|container| json!({"image": container.get("image").str()})).collect();
    let annotations =
        pod.get("metadata.annotations").entries().filter(|(key, _)| key.contains(".image-policy.k8s.io/"));
    let annotations: Members = annotations.map(|(key, value)| (key, value.value().clone())).collect();
    let mut spec = json!({"namespace": request.call.namespace});
    if !containers.is_empty() {
        spec["containers"] = containers.into();
    }
    if !annotations.is_empty() {
        spec["annotations"] = Value::Object(annotations);
    }
    spec
}

impl ImagePolicyWebhook {
    pub(super) fn read(file: &ConfigFile, section: Section) -> Result<Self, StartError> {
        let Section { kube_config_file: given, allow_ttl, deny_ttl, retry_backoff, default_allow } = section;
        // The reference starts a relative path at its working directory.
        let path = if given.value.is_file() { given.value.clone() } else { file.resolve(&given.value) };
        Ok(ImagePolicyWebhook {
            allow_ttl: span(file, allow_ttl, Duration::from_secs, [300, 1800])?,
            deny_ttl: span(file, deny_ttl, Duration::from_secs, [30, 1800])?,
            first_pause: span(file, retry_backoff, Duration::from_millis, [500, 300_000])?,
            connection: Connection::new(&[path], None, TIMEOUT).map_err(|problem| file.problem_at(&given, problem))?,
            default_allow,
            verdicts: DigestCache::new(),
            problem: Arc::default(),
        })
    }

    pub(crate) fn reporting_to(self, health: &Health) -> Self {
        let problem = self.problem.clone();
        health.add("image-policy-webhook", Severity::Degraded, move || problem.lock().clone().map_or(Ok(()), Err));
        self
    }

    async fn judge(&self, request: &Request<'_>, spec: Value) -> Result<Arc<Verdict>, String> {
        let review = json!({
            "kind": "ImageReview",
            "apiVersion": "imagepolicy.k8s.io/v1alpha1",
            "metadata": {},
            "spec": spec,
            "status": {"allowed": false},
        });
        let review = review.to_string();
        if let Some((_, verdict)) = self.verdicts.get(review.as_bytes()).filter(|(until, _)| Instant::now() < *until) {
            return Ok(verdict);
        }
        let started = Instant::now();
        let outcome = self.ask(review).await;
        request.call.waited_for_webhook(started);
        let earlier = std::mem::replace(&mut *self.problem.lock(), outcome.as_ref().err().cloned());
        if let (None, Err(error)) = (earlier, &outcome) {
            tracing::warn!(error, pods_are_allowed = self.default_allow, "the image policy webhook failed");
        }
        outcome
    }

    async fn ask(&self, review: String) -> Result<Arc<Verdict>, String> {
        let answer = self.connection.post(review.clone().into(), Retries::WithBackoffFrom(self.first_pause)).await;
        let answer = answer.map_err(|error| format!("Post {:?}: {error}", self.connection.server))?;
        let verdict =
            outbound::json(&answer).ok().filter(Value::is_object).and_then(|answer| match &answer["status"] {
                Value::Null => Some(Verdict::default()),
                status => serde_json::from_str(&status.to_string()).ok(),
            });
        let verdict: Arc<Verdict> =
            verdict.ok_or("the answer of the image policy webhook is not an ImageReview")?.into();
        if answer.len() <= MAX_KEPT_BYTES {
            let until = Instant::now() + if verdict.allowed { self.allow_ttl } else { self.deny_ttl };
            self.verdicts.insert(review.as_bytes(), (until, verdict.clone()));
        }
        Ok(verdict)
    }
}

#[async_trait]
impl Plugin for ImagePolicyWebhook {
    fn handles(&self, request: &Request<'_>) -> bool {
        request.writes() && matches!(request.target(), ("pods", "" | "ephemeralcontainers"))
    }

    async fn validate(&self, request: &Request<'_>, pod: &Value) -> Result<(), ApiError> {
        let verdict = match self.judge(request, question(request, pod)).await {
            Ok(verdict) => verdict,
            Err(why) if !self.default_allow => return Err(request.forbid(pod, why)),
            Err(_) => {
                request.call.annotate(&format!("{AUDIT_PREFIX}failed-open"), "true");
                return Ok(());
            }
        };
        for (key, value) in verdict.audit_annotations.iter().flatten() {
            let key = format!("{AUDIT_PREFIX}{key}");
            if names::qualified_name(&key).is_empty() {
                request.call.annotate(&key, value);
            }
        }
        let why = match verdict.reason.as_deref().unwrap_or_default() {
            _ if verdict.allowed => return Ok(()),
            "" => "one or more images rejected by webhook backend".to_owned(),
            reason => format!("image policy webhook backend denied one or more images: {reason}"),
        };
        Err(request.forbid(pod, why))
    }
}
