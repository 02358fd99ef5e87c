//! Whether one user may act as another.
//!
//! The verb `impersonate` on each part of an identity allows any request. A constrained grant is two rights: one to the
//! identity, such as `impersonate:user-info`, and one to the request, such as `impersonate-on:user-info:list`.

use coracle_kinds::rules::domain_path;
use coracle_kinds::rules::names::dns_subdomain;
use coracle_kinds::{Feature, FieldErrors, Release, User};
use coracle_registry::{AccessRequest, ApiError, Decision, MASTERS, ResourceAttributes, account};
use coracle_schema::{Cursor, Path, Value};

use super::{AuthorizerChain, as_one};
use crate::access::{ANONYMOUS, UNAUTHENTICATED, with_implied_group};

const AUTHENTICATION: &str = "authentication.k8s.io";
/// A token that is bound to a pod says where that runs.
const NODE_NAME: &str = "authentication.kubernetes.io/node-name";
const ASSOCIATED_KEYS: &str = "authentication.kubernetes.io/associated-node-keys";
/// From this many groups or extra values on, one question about `*` is tried in place of one about each.
const MANY: usize = 4;

pub(crate) struct Impersonated {
    pub(crate) user: User,
    /// The verb that granted the identity, if it is a constrained one.
    pub(crate) constraint: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Grant {
    AssociatedNode,
    ArbitraryNode,
    ServiceAccount,
    UserInfo,
    Unconstrained,
}

/// What a user's name stands for.
#[derive(Clone, Copy)]
enum Named<'a> {
    Node(&'a str),
    Account { namespace: &'a str, name: &'a str },
    Person,
}

/// One right to a part of an identity.
struct Right<'a> {
    about: ResourceAttributes<'a>,
    /// Why no constrained grant can give it.
    bar: Option<String>,
}

impl Grant {
    fn verb(self) -> &'static str {
        match self {
            Grant::AssociatedNode => "impersonate:associated-node",
            Grant::ArbitraryNode => "impersonate:arbitrary-node",
            Grant::ServiceAccount => "impersonate:serviceaccount",
            Grant::UserInfo => "impersonate:user-info",
            Grant::Unconstrained => "impersonate",
        }
    }

    fn constraint(self) -> Option<&'static str> {
        (self != Grant::Unconstrained).then(|| self.verb())
    }

    /// The constrained grants that could let `actor` be `other`, the narrowest first.
    fn fitting(actor: &User, other: &User) -> &'static [Grant] {
        let runs_on = |node: &str| {
            account::of_user(&actor.name).is_some() && actor.extra.get(NODE_NAME).is_some_and(|names| *names == [node])
        };
        match Named::of(other) {
            Named::Person => &[Grant::UserInfo],
            _ if !(other.uid.is_empty() && other.groups.is_empty() && other.extra.is_empty()) => &[],
            Named::Account { .. } => &[Grant::ServiceAccount],
            Named::Node(node) if runs_on(node) => &[Grant::AssociatedNode, Grant::ArbitraryNode],
            Named::Node(_) => &[Grant::ArbitraryNode],
        }
    }
}

impl<'a> Named<'a> {
    fn of(user: &'a User) -> Self {
        let node = user.name.strip_prefix("system:node:").filter(|name| dns_subdomain(name).is_empty());
        let account = || account::of_user(&user.name).map(|(namespace, name)| Named::Account { namespace, name });
        node.map(Named::Node).or_else(account).unwrap_or(Named::Person)
    }
}

impl AuthorizerChain {
    /// `request` is as its real user sent it. Of several refusals, the first is given.
    pub(crate) async fn impersonate(
        &self,
        request: &AccessRequest<'_>,
        other: User,
        release: Release,
    ) -> Result<Impersonated, ApiError> {
        let actor = request.user;
        let mut grants = Vec::new();
        if release.has(Feature::ConstrainedImpersonation) {
            grants.extend(Grant::fitting(actor, &other));
        }
        grants.push(Grant::Unconstrained);
        // Most actors hold one sort of grant, so the last that served comes first. It is still checked each time.
        let usual = self.usual_grants.get(actor.name.as_bytes());
        grants.sort_by_key(|grant| Some(*grant) != usual);

        let mut refusals = Vec::new();
        for grant in grants {
            if let Err(refusal) = self.check_grant(grant, request, &other, release).await {
                refusals.push(refusal);
                continue;
            }
            if usual != Some(grant) {
                self.usual_grants.insert(actor.name.as_bytes(), grant);
            }
            return Ok(Impersonated { user: with_groups(other, grant), constraint: grant.constraint() });
        }
        Err(refusals.swap_remove(0))
    }

    async fn check_grant(
        &self,
        grant: Grant,
        request: &AccessRequest<'_>,
        other: &User,
        release: Release,
    ) -> Result<(), ApiError> {
        let placeless = (grant == Grant::AssociatedNode).then(|| without_extra_values(request.user));
        let user = placeless.as_ref().unwrap_or(request.user);
        if let Some((_, sort)) = grant.verb().split_once(':') {
            let verb = &format!("impersonate-on:{sort}:{}", request.verb);
            self.require(&AccessRequest { user, verb, about: request.about }).await?;
        }
        for part in rights(grant, other, release) {
            let ask = |about| AccessRequest::resource(user, grant.verb(), about);
            if grant != Grant::Unconstrained {
                if let Some((about, why)) = part.iter().find_map(|right| Some((right.about, right.bar.as_ref()?))) {
                    return Err(ask(about).refusal(&Decision::no_opinion(why)));
                }
                if part.len() >= MANY {
                    let subresource = if part[0].about.subresource.is_empty() { "" } else { "*" };
                    let all = ResourceAttributes { name: "*", subresource, ..part[0].about };
                    if self.decide(&ask(all)).await.allowed() {
                        continue;
                    }
                }
            }
            for right in &part {
                self.require(&ask(right.about)).await?;
            }
        }
        Ok(())
    }

    async fn require(&self, request: &AccessRequest<'_>) -> Result<(), ApiError> {
        let decision = self.decide(request).await;
        if decision.allowed() { Ok(()) } else { Err(request.refusal(&decision)) }
    }
}

/// The right to one's own node is the same on every node, so authorizers are not told which it is.
fn without_extra_values(actor: &User) -> User {
    let mut user = actor.clone();
    user.extra = [(ASSOCIATED_KEYS.to_owned(), actor.extra.keys().cloned().collect())].into();
    user
}

/// The rights to the name, the uid, the groups and the extra values, in the order in which the reference asks.
fn rights(grant: Grant, other: &User, release: Release) -> [Vec<Right<'_>>; 4] {
    let has_constraints = release.has(Feature::ConstrainedImpersonation);
    let detail = |resource, name| ResourceAttributes {
        group: AUTHENTICATION,
        version: "v1",
        resource,
        name,
        ..Default::default()
    };
    let main = |resource, name| match grant {
        Grant::Unconstrained => {
            ResourceAttributes { group: "", version: if has_constraints { "v1" } else { "" }, ..detail(resource, name) }
        }
        _ => detail(resource, name),
    };
    let name = match (Named::of(other), grant) {
        (Named::Node(_), Grant::AssociatedNode) => main("nodes", "*"),
        (Named::Node(node), Grant::ArbitraryNode) => main("nodes", node),
        (Named::Account { namespace, name }, _) => ResourceAttributes { namespace, ..main("serviceaccounts", name) },
        _ => main("users", &other.name),
    };
    let open = |about| Right { about, bar: None };
    let uid = Vec::from_iter((!other.uid.is_empty()).then(|| open(detail("uids", &other.uid))));
    let groups = other.groups.iter().map(|group| Right { about: main("groups", group), bar: group_bar(group) });
    let pairs = other.extra.iter().flat_map(|(key, values)| values.iter().map(move |value| (key, value)));
    let extra = pairs.map(|(key, value)| match extra_bar(key, value).filter(|_| grant != Grant::Unconstrained) {
        None => open(ResourceAttributes { subresource: key, ..detail("userextras", value) }),
        bar => Right { about: detail("userextras", ""), bar },
    });
    let mut parts = [vec![open(name)], uid, groups.collect(), extra.collect()];
    if !has_constraints {
        parts[1..].rotate_left(1);
    }
    parts
}

fn not_allowed(what: &str) -> String {
    format!("impersonating {what} is not allowed")
}

fn group_bar(group: &str) -> Option<String> {
    match group {
        "" => Some(not_allowed("the empty string group")),
        MASTERS => Some(not_allowed("the system:masters group")),
        _ => None,
    }
}

fn extra_bar(key: &str, value: &str) -> Option<String> {
    let (text, mut errors) = (Value::from(key), FieldErrors::default());
    domain_path::validate(&Cursor::untyped(&text).at(Path::from("extra.key")), &mut errors);
    if key.is_empty() {
        Some(not_allowed("the empty string key in extra"))
    } else if !errors.is_empty() {
        let why = as_one(errors.iter().map(ToString::to_string).collect());
        Some(format!("{}: {why}", not_allowed("an invalid key in extra")))
    } else if key != key.to_lowercase() {
        Some(format!("{}: {key:?}", not_allowed("a non-lowercase key in extra")))
    } else {
        value.is_empty().then(|| not_allowed("the empty string value in extra"))
    }
}

/// Adds the groups that the name implies.
fn with_groups(mut other: User, grant: Grant) -> User {
    match (Named::of(&other), grant) {
        (Named::Node(_), Grant::AssociatedNode | Grant::ArbitraryNode) => {
            other.groups = vec!["system:nodes".to_owned()]
        }
        (Named::Account { namespace, .. }, _) if other.groups.is_empty() => {
            other.groups = account::groups(namespace).into();
        }
        _ => {}
    }
    if other.name == ANONYMOUS && !other.groups.iter().any(|group| group == UNAUTHENTICATED) {
        other.groups.push(UNAUTHENTICATED.to_owned());
    }
    with_implied_group(other)
}
