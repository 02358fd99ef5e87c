//! Asks another server about the tokens that nobody here accepts, with a TokenReview, and remembers its answers.

use std::sync::Arc;
use std::time::{Duration, Instant};

use coracle_kinds::User;
use coracle_runtime::health::{Health, Severity};
use coracle_schema::{Value, json};
use parking_lot::Mutex;

use super::jose::strings;
use super::{AuthenticationConfig, Failure, refused, shared};
use crate::access::digest_cache::DigestCache;
use crate::base::StartError;
use crate::net::outbound::{Connection, OutboundError};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ERROR_CHARACTERS: usize = 512;

pub(super) struct Webhook {
    connection: Connection,
    api_version: String,
    ttl: Duration,
    answers: DigestCache<Arc<Answer>>,
    /// Of the last call.
    problem: Arc<Mutex<Option<String>>>,
}

struct Answer {
    given: Instant,
    /// Or the webhook's reason, which may be empty.
    user: Result<User, String>,
    audiences: Vec<String>,
}

impl Webhook {
    pub(super) fn load(config: &AuthenticationConfig) -> Result<Option<Self>, StartError> {
        let version = &config.token_webhook_version;
        if !["v1", "v1beta1"].contains(&version.as_str()) {
            let problem = "give v1 or v1beta1".to_owned();
            return Err(StartError::Flag { flag: "authentication-token-webhook-version", problem });
        }
        let Some(path) = &config.token_webhook_config_file else { return Ok(None) };
        let connection = Connection::new(std::slice::from_ref(path), None, TIMEOUT).map_err(|problem| {
            StartError::File { flag: "authentication-token-webhook-config-file", path: path.clone(), problem }
        })?;
        Ok(Some(Webhook {
            connection,
            api_version: format!("authentication.k8s.io/{version}"),
            ttl: config.token_webhook_cache_ttl,
            answers: DigestCache::new(),
            problem: Arc::default(),
        }))
    }

    pub(super) fn report_to(&self, health: &Health) {
        let problem = self.problem.clone();
        health.add("token-webhook", Severity::Degraded, move || problem.lock().clone().map_or(Ok(()), Err));
    }

    /// An answer that lists no audiences stands for the server's `own`.
    pub(super) async fn review(
        &self,
        token: &[u8],
        own: &[String],
        wanted: &[String],
    ) -> Result<(User, Vec<String>), Failure> {
        let token = str::from_utf8(token).map_err(|_| Failure::Unknown)?;
        let spec = json!({"token": token, "audiences": wanted});
        let review = json!({"apiVersion": self.api_version, "kind": "TokenReview", "spec": spec});
        let key = review.to_string();
        let answer = match self.answers.get(key.as_bytes()).filter(|answer| answer.given.elapsed() < self.ttl) {
            Some(answer) => answer,
            None => {
                let answer = Arc::new(self.ask(&review, token).await?);
                self.answers.insert(key.as_bytes(), answer.clone());
                answer
            }
        };
        let audiences = shared(if answer.audiences.is_empty() { own } else { &answer.audiences }, wanted);
        match &answer.user {
            Ok(user) if !audiences.is_empty() => Ok((user.clone(), audiences)),
            Err(why) if !why.is_empty() => Err(refused(why)),
            _ => Err(Failure::Unknown),
        }
    }

    async fn ask(&self, review: &Value, token: &str) -> Result<Answer, Failure> {
        let unreadable = || "its answer is not a TokenReview".to_owned();
        // A body may repeat the token, so none is quoted.
        let outcome = match self.connection.review(review).await {
            Ok(answer) => read(&answer["status"], token).ok_or_else(unreadable),
            Err(OutboundError::Refused { code, .. }) => Err(format!("it answered {code}")),
            Err(OutboundError::Malformed(_)) => Err(unreadable()),
            Err(error) => Err(error.to_string()),
        };
        let earlier = std::mem::replace(&mut *self.problem.lock(), outcome.as_ref().err().cloned());
        outcome.map_err(|error| {
            if earlier.is_none() {
                tracing::warn!(error, "the token webhook failed");
            }
            refused(format_args!("the token webhook failed: {error}"))
        })
    }
}

fn read(status: &Value, token: &str) -> Option<Answer> {
    let (fields, given) = (&status["user"], Instant::now());
    if status["authenticated"] != true {
        let why = status["error"].as_str().unwrap_or_default().replace(token, "TOKEN");
        return Some(Answer { given, user: Err(why.chars().take(MAX_ERROR_CHARACTERS).collect()), audiences: vec![] });
    }
    let mut user = User::new(fields["username"].as_str().filter(|name| !name.is_empty())?, strings(&fields["groups"])?);
    fields["uid"].as_str().unwrap_or_default().clone_into(&mut user.uid);
    for (key, values) in fields["extra"].as_object().into_iter().flatten() {
        user.extra.insert(key.into(), strings(values)?);
    }
    Some(Answer { given, user: Ok(user), audiences: strings(&status["audiences"])? })
}
