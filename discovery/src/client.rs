//! Asks a server what it offers. The answer is what was found together with what was not, never one of the two.

use std::fmt::{self, Display};

use futures_util::{StreamExt, stream};

use crate::catalog::{Catalog, Version};
use crate::read::{self, Root};

const JSON: &str = "application/json";
const AGGREGATED_OR_JSON: &str =
    "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";
const CONCURRENT_REQUESTS: usize = 16;

/// How documents are fetched.
pub trait Transport: Sync {
    type Error: Send;

    /// The body of a successful GET of `path` with that `Accept` header. It must bound the time and the size.
    fn get(&self, path: &str, accept: &str) -> impl Future<Output = Result<Vec<u8>, Self::Error>> + Send;
}

#[derive(Debug)]
#[non_exhaustive]
#[must_use]
pub struct Discovered<E> {
    /// Only the group versions that are current.
    pub catalog: Catalog,
    pub failures: Vec<Failure<E>>,
}

#[derive(Debug, thiserror::Error)]
#[error("{scope}: {cause}")]
#[non_exhaustive]
pub struct Failure<E> {
    pub scope: Scope,
    pub cause: Cause<E>,
}

/// What is missing from a result.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// Everything under `/api` or `/apis`.
    Root(&'static str),
    GroupVersion {
        group: String,
        version: String,
    },
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause<E> {
    /// The server itself cannot reach whoever answers for the group version.
    #[error("its discovery is stale")]
    Stale,
    #[error("{0}")]
    Transport(E),
    #[error("the discovery document is unusable: {0}")]
    Malformed(&'static str),
}

impl Display for Scope {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Scope::Root(path) => out.write_str(path),
            Scope::GroupVersion { group, version } if group.is_empty() => write!(out, "{}", version.escape_debug()),
            Scope::GroupVersion { group, version } => {
                write!(out, "{}/{}", group.escape_debug(), version.escape_debug())
            }
        }
    }
}

/// Everything that a server offers: in two requests if it has aggregated discovery, and else one for each version.
pub async fn discover<T: Transport>(transport: &T) -> Discovered<T::Error> {
    let mut found = Discovered { catalog: Catalog::default(), failures: Vec::new() };
    for path in ["/api", "/apis"] {
        match root(transport, path).await {
            Err(cause) => found.failures.push(Failure { scope: Scope::Root(path), cause }),
            Ok(Root::Aggregated(catalog)) => {
                for group in catalog.groups() {
                    for version in &group.versions {
                        let outcome = if version.stale { Err(Cause::Stale) } else { Ok(version.clone()) };
                        found.record(group.name.clone(), version.name.clone(), outcome);
                    }
                }
            }
            Ok(Root::Listed(versions)) => {
                let fetch = |(group, version): (String, String)| async move {
                    let outcome = resource_list(transport, &group, &version).await;
                    (group, version, outcome)
                };
                let mut answers = stream::iter(versions).map(fetch).buffered(CONCURRENT_REQUESTS);
                while let Some((group, version, outcome)) = answers.next().await {
                    found.record(group, version, outcome);
                }
            }
        }
    }
    found
}

/// One group version: from aggregated discovery if it is current there, and else from its own document.
pub async fn discover_version<T: Transport>(
    transport: &T,
    group: &str,
    version: &str,
) -> Result<Version, Cause<T::Error>> {
    if let Ok(Root::Aggregated(catalog)) = root(transport, if group.is_empty() { "/api" } else { "/apis" }).await
        && let Some(found) = catalog.version(group, version).filter(|found| !found.stale)
    {
        return Ok(found.clone());
    }
    resource_list(transport, group, version).await
}

async fn root<T: Transport>(transport: &T, path: &str) -> Result<Root, Cause<T::Error>> {
    read::root(&transport.get(path, AGGREGATED_OR_JSON).await.map_err(Cause::Transport)?).map_err(Cause::Malformed)
}

async fn resource_list<T: Transport>(transport: &T, group: &str, version: &str) -> Result<Version, Cause<T::Error>> {
    let path = read::version_path(group, version).map_err(Cause::Malformed)?;
    let body = transport.get(&path, JSON).await.map_err(Cause::Transport)?;
    Ok(Version::new(version, read::resource_list(&body).map_err(Cause::Malformed)?, false))
}

impl<E> Discovered<E> {
    fn record(&mut self, group: String, version: String, outcome: Result<Version, Cause<E>>) {
        match outcome {
            Ok(found) => self.catalog.set_version(&group, found),
            Err(cause) => self.failures.push(Failure { scope: Scope::GroupVersion { group, version }, cause }),
        }
    }
}
