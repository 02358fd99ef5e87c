//! The flags about the server's certificates.

use std::path::PathBuf;

use clap::{ArgAction, Args};
use coracle::{Component, Config, SniCertKey};

use super::{boolean, list};

#[derive(Args)]
#[command(next_help_heading = "Certificates")]
pub(super) struct TlsFlags {
    /// The serving certificate and then its issuers, read again when it changes [default: one from pki/ca.crt]
    #[arg(long, value_name = "FILE", requires = "tls_private_key_file")]
    tls_cert_file: Option<PathBuf>,
    /// The key of that certificate.
    #[arg(long, value_name = "FILE", requires = "tls_cert_file")]
    tls_private_key_file: Option<PathBuf>,
    /// Where apiserver.crt and apiserver.key are looked for, without those two flags.
    #[arg(long, value_name = "DIR")]
    cert_dir: Option<PathBuf>,
    /// A certificate for the clients that ask for these names, or without them for the names in it. Repeats.
    #[arg(long, value_name = "CERT,KEY[:NAMES]")]
    tls_sni_cert_key: Vec<SniCertKey>,
    /// One more name or address for the generated serving certificate. Repeats.
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    tls_san: Vec<String>,
    /// VersionTLS12 or VersionTLS13 [default: VersionTLS12]
    #[arg(long, value_name = "VERSION")]
    tls_min_version: Option<String>,
    /// The cipher suites for TLS 1.2, by Go's names [default: those with forward secrecy and AEAD]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    tls_cipher_suites: Vec<String>,
    /// The groups for key exchange, by their numbers in TLS, such as 23 for P-256 and 29 for X25519 [default: OpenSSL's]
    #[arg(long, value_name = "NUMBERS", value_delimiter = ',')]
    tls_curve_preferences: Vec<u16>,
    /// Speak only HTTP/1.1.
    #[arg(long, value_name = "BOOL", default_value = "false", value_parser = boolean, action = ArgAction::Set)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    disable_http2_serving: bool,
    /// Keep and renew components/NAME/kubeconfig in the data directory for any of kube-controller-manager,
    /// kube-scheduler, kube-proxy and kubelet:NODE.
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    component_credentials: Vec<Component>,
}

impl TlsFlags {
    pub(super) fn apply(self, config: &mut Config) {
        config.tls.cert_file = self.tls_cert_file;
        config.tls.private_key_file = self.tls_private_key_file;
        config.tls.cert_dir = self.cert_dir;
        config.tls.sni_cert_keys = self.tls_sni_cert_key;
        config.tls.curve_preferences = self.tls_curve_preferences;
        config.tls.disable_http2 = self.disable_http2_serving;
        config.tls.sans = list(self.tls_san);
        config.tls.min_version = self.tls_min_version;
        config.tls.cipher_suites = list(self.tls_cipher_suites);
        config.component_credentials = self.component_credentials;
    }
}
