//! `staticManifestsDir`: webhooks and policies that are read from files, and so are out of every client's reach.
//!
//! They are in force before the first request. A change to the files replaces all of a plugin's, or none.

mod files;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
mod objects;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use coracle_kinds::{Feature, Resource};
use coracle_registry::Endpoint;
use coracle_schema::Value;
use parking_lot::RwLock;

use self::files::Files;
use super::Dependencies;
use super::built_in::Settings;
use crate::base::StartError;

const LOOK_INTERVAL: Duration = Duration::from_secs(1);

/// What a plugin has made of the files, as of the last reading that worked.
pub(super) struct Manifests<T>(Arc<RwLock<Arc<T>>>);

/// The plugin's directory, if it has one. That is an error unless the gate is on.
pub(super) fn directory(given: &Dependencies<'_>, plugin: &str, gate: Feature) -> Result<Option<PathBuf>, StartError> {
    match Settings::read(given.config)?.manifest_dirs.remove(plugin) {
        Some(_) if !given.registry.release().has(gate) => Err(StartError::Flag {
            flag: Settings::FLAG,
            problem: format!("the staticManifestsDir of {plugin} requires the {gate:?} feature gate to be enabled"),
        }),
        found => Ok(found),
    }
}

impl<T: Send + Sync + 'static> Manifests<T> {
    /// The files may hold objects of these `endpoints`. `digest` is given valid ones with their defaults, by name.
    pub(super) fn start(
        given: &Dependencies<'_>,
        plugin: &'static str,
        endpoints: &[&Endpoint],
        digest: impl Fn(&[Value]) -> T + Send + Sync + 'static,
    ) -> Result<Option<Self>, StartError> {
        let Some(dir) = directory(given, plugin, Feature::ManifestBasedAdmissionControlConfig)? else {
            return Ok(None);
        };
        let kinds: Vec<Resource> = endpoints.iter().map(|endpoint| objects::rules_for(endpoint.resource())).collect();
        let load = move |files: &Files| objects::read(files, &kinds).map(|all| Arc::new(digest(&all)));
        let refuse = |why: String| StartError::Flag {
            flag: Settings::FLAG,
            problem: format!("cannot load the manifests of {plugin}: {why}"),
        };
        let first = Files::read(&dir).map_err(refuse)?;
        let current = Arc::new(RwLock::new(load(&first).map_err(refuse)?));
        let metrics = given.runtime.metrics.manifests().clone();
        metrics.loaded(plugin, None, &first.hash);

        let (shared, mut in_force, mut seen) = (current.clone(), first.hash.clone(), Ok(first.hash));
        let mut look = move || {
            let found = Files::read(&dir);
            let state = found.as_ref().map(|files| files.hash.clone()).map_err(String::clone);
            if std::mem::replace(&mut seen, state) == seen {
                return;
            }
            match found.and_then(|files| Ok((load(&files)?, files.hash))) {
                Ok((loaded, hash)) => {
                    *shared.write() = loaded;
                    metrics.loaded(plugin, Some(&in_force), &hash);
                    in_force = hash;
                    tracing::info!(plugin, "reloaded the admission manifests");
                }
                Err(error) => {
                    tracing::error!(plugin, error, "the earlier admission manifests stay in force");
                    metrics.failed(plugin);
                }
            }
        };
        given.runtime.spawn(async move {
            loop {
                tokio::time::sleep(LOOK_INTERVAL).await;
                let blocking = tokio::task::spawn_blocking(move || {
                    look();
                    look
                });
                match blocking.await {
                    Ok(returned) => look = returned,
                    Err(error) => {
                        return tracing::error!(plugin, %error, "the admission manifests are no longer watched");
                    }
                }
            }
        });
        Ok(Some(Manifests(current)))
    }
}

impl<T> Manifests<T> {
    pub(super) fn current(&self) -> Arc<T> {
        self.0.read().clone()
    }
}
