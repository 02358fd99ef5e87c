//! Whether a certificate is to be believed, by the rules of Go's crypto/x509.
//!
//! Kubernetes' neighbours make their certificates for Go, and OpenSSL's own verdict differs in both directions. It
//! takes a leaf with its authority's subject for self-signed and refuses `anyExtendedKeyUsage`, but lets MD5 and a bare
//! common name pass. So OpenSSL checks only the signatures, and the rules are here.

mod constraints;
mod handshake;
mod host_name;
mod path;
mod profile;
mod system;

use std::sync::OnceLock;

use openssl::x509::{X509, X509Ref};

pub(crate) use self::handshake::verify_servers;
use self::profile::Profile;

/// The words are Go's, since those are what operators search for.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("certificate signed by unknown authority")]
    UnknownAuthority,
    #[error("certificate has expired or is not yet valid")]
    Expired,
    #[error("cannot verify signature: insecure algorithm {0}")]
    InsecureAlgorithm(String),
    #[error("RSA keys of fewer than 1024 bits are insecure")]
    ShortKey,
    #[error("certificate is not authorized to sign other certificates")]
    NotAnAuthority,
    #[error("too many intermediates for path length constraint")]
    TooLong,
    #[error("certificate specifies an incompatible key usage")]
    Usage,
    #[error("a root or intermediate certificate is not authorized to sign for this name: {0:?}")]
    NameNotPermitted(String),
    #[error("unhandled critical extension")]
    CriticalExtension,
    #[error("certificate relies on legacy Common Name field, use SANs instead")]
    NoNames,
    #[error("certificate is valid for {names}, not {host}")]
    OtherHost { names: String, host: String },
    #[error("malformed certificate")]
    Malformed,
}

#[derive(Clone, Copy)]
pub(crate) enum Usage {
    Server,
    Client,
}

/// The certificates at which a chain may end. Any will do: a root, an intermediate, or the leaf itself.
pub(crate) struct Authorities(OnceLock<Vec<X509>>);

impl Authorities {
    pub(crate) fn new(certificates: Vec<X509>) -> Self {
        Authorities(certificates.into())
    }

    /// They are read on first use, which is slow.
    pub(crate) fn of_system() -> Self {
        Authorities(OnceLock::new())
    }

    /// The certificates in `bundle` that can be read, or the system's if it is empty.
    pub(crate) fn of_bundle(bundle: &[u8]) -> Result<Self, &'static str> {
        let certificates = crate::base::pki::pem::readable_certificates(&String::from_utf8_lossy(bundle));
        match (bundle.is_empty(), certificates.is_empty()) {
            (true, _) => Ok(Authorities::of_system()),
            (false, true) => Err("unable to load root certificates: unable to parse bytes as PEM block"),
            (false, false) => Ok(Authorities::new(certificates)),
        }
    }

    /// Gives the last second in which the chain that was found is valid. `others` came with the leaf, in any order.
    pub(crate) fn verify(&self, leaf: &X509Ref, others: &[&X509Ref], usage: Usage) -> Result<i64, Refusal> {
        path::find(self.0.get_or_init(system::authorities), leaf, others, usage)
    }
}
