//! Which release of Kubernetes a server answers as, from its flags and its store.

use coracle_kinds::{Minor, Release, Resource};
use coracle_storage::Store;

use super::Config;
use crate::apis::runtime_config;
use crate::base::StartError;
use crate::persistence::served_version;

fn bad(flag: &'static str, problem: impl ToString) -> StartError {
    StartError::Flag { flag, problem: problem.to_string() }
}

impl Config {
    pub(super) fn emulated_minor(&self) -> Result<Option<Minor>, StartError> {
        self.emulated_version.as_deref().map(str::parse).transpose().map_err(|error| bad("emulated-version", error))
    }

    /// The built-in resources under the chosen release, which the store keeps from here on.
    pub(super) async fn settle_release(&self, store: &Store, is_new: bool) -> Result<Vec<Resource>, StartError> {
        let minor = match self.emulated_minor()? {
            Some(minor) => minor,
            None => served_version::read(store).await?.unwrap_or(match is_new {
                true => Minor::NEWEST,
                false => served_version::UNMARKED,
            }),
        };
        let release = Release::with_gates(minor, &self.feature_gates).map_err(|error| bad("feature-gates", error))?;
        let resources = runtime_config::resources(release, &self.runtime_config)?;
        served_version::record(store, minor, is_new).await?;
        Ok(resources)
    }
}
