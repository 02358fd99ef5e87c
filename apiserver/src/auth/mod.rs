//! Who is asking, and whether they may.

mod authenticate;
mod authorize;
mod client_certificate;
mod token_file;

pub(crate) use authenticate::Authenticator;
pub(crate) use authorize::{authorize, impersonate};
pub(crate) use client_certificate::ClientCertificate;

/// The group that may do anything.
pub(crate) const MASTERS: &str = "system:masters";
const AUTHENTICATED: &str = "system:authenticated";
const UNAUTHENTICATED: &str = "system:unauthenticated";
pub(crate) const ANONYMOUS: &str = "system:anonymous";
