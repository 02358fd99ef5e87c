//! Whether a user may do something: `system:masters` always, and anyone else if an authorizer of the chain says so.

mod config;
mod file;
mod node;
mod rbac;
mod reviews;
mod webhook;

use coracle_kinds::User;

use self::config::Step;
pub use self::config::{AuthorizationConfig, AuthorizationMode, AuthorizationWebhookVersion};
use self::node::Nodes;
pub(crate) use self::node::name_of as node_name;
use self::rbac::{Held, Rbac};
pub(crate) use self::rbac::{Rule, install_defaults};
use self::webhook::Webhook;
use super::{Decision, MASTERS, Question, Verdict};
use crate::StartError;
use crate::behaviours::Behaviours;
use crate::host::Host;

pub(crate) struct Authorizer {
    chain: Vec<Link>,
    /// It runs whatever the chain is, since nobody may write a role that grants more than their own roles do.
    rbac: Rbac,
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

pub(crate) fn is_master(user: &User) -> bool {
    user.groups.iter().any(|group| group == MASTERS)
}

/// The reviews, and the checks on writes to roles and bindings.
pub(crate) fn add_behaviours(behaviours: &mut Behaviours) {
    reviews::add_to(behaviours);
    rbac::guard(behaviours);
}

impl Authorizer {
    /// Returns once the roles and bindings are loaded.
    pub(crate) async fn start(host: &Host) -> Result<Self, StartError> {
        let link = |step| match step {
            Step::AlwaysAllow => Link::AlwaysAllow,
            Step::AlwaysDeny => Link::AlwaysDeny,
            Step::Node => Link::Node(Nodes::new(&host.registry)),
            Step::Rbac => Link::Rbac,
            Step::Webhook(settings) => Link::Webhook(Box::new(Webhook::new(*settings))),
        };
        let chain = host.config.authorization.steps()?.into_iter().map(link).collect();
        let rbac = Rbac::start(host).await.map_err(|error| StartError::Bootstrap(error.into()))?;
        Ok(Authorizer { chain, rbac })
    }

    /// The first opinion stands. An authorizer that fails ends the chain, since it might have denied.
    pub(crate) async fn decide(&self, question: &Question<'_>) -> Decision {
        if is_master(question.user) || crate::node::is_own_kubelet_call(question) {
            return Decision::allow("");
        }
        let (mut reasons, mut errors) = (Vec::new(), Vec::new());
        for link in &self.chain {
            // The boxes keep the future of every request small.
            let decision = match link {
                Link::AlwaysAllow => Decision::allow(""),
                Link::AlwaysDeny => Decision::no_opinion("Everything is forbidden."),
                Link::Node(nodes) => match node::name_of(question.user) {
                    Some(node) => Box::pin(nodes.decide(node, question)).await,
                    None => continue,
                },
                Link::Rbac => self.rbac.decide(question).await,
                Link::Webhook(webhook) => Box::pin(webhook.decide(question)).await,
            };
            if decision.verdict != Verdict::NoOpinion {
                return decision;
            }
            reasons.extend(Some(decision.reason).filter(|reason| !reason.is_empty()));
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
        for link in &self.chain {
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

/// Several errors in the form that the reference gives them.
fn as_one(mut errors: Vec<String>) -> String {
    errors.sort();
    errors.dedup();
    if errors.len() > 1 { format!("[{}]", errors.join(", ")) } else { errors.pop().unwrap_or_default() }
}
