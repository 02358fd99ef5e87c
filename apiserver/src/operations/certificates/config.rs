//! What can be chosen about the listener's side of TLS.

use std::net::IpAddr;
use std::path::{Path, PathBuf};

use coracle_kinds::rules::names::dns_subdomain;
use ipnet::IpNet;

use crate::base::StartError;
use crate::operations::certificates::{Component, SniCertKey};
use crate::operations::kubeconfig::ClusterName;

/// Fields are named after the `--tls-*` flags.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct TlsConfig {
    /// A serving certificate in place of the generated one, and then its issuers. It is read again when it changes.
    pub cert_file: Option<PathBuf>,
    pub private_key_file: Option<PathBuf>,
    /// `--cert-dir`: where `apiserver.crt` and `apiserver.key` are looked for, unless `cert_file` is given.
    pub cert_dir: Option<PathBuf>,
    pub sni_cert_keys: Vec<SniCertKey>,
    /// More names and addresses for the generated certificate.
    pub sans: Vec<String>,
    /// `VersionTLS12`, which is the default, or `VersionTLS13`.
    pub min_version: Option<String>,
    /// The suites of TLS 1.2, by Go's names. Empty gives those with forward secrecy and AEAD.
    pub cipher_suites: Vec<String>,
    /// The groups for key exchange, by their numbers in TLS. Empty gives OpenSSL's.
    pub curve_preferences: Vec<u16>,
    /// `--disable-http2-serving`.
    pub disable_http2: bool,
}

impl TlsConfig {
    /// Takes the files in `cert_dir` as the given certificate.
    pub(crate) fn look_in_cert_dir(&mut self) {
        let Some(dir) = &self.cert_dir else { return };
        let (certificate, key) = (dir.join("apiserver.crt"), dir.join("apiserver.key"));
        if self.cert_file.is_some() {
            tracing::warn!("--cert-dir is not searched for a certificate, since --tls-cert-file is given");
        } else if certificate.exists() || key.exists() {
            (self.cert_file, self.private_key_file) = (Some(certificate), Some(key));
        } else {
            tracing::warn!("--cert-dir has no apiserver.crt, so the data directory's authority issues a certificate");
        }
    }
}

/// The parts of the server's configuration that certificates depend on, under their names there.
pub(crate) struct Settings<'a> {
    pub(crate) tls: &'a TlsConfig,
    pub(crate) cluster_name: &'a ClusterName,
    pub(crate) component_credentials: &'a [Component],
    pub(crate) client_ca_file: Option<&'a Path>,
    pub(crate) external_hostname: Option<&'a String>,
    pub(crate) bind_address: IpAddr,
    pub(crate) service_cluster_ip_range: &'a [IpNet],
}

fn is_host(name: &str) -> bool {
    let domain = name.strip_prefix("*.").unwrap_or(name).to_ascii_lowercase();
    name.parse::<IpAddr>().is_ok() || dns_subdomain(&domain).is_empty()
}

pub(crate) fn check(config: &Settings<'_>) -> Result<(), StartError> {
    let bad = |flag, problem: String| Err(StartError::Flag { flag, problem });
    match (&config.tls.cert_file, &config.tls.private_key_file) {
        (Some(_), None) => return bad("tls-cert-file", "it needs --tls-private-key-file".to_owned()),
        (None, Some(_)) => return bad("tls-private-key-file", "it needs --tls-cert-file".to_owned()),
        _ => {}
    }
    if let Some(name) = config.tls.sans.iter().find(|name| !is_host(name)) {
        return bad("tls-san", format!("{name:?} is neither a DNS name nor an IP address"));
    }
    let mut sni_names = config.tls.sni_cert_keys.iter().flat_map(|files| &files.names);
    if let Some(name) = sni_names.find(|name| *name != "*" && !is_host(name)) {
        return bad("tls-sni-cert-key", format!("{name:?} is neither a DNS name nor an IP address"));
    }
    let components = config.component_credentials;
    let count = |name| components.iter().filter(|other| other.name() == name).count();
    match components.iter().map(Component::name).find(|&name| count(name) > 1) {
        Some(name) => bad("component-credentials", format!("{name} is listed twice")),
        None => Ok(()),
    }
}
