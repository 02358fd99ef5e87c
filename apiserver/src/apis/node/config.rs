//! How kubelets are found, and with which certificates.

use std::path::PathBuf;
use std::time::Duration;

use crate::access::KUBELET_CLIENT;
use crate::base::StartError;
use crate::base::config_file::ConfigFile;
use crate::base::pki::verify::Authorities;
use crate::base::pki::{Identity, pem};
use crate::net::outbound::Credentials;

const NODE_ADDRESS_TYPES: [&str; 5] = ["Hostname", "InternalDNS", "InternalIP", "ExternalDNS", "ExternalIP"];

/// Fields are named after the `--kubelet-*` flags.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct KubeletConfig {
    /// With its key, it takes the place of the generated client certificate.
    pub client_certificate: Option<PathBuf>,
    /// The key of that certificate.
    pub client_key: Option<PathBuf>,
    /// Without it, kubelets' certificates are not checked.
    pub certificate_authority: Option<PathBuf>,
    /// Whether a request for a serving certificate is approved if it names only the Node that made it.
    pub approve_serving_certificates: bool,
    /// The first of these that a Node has is used.
    pub preferred_address_types: Vec<String>,
    /// For a Node whose status names none.
    pub port: u16,
    /// For connecting to a kubelet, the TLS handshake included.
    pub timeout: Duration,
    /// How many logs, commands, port-forwards and proxied requests may be open at once. Zero lifts the limit.
    pub max_streams: usize,
}

impl Default for KubeletConfig {
    fn default() -> Self {
        KubeletConfig {
            client_certificate: None,
            client_key: None,
            certificate_authority: None,
            approve_serving_certificates: false,
            preferred_address_types: NODE_ADDRESS_TYPES.map(str::to_owned).into(),
            port: 10250,
            timeout: Duration::from_secs(5),
            max_streams: 1000,
        }
    }
}

fn bad(flag: &'static str, problem: impl ToString) -> StartError {
    StartError::Flag { flag, problem: problem.to_string() }
}

impl KubeletConfig {
    pub(super) fn check(&self) -> Result<(), StartError> {
        let types = &self.preferred_address_types;
        if types.is_empty() || types.iter().any(|name| !NODE_ADDRESS_TYPES.contains(&name.as_str())) {
            return Err(bad(
                "kubelet-preferred-address-types",
                format!("give some of {}", NODE_ADDRESS_TYPES.join(",")),
            ));
        }
        Ok(())
    }

    pub(super) fn credentials(&self, authority: &Identity) -> Result<Credentials, StartError> {
        let (certificate_file, key_file) = match (&self.client_certificate, &self.client_key) {
            (Some(certificate), Some(key)) => (certificate, key),
            (Some(_), None) => return Err(bad("kubelet-client-certificate", "it needs --kubelet-client-key")),
            (None, Some(_)) => return Err(bad("kubelet-client-key", "it needs --kubelet-client-certificate")),
            (None, None) => return Ok(Credentials::of_identity(authority.issue_client(KUBELET_CLIENT, &[])?)),
        };
        Credentials::of_files(("kubelet-client-certificate", certificate_file), ("kubelet-client-key", key_file))
    }

    pub(super) fn authorities(&self) -> Result<Option<Authorities>, StartError> {
        let Some(path) = &self.certificate_authority else { return Ok(None) };
        Ok(Some(Authorities::new(pem::certificates(&ConfigFile::read("kubelet-certificate-authority", path)?)?)))
    }
}
