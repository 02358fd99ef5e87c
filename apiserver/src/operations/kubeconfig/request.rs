//! Issues a kubeconfig from a data directory, whether or not a server is using it.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::{ADMIN_FILE, Cluster, ClusterName, Login, Written, check_server, render};
use crate::base::{StartError, pki};

const DEFAULT_SERVER: &str = "https://127.0.0.1:6443";
const MAX_NAME_BYTES: usize = 1024;
/// Keeps the certificate well within what a TLS handshake may carry.
const MAX_SUBJECT_BYTES: usize = 32 << 10;
const BYTES_AROUND_A_NAME: usize = 20;

/// Whom a kubeconfig is for. Its certificate cannot be revoked.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct KubeconfigRequest {
    pub data_dir: PathBuf,
    pub user: String,
    pub groups: Vec<String>,
    /// How long the certificate lasts, by this machine's clock. A day by default.
    pub ttl: Duration,
    /// By default the server in the directory's `admin.kubeconfig`.
    pub server: Option<String>,
    /// By default the one in that file too.
    pub cluster_name: Option<ClusterName>,
}

/// Why no kubeconfig was issued, in one line that is safe to print.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct KubeconfigError(String);

fn check_name(what: &str, name: &str) -> Result<(), String> {
    match name.len() {
        0 => Err(format!("the name of a {what} must not be empty")),
        length if length > MAX_NAME_BYTES => {
            Err(format!("the name of a {what} may have {MAX_NAME_BYTES} bytes at most"))
        }
        _ if name.contains(char::is_control) => Err(format!("the {what} {name:?} has a control character")),
        _ => Ok(()),
    }
}

impl KubeconfigRequest {
    pub fn new(data_dir: impl Into<PathBuf>, user: impl Into<String>) -> Self {
        let ttl = Duration::from_secs(24 * 60 * 60);
        KubeconfigRequest {
            data_dir: data_dir.into(),
            user: user.into(),
            groups: Vec::new(),
            ttl,
            server: None,
            cluster_name: None,
        }
    }

    /// The text of a kubeconfig with a new key. Nothing is written to the directory.
    pub fn issue(&self) -> Result<String, KubeconfigError> {
        self.check().map_err(KubeconfigError)?;
        let authority = pki::find_authority(&self.data_dir.join("pki"), "ca").map_err(|error| match error {
            StartError::DataDir { path, source } => format!("cannot read {path:?}: {source}"),
            other => other.to_string(),
        });
        let missing =
            || format!("{:?} has no pki/ca.crt; name a directory that `coracle serve` has used", self.data_dir);
        let authority = authority.and_then(|found| found.ok_or_else(missing)).map_err(KubeconfigError)?;
        self.sign(&authority).map_err(|error| KubeconfigError(format!("cannot make the certificate: {error}")))
    }

    fn check(&self) -> Result<(), String> {
        check_name("user", &self.user)?;
        self.groups.iter().try_for_each(|group| check_name("group", group))?;
        if self.groups.iter().map(|group| group.len() + BYTES_AROUND_A_NAME).sum::<usize>() > MAX_SUBJECT_BYTES {
            return Err(format!("the groups do not fit in a certificate of {MAX_SUBJECT_BYTES} bytes"));
        }
        if self.ttl.is_zero() {
            return Err("the time to live must be more than 0".to_owned());
        }
        self.server.as_deref().map_or(Ok(()), check_server)
    }

    fn sign(&self, authority: &pki::Identity) -> Result<String, openssl::error::ErrorStack> {
        let own = String::from_utf8_lossy(&authority.certificate.to_pem()?).into_owned();
        // Only the server knows its port, and who signed a certificate that it was given.
        let known =
            Written::read(&self.data_dir.join(ADMIN_FILE)).cluster().filter(|known| known.bundle.contains(&own));
        let mut cluster = known.unwrap_or(Cluster {
            name: ClusterName::default(),
            server: DEFAULT_SERVER.to_owned(),
            bundle: own,
            server_name: None,
        });
        cluster.name = self.cluster_name.clone().unwrap_or(cluster.name);
        if let Some(server) = &self.server {
            cluster = Cluster { server: server.clone(), server_name: None, ..cluster };
        }
        let last = Timestamp::now().as_second().saturating_add_unsigned(self.ttl.as_secs().max(1));
        let groups: Vec<&str> = self.groups.iter().map(String::as_str).collect();
        render(&cluster, &self.user, Login::Inline(&authority.issue_client_until(&self.user, &groups, last)?))
    }
}
