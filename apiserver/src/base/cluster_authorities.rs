//! The authorities that a cluster's own objects tell its clients and backends to trust.

use coracle_schema::Value;
use openssl::nid::Nid;
use openssl::x509::X509;
use serde::{Deserialize, Serialize};

/// A ConfigMap in every namespace.
pub(crate) const ROOT_CA: &str = "kube-root-ca.crt";
/// A ConfigMap in `kube-system`.
pub(crate) const AUTHENTICATION: &str = "extension-apiserver-authentication";
/// Its bundles.
pub(crate) const CLIENTS: &str = "client-ca-file";
pub(crate) const PROXIES: &str = "requestheader-client-ca-file";

/// Bundles in PEM.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Authorities {
    /// Of the API server's certificate.
    servers: String,
    clients: String,
    proxies: String,
}

/// None of a bundle that is damaged.
pub(crate) fn certificates(bundle: &str) -> Vec<X509> {
    X509::stack_from_pem(bundle.as_bytes()).unwrap_or_default()
}

/// Whether a server made this authority for want of a given one.
pub(crate) fn is_generated(authority: &X509) -> bool {
    let mut names = authority.subject_name().entries_by_nid(Nid::COMMONNAME);
    names.any(|name| matches!(name.data().as_slice(), b"coracle-ca" | b"coracle-front-proxy-ca"))
}

impl Authorities {
    /// `find` gives a ConfigMap by its namespace and name.
    pub(crate) async fn read<E, F>(find: impl Fn(&'static str, &'static str) -> F) -> Result<Self, E>
    where
        F: Future<Output = Result<Option<Value>, E>>,
    {
        let root = find("default", ROOT_CA).await?.unwrap_or_default();
        let authentication = find("kube-system", AUTHENTICATION).await?.unwrap_or_default();
        let bundle = |map: &Value, key: &str| map["data"][key].as_str().unwrap_or_default().to_owned();
        Ok(Authorities {
            servers: bundle(&root, "ca.crt"),
            clients: bundle(&authentication, CLIENTS),
            proxies: bundle(&authentication, PROXIES),
        })
    }

    /// Those that `pki/ca.crt` should be among. Replicas add to the clients' bundle, so the servers' says more.
    pub(crate) fn main(&self) -> Vec<X509> {
        certificates(if self.servers.is_empty() { &self.clients } else { &self.servers })
    }

    pub(crate) fn proxies(&self) -> Vec<X509> {
        certificates(&self.proxies)
    }

    pub(crate) fn all(&self) -> Vec<X509> {
        [&self.servers, &self.clients, &self.proxies].into_iter().flat_map(|bundle| certificates(bundle)).collect()
    }
}
