//! Takes the cluster's keys along, from a directory that is laid out as kubeadm's is.

use std::path::{Path, PathBuf};

use openssl::pkey::PKey;

use super::{Outcome, refusal};
use crate::base::cluster_authorities::Authorities;
use crate::base::config_file::ConfigFile;
use crate::base::data_dir::{self, Durability};
use crate::base::pki::{pem, signed};

const FLAG: &str = "pki-dir";

/// Files that have been read and checked.
pub(super) struct Keys {
    target: PathBuf,
    /// A key comes before its certificate, which is the order in which a server can take up a half-written pair.
    files: Vec<(String, ConfigFile)>,
}

/// A server rewrites a key in the form that it prefers.
fn is_same(one: &[u8], other: &[u8]) -> bool {
    let key = |pem| PKey::private_key_from_pem_passphrase(pem, b"").ok();
    one == other || key(one).zip(key(other)).is_some_and(|(one, other)| one.public_eq(&other))
}

impl Keys {
    pub(super) fn read(source: &Path, data_dir: &Path, trusted: &Authorities) -> Outcome<Self> {
        let read = |name: String| ConfigFile::read(FLAG, &source.join(&name)).map(|file| (name, file));
        let (trusted, mut files) = (trusted.all(), Vec::new());
        // A cluster without aggregated APIs needs no front proxy.
        let proxy = source.join("front-proxy-ca.crt").exists().then_some("front-proxy-ca");
        for name in std::iter::once("ca").chain(proxy) {
            let (certificate, key) = (read(format!("{name}.crt"))?, read(format!("{name}.key"))?);
            let own = pem::identity(&certificate.1, &key.1)?.0.certificate;
            if name == "ca" && !trusted.is_empty() && !trusted.iter().any(|one| *one == own || signed(one, &own)) {
                return Err(certificate.1.problem("it is not among the authorities that this cluster trusts").into());
            }
            files.extend([key, certificate]);
        }
        let signing_key = read("sa.key".to_owned())?;
        pem::private_key(&signing_key.1)?;
        files.push(signing_key);

        let target = data_dir.join("pki");
        for (name, file) in &files {
            let path = target.join(name);
            if data_dir::read(&path)?.is_some_and(|present| !is_same(&present, file.text().as_bytes())) {
                return Err(refusal(format_args!(
                    "{path:?} is there already, and is not the one in {source:?}; move {target:?} away"
                )));
            }
        }
        Ok(Keys { target, files })
    }

    /// Gives the line for the report.
    pub(super) fn write(self) -> Outcome<String> {
        data_dir::create(&self.target)?;
        for (name, file) in &self.files {
            data_dir::write(&self.target.join(name), file.text().as_bytes(), Durability::Synced)?;
        }
        let names: Vec<&str> = self.files.iter().map(|(name, _)| name.as_str()).collect();
        Ok(format!("Copied to {:?}: {}.", self.target, names.join(", ")))
    }
}
