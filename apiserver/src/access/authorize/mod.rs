//! Whether a user may do something: `system:masters` always, and anyone else if an authorizer of the chain says so.

mod config;
mod file;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod impersonation;
mod kubelet_client;
mod node;
mod rbac;
mod reviews;
mod webhook;

use std::sync::Arc;

use coracle_kinds::User;
use coracle_registry::{AccessRequest, Authorizer, Behaviours, Decision, Registry, Rule, Verdict, is_master};
use coracle_runtime::Runtime;
use futures_util::future::BoxFuture;

use self::config::Step;
pub use self::config::{AuthorizationConfig, AuthorizationMode, AuthorizationWebhookVersion};
use self::impersonation::Grant;
pub(crate) use self::impersonation::Impersonated;
pub(crate) use self::kubelet_client::KUBELET_CLIENT;
use self::node::Nodes;
pub(crate) use self::node::name_of as node_name;
use self::rbac::{Held, Rbac};
pub(crate) use self::rbac::{install_defaults, minor_of_roles};
use self::webhook::Webhook;
use crate::access::AccessHandle;
use crate::access::digest_cache::DigestCache;
use crate::base::StartError;

pub(crate) struct AuthorizerChain {
    /// Each link with its name.
    chain: Vec<(String, Link)>,
    /// It runs whatever the chain is, since nobody may write a role that grants more than their own roles do.
    rbac: Rbac,
    /// By a user's name, how they last impersonated.
    usual_grants: DigestCache<Grant>,
}

enum Link {
    AlwaysAllow,
    AlwaysDeny,
    Node(Nodes),
    Rbac,
    Webhook(Box<Webhook>),
}

/// What a user may do, as far as the authorizers can list it.
#[derive(Default)]
struct Rights {
    rules: Vec<Rule>,
    incomplete: bool,
    errors: Vec<String>,
}

/// The reviews, and the checks on writes to roles and bindings.
pub(crate) fn add_behaviours(behaviours: &mut Behaviours, access: &AccessHandle) {
    reviews::add_to(behaviours, access);
    rbac::guard(behaviours, access);
}

impl AuthorizerChain {
    /// Returns once the roles and bindings are loaded.
    pub(crate) async fn start(
        config: &AuthorizationConfig,
        runtime: &Runtime,
        registry: &Arc<Registry>,
    ) -> Result<Self, StartError> {
        let link = |step| match step {
            Step::AlwaysAllow => Link::AlwaysAllow,
            Step::AlwaysDeny => Link::AlwaysDeny,
            Step::Node => Link::Node(Nodes::new(registry)),
            Step::Rbac => Link::Rbac,
            Step::Webhook(settings) => Link::Webhook(Box::new(Webhook::new(*settings))),
        };
        let chain = config.steps()?.into_iter().map(|(name, step)| (name, link(step))).collect();
        let rbac = Rbac::start(runtime, registry).await.map_err(|error| StartError::Bootstrap(error.into()))?;
        Ok(AuthorizerChain { chain, rbac, usual_grants: DigestCache::new() })
    }

    /// The first opinion stands. An authorizer that fails ends the chain, since it might have denied.
    pub(crate) async fn decide(&self, access_request: &AccessRequest<'_>) -> Decision {
        if is_master(access_request.user) || kubelet_client::is_own_kubelet_call(access_request) {
            return Decision::allow("");
        }
        let (mut reasons, mut errors) = (Vec::new(), Vec::new());
        for (name, link) in &self.chain {
            // The boxes keep the future of every request small.
            let decision = match link {
                Link::AlwaysAllow => Decision::allow(""),
                Link::AlwaysDeny => Decision::no_opinion("Everything is forbidden."),
                Link::Node(nodes) => match node::name_of(access_request.user) {
                    Some(node) => Box::pin(nodes.decide(node, access_request)).await,
                    None => continue,
                },
                Link::Rbac => self.rbac.decide(access_request).await,
                Link::Webhook(webhook) => Box::pin(webhook.decide(access_request)).await,
            };
            if decision.verdict != Verdict::NoOpinion {
                return decision;
            }
            reasons.extend((!decision.reason.is_empty()).then(|| format!("{name}: {}", decision.reason)));
            if !decision.error.is_empty() {
                errors.push(decision.error);
                if !matches!(link, Link::Webhook(webhook) if webhook.may_fail()) {
                    break;
                }
            }
        }
        Decision { verdict: Verdict::NoOpinion, reason: reasons.join("\n"), error: as_one(errors) }
    }

    async fn rights(&self, user: &User, namespace: &str) -> Rights {
        let mut rights = Rights::default();
        for (_, link) in &self.chain {
            let obstacle = match link {
                Link::AlwaysDeny => continue,
                Link::AlwaysAllow => {
                    rights.rules.extend(Rule::everything());
                    continue;
                }
                Link::Node(_) if node::name_of(user).is_none() => continue,
                Link::Node(_) => "node authorizer does not support user rule resolution".to_owned(),
                Link::Webhook(_) => "webhook authorizer does not support user rule resolution".to_owned(),
                Link::Rbac => match self.rbac.held(user, namespace).await {
                    Ok(Held { rules, unresolved }) => {
                        rights.rules.extend(rules);
                        rights.errors.extend(unresolved);
                        continue;
                    }
                    Err(error) => error.message,
                },
            };
            rights.incomplete = true;
            rights.errors.push(obstacle);
        }
        rights
    }
}

impl Authorizer for AuthorizerChain {
    fn decide<'a>(&'a self, access_request: &'a AccessRequest<'a>) -> BoxFuture<'a, Decision> {
        Box::pin(AuthorizerChain::decide(self, access_request))
    }
}

/// Several errors in the form that the reference gives them.
fn as_one(mut errors: Vec<String>) -> String {
    errors.sort();
    errors.dedup();
    if errors.len() > 1 { format!("[{}]", errors.join(", ")) } else { errors.pop().unwrap_or_default() }
}
