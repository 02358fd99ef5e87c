//! As whom a client appears.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HeaderValue};
use openssl::x509::X509;

use super::exec_plugin::ExecPlugin;
use super::reloading::Reloading;
use super::{OutboundError, url};
use crate::base::StartError;
use crate::base::config_file::{ConfigFile, text_of};
use crate::base::pki::{Identity, pem};

/// A client certificate with its key, and the certificates that are sent after it.
pub(super) type Chain = (Identity, Vec<X509>);

/// The default is nobody.
#[derive(Default)]
pub(crate) struct Credentials {
    /// Those that never change: a password, or the user to impersonate.
    pub(super) headers: HeaderMap,
    pub(super) token: Option<Reloading<HeaderValue>>,
    pub(super) certificate: Option<Reloading<Chain>>,
    /// Asked only if there is no other credential.
    pub(super) plugin: Option<ExecPlugin>,
}

/// What to show for one request.
#[derive(Clone, Default)]
pub(super) struct Shown {
    pub(super) headers: HeaderMap,
    pub(super) chain: Option<Arc<Chain>>,
}

/// From the PEM of a certificate and of its key.
pub(super) fn chain(contents: &[Vec<u8>]) -> Result<Chain, String> {
    let [certificates, key] = contents else { return Err("a client certificate needs its key".to_owned()) };
    pem::identity_in(&text_of(certificates)?, &text_of(key)?)
}

pub(super) fn bearer(contents: &[Vec<u8>]) -> Result<HeaderValue, String> {
    let token = contents.first().map(|token| token.trim_ascii()).filter(|token| !token.is_empty());
    url::secret_header(&[b"Bearer ", token.ok_or("the token is empty")?].concat()).map_err(|error| error.to_string())
}

impl Credentials {
    pub(crate) fn of_identity(identity: Identity) -> Self {
        Credentials::of_chain((identity, Vec::new()), Vec::new())
    }

    /// Each file comes with the flag that names it.
    pub(crate) fn of_files(certificate: (&'static str, &Path), key: (&'static str, &Path)) -> Result<Self, StartError> {
        let first = pem::identity(&ConfigFile::read(certificate.0, certificate.1)?, &ConfigFile::read(key.0, key.1)?)?;
        Ok(Credentials::of_chain(first, vec![certificate.1.to_owned(), key.1.to_owned()]))
    }

    fn of_chain(first: Chain, files: Vec<PathBuf>) -> Self {
        Credentials { certificate: Some(Reloading::new(first, files, chain)), ..Credentials::default() }
    }

    pub(crate) fn certificate(&self) -> Option<X509> {
        Some(self.certificate.as_ref()?.current().0.certificate.clone())
    }

    pub(super) async fn show(&self) -> Result<Shown, OutboundError> {
        let mut shown =
            Shown { headers: self.headers.clone(), chain: self.certificate.as_ref().map(Reloading::current) };
        if let Some(token) = &self.token {
            shown.headers.entry(AUTHORIZATION).or_insert_with(|| HeaderValue::clone(&token.current()));
        }
        if let Some(plugin) = &self.plugin
            && shown.chain.is_none()
            && !shown.headers.contains_key(AUTHORIZATION)
        {
            let issued = Box::pin(plugin.credential()).await?;
            shown.headers.extend(issued.headers);
            shown.chain = issued.chain;
        }
        Ok(shown)
    }

    /// The server has answered 401.
    pub(super) fn refused(&self) {
        self.plugin.iter().for_each(ExecPlugin::forget);
    }
}
