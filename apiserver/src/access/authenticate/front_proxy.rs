//! The headers in which a front proxy names a user, be it this server or one in front of it.

use std::path::PathBuf;

pub(crate) const USER: &str = "X-Remote-User";
pub(crate) const UID: &str = "X-Remote-Uid";
pub(crate) const GROUP: &str = "X-Remote-Group";
pub(crate) const EXTRA: &str = "X-Remote-Extra-";

/// Fields are named after the `--proxy-client-*` and `--requestheader-*` flags.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct FrontProxyConfig {
    /// With its key, it takes the place of the generated client certificate.
    pub proxy_client_cert_file: Option<PathBuf>,
    pub proxy_client_key_file: Option<PathBuf>,
    /// Authorities of the front proxies that this server and its backends believe.
    pub client_ca_file: Option<PathBuf>,
    /// The common names that such a proxy may have. Empty allows any.
    pub allowed_names: Vec<String>,
    pub username_headers: Vec<String>,
    pub uid_headers: Vec<String>,
    pub group_headers: Vec<String>,
    pub extra_headers_prefix: Vec<String>,
}

impl Default for FrontProxyConfig {
    fn default() -> Self {
        FrontProxyConfig {
            proxy_client_cert_file: None,
            proxy_client_key_file: None,
            client_ca_file: None,
            allowed_names: Vec::new(),
            username_headers: vec![USER.to_owned()],
            uid_headers: vec![UID.to_owned()],
            group_headers: vec![GROUP.to_owned()],
            extra_headers_prefix: vec![EXTRA.to_owned()],
        }
    }
}
