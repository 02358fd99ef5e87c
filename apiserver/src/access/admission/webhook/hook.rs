//! One webhook: its settings, its kept connections, and the AdmissionReview that it is sent.

use std::time::{Duration, Instant};

use coracle_schema::{Value, json};
use parking_lot::Mutex;

use super::Phase;
use super::answer::{Answer, Failure};
use crate::access::admission::matching::{Conditions, Matcher, View};
use crate::base::values::{items, text};
use crate::net::outbound::{OutboundError, Resolver, WebhookClient, WebhookUsers};

const DEFAULT_TIMEOUT_SECONDS: u64 = 10;
const LOG_INTERVAL: Duration = Duration::from_secs(60);

pub(super) struct Hook {
    pub(super) configuration: String,
    pub(super) name: String,
    pub(super) matcher: Matcher,
    pub(super) conditions: Conditions,
    pub(super) fails_open: bool,
    pub(super) reinvocable: bool,
    /// A bad `clientConfig` fails this webhook's calls, and nothing else.
    client: Result<WebhookClient, OutboundError>,
    review_version: &'static str,
    /// When a failure was last logged, and how many have not been since.
    logged: Mutex<(Option<Instant>, u64)>,
}

impl Hook {
    pub(super) fn read(configuration: &str, webhook: &Value, resolver: &Resolver, users: &WebhookUsers) -> Self {
        let timeout = Duration::from_secs(webhook["timeoutSeconds"].as_u64().unwrap_or(DEFAULT_TIMEOUT_SECONDS));
        let version = items(&webhook["admissionReviewVersions"]).map(text).find(|it| ["v1", "v1beta1"].contains(it));
        Hook {
            configuration: configuration.to_owned(),
            name: text(&webhook["name"]).to_owned(),
            matcher: Matcher::of_webhook(webhook),
            conditions: Conditions::read(&webhook["matchConditions"]),
            fails_open: webhook["failurePolicy"] == "Ignore",
            reinvocable: webhook["reinvocationPolicy"] == "IfNeeded",
            client: WebhookClient::new(&webhook["clientConfig"], timeout, resolver, users),
            review_version: if version == Some("v1beta1") { "admission.k8s.io/v1beta1" } else { "admission.k8s.io/v1" },
            logged: Mutex::default(),
        }
    }

    /// A dry run needs no care here: a configuration is stored only if its webhooks have no side effects on one.
    pub(super) async fn ask(&self, view: &View<'_>, phase: Phase) -> Result<Answer, Failure> {
        let client = self
            .client
            .as_ref()
            .map_err(|error| Failure { code: 400, why: format!("could not get REST client: {error}") })?;
        let mut review =
            json!({"apiVersion": self.review_version, "kind": "AdmissionReview", "request": view.attributes});
        review["request"]["uid"] = uuid::Uuid::new_v4().to_string().into();
        review["request"]["object"] = Value::clone(&view.object);
        review["request"]["oldObject"] = Value::clone(&view.old);

        match client.post(&review).await {
            Ok(reply) => Answer::read(reply, &review, phase),
            Err(error) => Err(Failure {
                code: if let OutboundError::Refused { code, .. } = error { code } else { 503 },
                why: format!("failed to call webhook: Post {:?}: {error}", client.url),
            }),
        }
    }

    /// Says that a request went on without this webhook, at most once in each interval.
    pub(super) fn log_failure(&self, error: &str) {
        let (last, unlogged) = &mut *self.logged.lock();
        *unlogged += 1;
        if last.is_none_or(|last| last.elapsed() >= LOG_INTERVAL) {
            *last = Some(Instant::now());
            let (configuration, webhook, requests) = (&self.configuration, &self.name, std::mem::take(unlogged));
            tracing::warn!(configuration, webhook, error, requests, "a webhook is failing open");
        }
    }
}
