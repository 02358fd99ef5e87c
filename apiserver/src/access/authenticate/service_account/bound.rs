//! The tokens of the TokenRequest API: they expire, have audiences, and may be bound to a pod, a Secret or a node.

use std::sync::{Arc, OnceLock};

use coracle_kinds::User;
use coracle_registry::{ApiError, Call, Reason, Registry};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{ServiceAccounts, account_user, user_name};
use crate::access::authenticate::jose::LEEWAY;
use crate::access::authenticate::{CREDENTIAL_ID, Failure, refused, with_implied_group};

/// The lifetime that marks the token which admission mounts into every pod.
const MOUNTED_SECONDS: i64 = 3607;
const EXTENDED_SECONDS: i64 = 365 * 86_400;
/// How long a token outlives the deletion time of an object that a finalizer holds.
const DELETION_GRACE_SECONDS: i64 = 60;

/// Fields are in the order in which the reference writes them.
#[derive(Serialize, Deserialize)]
pub(super) struct Claims {
    #[serde(default)]
    pub(super) aud: Vec<String>,
    exp: Option<i64>,
    iat: Option<i64>,
    iss: String,
    #[serde(default)]
    jti: String,
    #[serde(rename = "kubernetes.io")]
    binding: Binding,
    nbf: Option<i64>,
    #[serde(default)]
    sub: String,
    #[serde(skip)]
    user: OnceLock<User>,
}

/// Whom a token stands for, and what it lives and dies with.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Binding {
    pub(crate) namespace: String,
    /// Beside a pod, it only says where that runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) node: Option<Reference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pod: Option<Reference>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) secret: Option<Reference>,
    pub(crate) serviceaccount: Reference,
    /// When a token with an extended life should have been replaced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) warnafter: Option<i64>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Reference {
    pub(crate) name: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) uid: String,
}

impl ServiceAccounts {
    /// A token that is good from `now`, and the seconds for which its holder may count on it.
    pub(crate) fn issue(
        &self,
        call: &Call,
        mut binding: Binding,
        audiences: Vec<String>,
        now: Timestamp,
        asked: i64,
    ) -> Result<(String, i64), ApiError> {
        let (now, limit) = (now.as_second(), self.config.max_token_expiration.as_secs() as i64);
        let seconds = if limit > 0 { asked.min(limit) } else { asked };
        if seconds < asked {
            call.warn(format!("requested expiration of {asked} seconds shortened to {seconds} seconds"));
        }
        let extended = self.config.extend_token_expiration
            && seconds == MOUNTED_SECONDS
            && binding.pod.is_some()
            && audiences.iter().all(|audience| self.audiences.contains(audience));
        binding.warnafter = extended.then_some(now + seconds);
        let claims = Claims {
            aud: audiences,
            exp: Some(now + if extended { EXTENDED_SECONDS } else { seconds }),
            iat: Some(now),
            iss: self.config.issuers[0].clone(),
            jti: uuid::Uuid::new_v4().to_string(),
            nbf: Some(now),
            sub: user_name(&binding.namespace, &binding.serviceaccount.name),
            binding,
            user: OnceLock::new(),
        };
        let token = self.sign(&serde_json::to_vec(&claims).map_err(ApiError::internal)?)?;
        call.annotate("authentication.kubernetes.io/issued-credential-id", &format!("JTI={}", claims.jti));
        Ok((token, seconds))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Life {
    uid: String,
    deletion_timestamp: Option<String>,
}

impl Life {
    async fn of(registry: &Arc<Registry>, plural: &str, namespace: &str, name: &str) -> Result<Option<Self>, ApiError> {
        match registry.endpoint("v1", plural)?.get(namespace, name, None).await {
            Err(error) if error.reason == Reason::NotFound => Ok(None),
            found => found?.metadata().map(Some),
        }
    }

    fn is_over(&self, now: i64) -> bool {
        let long_ago = |time: Timestamp| time.as_second() < now - DELETION_GRACE_SECONDS;
        self.deletion_timestamp.as_ref().is_some_and(|time| time.parse().ok().is_none_or(long_ago))
    }
}

impl Claims {
    pub(super) async fn user(&self, registry: &Arc<Registry>, call: &Call) -> Result<User, Failure> {
        let now = Timestamp::now().as_second();
        self.check_times(now).map_err(refused)?;
        self.check_objects(registry, now).await?;
        if let Some(overdue) =
            self.binding.warnafter.map(|time| now.saturating_sub(time)).filter(|overdue| *overdue > 0)
        {
            let note = format!("subject: {}, seconds after warning threshold: {overdue}", self.sub);
            call.annotate("authentication.k8s.io/stale-token", &note);
        }
        Ok(self.user.get_or_init(|| self.named_user()).clone())
    }

    fn named_user(&self) -> User {
        let Binding { namespace, node, pod, serviceaccount: account, .. } = &self.binding;
        let mut user = account_user(namespace, &account.name, &account.uid);
        for (kind, object) in [("pod", pod), ("node", node)] {
            let fields = object.iter().flat_map(|object| [("name", &object.name), ("uid", &object.uid)]);
            for (field, value) in fields.filter(|(_, value)| !value.is_empty()) {
                user.extra.insert(format!("authentication.kubernetes.io/{kind}-{field}"), vec![value.clone()]);
            }
        }
        if !self.jti.is_empty() {
            user.extra.insert(CREDENTIAL_ID.to_owned(), vec![format!("JTI={}", self.jti)]);
        }
        with_implied_group(user)
    }

    fn check_times(&self, now: i64) -> Result<(), &'static str> {
        if self.nbf.is_some_and(|start| start > now + LEEWAY) {
            Err("service account token is not valid yet")
        } else if self.exp.is_some_and(|end| end < now - LEEWAY) {
            Err("service account token has expired")
        } else if self.iat.is_some_and(|issued| issued > now + LEEWAY) {
            Err("service account token is issued in the future")
        } else {
            Ok(())
        }
    }

    async fn check_objects(&self, registry: &Arc<Registry>, now: i64) -> Result<(), Failure> {
        let Binding { namespace, node, pod, secret, serviceaccount: Reference { name, uid }, .. } = &self.binding;
        let account = Life::of(registry, "serviceaccounts", namespace, name).await?;
        let account = account.ok_or_else(|| refused(format_args!("serviceaccounts {name:?} not found")))?;
        if account.uid != *uid {
            return Err(refused(format_args!("service account UID ({}) does not match claim ({uid})", account.uid)));
        }
        if account.is_over(now) {
            return Err(refused(format_args!("service account {namespace}/{name} has been deleted")));
        }
        let node = node.as_ref().filter(|_| pod.is_none());
        for (plural, bound) in [("secrets", secret.as_ref()), ("pods", pod.as_ref()), ("nodes", node)] {
            let Some(Reference { name, uid }) = bound else { continue };
            match Life::of(registry, plural, namespace, name).await? {
                Some(object) if object.uid != *uid => {
                    let (kind, found) = (plural.trim_end_matches('s'), object.uid);
                    return Err(refused(format_args!(
                        "{kind} UID ({found}) does not match service account {kind} ref claim ({uid})"
                    )));
                }
                Some(object) if !object.is_over(now) => {}
                _ => return Err(refused("service account token has been invalidated")),
            }
        }
        Ok(())
    }
}
