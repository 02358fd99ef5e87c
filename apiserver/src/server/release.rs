//! Which release of Kubernetes a server answers as, from its flags and its store.

use std::collections::HashSet;

use coracle_kinds::{Minor, Release, Resource};
use coracle_storage::Store;

use super::Config;
use crate::access;
use crate::apis::runtime_config;
use crate::base::StartError;
use crate::persistence::served_version;

fn bad(flag: &'static str, problem: impl ToString) -> StartError {
    StartError::Flag { flag, problem: problem.to_string() }
}

/// The minor of a store that names none. kube-apiserver writes no such name, so its default roles have to tell.
async fn unmarked(store: &Store, is_new: bool) -> Result<Minor, StartError> {
    if is_new {
        return Ok(Minor::NEWEST);
    }
    let mut roles = HashSet::new();
    let mut note = |name: &str, _: &[u8]| _ = roles.insert(name.to_owned());
    let scan = store.scan_stored("clusterroles.rbac.authorization.k8s.io", &mut note).await;
    scan.map_err(|error| bad("emulated-version", format!("it is not given, and the store cannot be read: {error}")))?;
    let minor = access::minor_of_roles(&roles).unwrap_or(served_version::UNMARKED);
    if store.is_shared() {
        tracing::warn!(
            "this etcd has the default roles of {minor}; give --emulated-version if it has had another minor"
        );
    }
    Ok(minor)
}

impl Config {
    fn emulated_minor(&self) -> Result<Option<Minor>, StartError> {
        self.emulated_version.as_deref().map(str::parse).transpose().map_err(|error| bad("emulated-version", error))
    }

    /// Without the store, gates are wrong only if they are so in every minor that it might have.
    pub(super) fn check_release(&self) -> Result<(), StartError> {
        let chosen = self.emulated_minor()?;
        let Err(error) = Release::with_gates(chosen.unwrap_or(Minor::NEWEST), &self.feature_gates) else {
            return Ok(());
        };
        let suit_another =
            chosen.is_none() && Minor::all().any(|minor| Release::with_gates(minor, &self.feature_gates).is_ok());
        if suit_another { Ok(()) } else { Err(bad("feature-gates", error)) }
    }

    /// The built-in resources under the chosen release, which the store keeps from here on.
    pub(super) async fn settle_release(&self, store: &Store, is_new: bool) -> Result<Vec<Resource>, StartError> {
        let minor = match self.emulated_minor()? {
            Some(minor) => minor,
            None => match served_version::read(store).await? {
                Some(minor) => minor,
                None => unmarked(store, is_new).await?,
            },
        };
        let release = Release::with_gates(minor, &self.feature_gates).map_err(|error| bad("feature-gates", error))?;
        let resources = runtime_config::resources(release, &self.runtime_config)?;
        served_version::record(store, minor, is_new).await?;
        Ok(resources)
    }
}
