//! A client's certificate and kubeconfig in the data directory.
//!
//! A certificate and its key always share one file, so that one rename replaces both.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use coracle_registry::MASTERS;

use super::Component;
use crate::base::StartError;
use crate::base::data_dir::{self, Durability};
use crate::base::pki::{self, DAY, Identity, Validity};
use crate::operations::kubeconfig::{self, ADMIN_FILE, Cluster, Login, Written};

const PAIR_FILE: &str = "client.pem";
const YEAR: i64 = 365 * DAY;
/// The administrator's kubeconfig is copied to other machines, where nothing renews it.
const LONG_LIFE: i64 = 10 * YEAR;
/// The start of 2026. A clock that shows less has not been set.
const EARLIEST: i64 = 1_767_225_600;

pub(super) struct Credential {
    pub(super) name: &'static str,
    user: String,
    groups: &'static [&'static str],
    life: i64,
    kubeconfig: PathBuf,
    /// Where the certificate and key are, unless they are inside the kubeconfig.
    pair: Option<PathBuf>,
    /// What is on disk, and its last second.
    held: Option<(Identity, i64)>,
    /// What the kubeconfig on disk is known to say.
    cluster: Option<Cluster>,
}

impl Credential {
    pub(super) fn admin(data_dir: &Path, authority: &Identity) -> Self {
        let kubeconfig = data_dir.join(ADMIN_FILE);
        let found = Written::read(&kubeconfig).identity();
        let (name, user, groups) = ("admin", "coracle-admin".to_owned(), &[MASTERS]);
        Credential { name, user, groups, life: LONG_LIFE, kubeconfig, pair: None, held: None, cluster: None }
            .adopt(found, authority)
    }

    pub(super) fn component(data_dir: &Path, component: &Component, authority: &Identity) -> Self {
        let (name, (user, groups)) = (component.name(), component.user_and_groups());
        let directory = data_dir.join("components").join(name);
        let (kubeconfig, pair) = (directory.join("kubeconfig"), directory.join(PAIR_FILE));
        let found = fs::read(&pair).ok().and_then(|pem| Identity::from_pem(&pem, &pem));
        Credential { name, user, groups, life: YEAR, kubeconfig, pair: Some(pair), held: None, cluster: None }
            .adopt(found, authority)
    }

    /// Keeps what an earlier start wrote, so that a start needs no free space.
    fn adopt(mut self, found: Option<Identity>, authority: &Identity) -> Self {
        let is_ours = |found: &Identity| {
            found.names(&self.user, self.groups) && pki::signed(&authority.certificate, &found.certificate)
        };
        self.held = found.filter(is_ours).and_then(|found| {
            let validity = Validity::of(&found.certificate).ok().filter(|validity| validity.first <= 0)?;
            Some((found, validity.last))
        });
        self
    }

    pub(super) fn is_component(&self) -> bool {
        self.pair.is_some()
    }

    /// 0 if there is no certificate.
    pub(super) fn last(&self) -> i64 {
        self.held.as_ref().map_or(0, |(_, last)| *last)
    }

    /// Renews the certificate in the last third of its life. A clock that goes back never shortens one.
    pub(super) fn keep(&mut self, authority: &Identity, cluster: Cluster, now: i64) -> Result<(), String> {
        let is_due = self.last() - now.max(EARLIEST) < self.life / 3;
        if !is_due && self.cluster.as_ref() == Some(&cluster) {
            return Ok(());
        }
        // Without the date, any short life may be over by the time that the clock is set.
        let last = if now < EARLIEST { EARLIEST + LONG_LIFE } else { now + self.life };
        let kept = self.held.clone().filter(|_| !is_due);
        let identity =
            kept.map_or_else(|| Ok((authority.issue_client_until(&self.user, self.groups, last)?, last)), Ok);
        let is_renewal = is_due && self.held.is_some();
        identity.and_then(|identity| self.write(identity, &cluster)).map_err(|error| match error {
            StartError::DataDir { path, source } => format!("cannot write {path:?}: {source}"),
            other => other.to_string(),
        })?;
        if is_renewal {
            tracing::info!(name = self.name, "a certificate was renewed");
        }
        self.cluster = Some(cluster);
        Ok(())
    }

    fn write(&mut self, (identity, last): (Identity, i64), cluster: &Cluster) -> Result<(), StartError> {
        let login = if self.is_component() { Login::File(PAIR_FILE) } else { Login::Inline(&identity) };
        let text = kubeconfig::render(cluster, &self.user, login)?;
        if let Some(pair) = &self.pair {
            replace(pair, &[identity.certificate.to_pem()?, pki::key_to_pem(&identity.key)?].concat())?;
        }
        replace(&self.kubeconfig, text.as_bytes())?;
        self.held = Some((identity, last));
        Ok(())
    }
}

/// Writes unless the file is right already.
fn replace(path: &Path, content: &[u8]) -> Result<(), StartError> {
    let Ok(metadata) = fs::metadata(path) else {
        path.parent().map(data_dir::create).transpose()?;
        // There is nothing to lose, and the next start mends what a power cut leaves.
        return data_dir::replace(path, content, Durability::Disposable).map_err(data_dir::failed(path));
    };
    if metadata.permissions().mode() & 0o777 == 0o600 && fs::read(path).is_ok_and(|stored| stored == content) {
        return Ok(());
    }
    data_dir::rewrite(path, content)
}
