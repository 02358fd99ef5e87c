//! The flags that say how a front proxy names the user: to this server, and from it to aggregated APIs.

use std::path::PathBuf;

use clap::Args;
use coracle::FrontProxyConfig;

use super::list;

#[derive(Args)]
#[command(next_help_heading = "Front proxies and aggregated APIs")]
pub(super) struct FrontProxyFlags {
    /// The client certificate shown to aggregated APIs [default: one from pki/front-proxy-ca.crt]
    #[arg(long, value_name = "FILE", requires = "proxy_client_key_file")]
    proxy_client_cert_file: Option<PathBuf>,
    /// The key of that certificate.
    #[arg(long, value_name = "FILE", requires = "proxy_client_cert_file")]
    proxy_client_key_file: Option<PathBuf>,
    /// Authorities of front proxies, which may name any user in headers. Read again when it changes.
    #[arg(long, value_name = "FILE")]
    requestheader_client_ca_file: Option<PathBuf>,
    /// The common names that such a proxy may have [default: any]
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    requestheader_allowed_names: Vec<String>,
    /// The headers in which a proxy gives the user's name.
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "X-Remote-User")]
    requestheader_username_headers: Vec<String>,
    /// The headers with the uid.
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "X-Remote-Uid")]
    requestheader_uid_headers: Vec<String>,
    /// The headers with the groups.
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "X-Remote-Group")]
    requestheader_group_headers: Vec<String>,
    /// How the headers with a user's extra values begin.
    #[arg(long, value_name = "PREFIXES", value_delimiter = ',', default_value = "X-Remote-Extra-")]
    requestheader_extra_headers_prefix: Vec<String>,
}

impl FrontProxyFlags {
    pub(super) fn into_config(self) -> FrontProxyConfig {
        let mut config = FrontProxyConfig::default();
        config.proxy_client_cert_file = self.proxy_client_cert_file;
        config.proxy_client_key_file = self.proxy_client_key_file;
        config.client_ca_file = self.requestheader_client_ca_file;
        config.allowed_names = list(self.requestheader_allowed_names);
        config.username_headers = list(self.requestheader_username_headers);
        config.uid_headers = list(self.requestheader_uid_headers);
        config.group_headers = list(self.requestheader_group_headers);
        config.extra_headers_prefix = list(self.requestheader_extra_headers_prefix);
        config
    }
}
