//! Who is asking, and whether they may.

pub(crate) mod account;
mod authenticate;
mod authorize;
mod digest_cache;
mod question;

pub use authenticate::{AuthenticationConfig, OidcConfig, ServiceAccountConfig};
pub(crate) use authenticate::{
    Authenticator, Binding, Bundles, ClientCertificate, Failure, Reference, pem, with_implied_group,
};
pub use authorize::{AuthorizationConfig, AuthorizationMode, AuthorizationWebhookVersion};
pub(crate) use authorize::{Authorizer, Rule, add_behaviours, install_defaults, is_master, node_name};
pub(crate) use question::{About, Decision, Question, ResourceAttributes, Verdict};

/// The group that may do anything.
pub(crate) const MASTERS: &str = "system:masters";
const AUTHENTICATED: &str = "system:authenticated";
pub(crate) const UNAUTHENTICATED: &str = "system:unauthenticated";
pub(crate) const ANONYMOUS: &str = "system:anonymous";
