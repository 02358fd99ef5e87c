//! Who is asking, and whether they may.

mod authenticate;
mod authorize;
mod client_certificate;
mod question;
mod token_file;

pub(crate) use authenticate::{Authenticator, with_implied_group};
pub(crate) use authorize::Authorizer;
pub(crate) use client_certificate::ClientCertificate;
pub(crate) use question::{About, Decision, Question, ResourceAttributes, Verdict};

/// The group that may do anything.
pub(crate) const MASTERS: &str = "system:masters";
const AUTHENTICATED: &str = "system:authenticated";
const UNAUTHENTICATED: &str = "system:unauthenticated";
pub(crate) const ANONYMOUS: &str = "system:anonymous";
