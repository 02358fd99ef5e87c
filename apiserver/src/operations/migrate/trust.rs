//! Takes generated authorities out of the ConfigMaps that tell a cluster whom to trust, on its way to etcd.
//!
//! kube-apiserver adds to `extension-apiserver-authentication` and never removes from it, so what was left there
//! would stay trusted for ever. A server that goes on with these keys publishes them again.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use coracle_registry::record;
use coracle_schema::{Members, Type, json};
use coracle_storage::Store;
use openssl::x509::X509;

use super::{Migration, Outcome};
use crate::base::cluster_authorities::{AUTHENTICATION, CLIENTS, PROXIES, ROOT_CA, certificates, is_generated};
use crate::operations::cluster_keys::{may_replace, origin};

const IN_KUBECONFIG: &str = "certificate-authority-data: ";

pub(super) struct Withdrawal {
    /// What the cluster trusted when it came from etcd.
    original: Vec<X509>,
    /// Whether the generated authority has become the cluster's own, which pods must go on trusting.
    is_adopted: bool,
}

/// What becomes of a ConfigMap that names such an authority.
pub(super) enum Withdrawn {
    Changed(Bytes),
    /// It names no other.
    LeftOut,
}

impl Withdrawal {
    pub(super) async fn new(migration: &Migration, store: &Store) -> Outcome<Self> {
        let origin = origin(store).await?;
        let is_adopted = origin.is_none() || may_replace(&migration.data_dir.join("pki"));
        Ok(Withdrawal { original: origin.unwrap_or_default().all(), is_adopted })
    }

    /// `None` if the bundle stays as it is.
    fn filter(&self, bundle: &str) -> Option<String> {
        let (gone, kept): (Vec<_>, Vec<_>) =
            certificates(bundle).into_iter().partition(|one| is_generated(one) && !self.original.contains(one));
        let kept = kept.iter().filter_map(|one| String::from_utf8(one.to_pem().ok()?).ok());
        (!gone.is_empty()).then(|| kept.collect())
    }

    /// `None` if the ConfigMap under `key` stays as it is.
    pub(super) fn apply(&self, key: &str, value: &[u8]) -> Option<Withdrawn> {
        let edit: fn(&Self, &mut Members) -> Option<bool> = match key.split_once('/')? {
            ("kube-system", AUTHENTICATION) => Self::edit_authentication,
            (_, ROOT_CA) if !self.is_adopted => Self::edit_root,
            ("kube-public", "cluster-info") if !self.is_adopted => Self::edit_cluster_info,
            _ => return None,
        };
        let mut object = json::read(record::body(value).ok()?).ok()?;
        if !edit(self, object.get_mut("data")?.as_object_mut()?)? {
            return Some(Withdrawn::LeftOut);
        }
        Some(Withdrawn::Changed(record::assemble(Type::kind("v1", "ConfigMap")?, "v1", object)))
    }

    // Each of these gives `None` if it changes nothing, and otherwise whether the ConfigMap is still of use.

    fn edit_authentication(&self, data: &mut Members) -> Option<bool> {
        let [clients, proxies] = [CLIENTS, PROXIES].map(|key| self.filter(data.get(key)?.as_str()?));
        if proxies.is_some() {
            // The names and the headers are that proxy's too.
            data.retain(|key, _| !key.starts_with("requestheader-"));
        }
        match clients.as_deref() {
            Some("") => drop(data.remove(CLIENTS)),
            Some(rest) => drop(data.insert(CLIENTS.to_owned(), rest.into())),
            None => {}
        }
        clients.or(proxies).map(|_| true)
    }

    fn edit_root(&self, data: &mut Members) -> Option<bool> {
        let bundle = data.get_mut("ca.crt")?;
        *bundle = self.filter(bundle.as_str()?)?.into();
        Some(*bundle != "")
    }

    fn edit_cluster_info(&self, data: &mut Members) -> Option<bool> {
        let kubeconfig = data.get_mut("kubeconfig")?;
        let text = kubeconfig.as_str()?;
        let encoded = text.split_once(IN_KUBECONFIG)?.1.lines().next()?;
        let rest = self.filter(str::from_utf8(&BASE64_STANDARD.decode(encoded).ok()?).ok()?)?;
        *kubeconfig = text.replace(encoded, &BASE64_STANDARD.encode(&rest)).into();
        Some(!rest.is_empty())
    }
}
