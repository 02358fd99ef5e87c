//! What a client must trust in order to verify this server.

use coracle_controllers::RootCa;
use openssl::error::ErrorStack;
use openssl::x509::X509;

use super::given::Given;
use crate::base::pki::{Identity, signed};

pub(super) struct RootCaBundle {
    /// The data directory's authority. Then, if a given certificate does not come from it, its anchor.
    pem: String,
    /// The given certificate and its issuers, if there is one.
    chain: Vec<X509>,
}

impl RootCaBundle {
    pub(super) fn new(authority: &Identity, given: Option<&Given>) -> Result<Self, ErrorStack> {
        let chain = given.map(|given| given.chain.clone()).unwrap_or_default();
        let mut pem = authority.certificate.to_pem()?;
        if let Some(given) = given.filter(|_| !anchors(&authority.certificate, &chain)) {
            pem.extend(given.anchor.to_pem()?);
        }
        Ok(RootCaBundle { pem: String::from_utf8_lossy(&pem).into_owned(), chain })
    }
}

impl RootCa for RootCaBundle {
    fn pem(&self) -> &str {
        &self.pem
    }

    fn is_met_by(&self, bundle: &str) -> bool {
        let candidates = || X509::stack_from_pem(bundle.as_bytes()).unwrap_or_default();
        bundle.contains(self.pem.trim())
            || (!self.chain.is_empty() && candidates().iter().any(|candidate| anchors(candidate, &self.chain)))
    }
}

fn anchors(candidate: &X509, chain: &[X509]) -> bool {
    chain.iter().any(|link| link == candidate || signed(candidate, link))
}
