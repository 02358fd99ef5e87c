//! The minor of Kubernetes that a store is served as. It lies in the store, so snapshots and replicas share it.

use coracle_kinds::Minor;
use coracle_storage::{Error, Store};

use super::etcd::{paths, plain_collection};
use crate::base::StartError;

/// In [`paths::OWN`]. The value is text such as `1.37`.
pub(crate) const KEY: &str = "emulated-version";
/// That of a store which has objects, no such key and no sign of a later minor: 1.34, which release 0.1.0 served.
pub(crate) const UNMARKED: Minor = Minor::OLDEST;

fn failed(error: Error) -> StartError {
    StartError::Flag { flag: "emulated-version", problem: format!("the store cannot keep the version: {error}") }
}

pub(crate) fn parse(stored: &[u8]) -> Result<Minor, StartError> {
    String::from_utf8_lossy(stored).parse().map_err(|error| StartError::Flag {
        flag: "emulated-version",
        problem: format!("it is not given, and the store's version {error}"),
    })
}

pub(crate) async fn read(store: &Store) -> Result<Option<Minor>, StartError> {
    let stored = plain_collection(store, paths::OWN).get(KEY, None).await.map_err(failed)?;
    stored.map(|stored| parse(stored.value())).transpose()
}

/// Writes nothing if the store is at this version, so that a server starts on a full disk.
pub(crate) async fn record(store: &Store, minor: Minor, is_new: bool) -> Result<(), StartError> {
    let (own, text) = (plain_collection(store, paths::OWN), minor.to_string());
    loop {
        let outcome = match own.get(KEY, None).await.map_err(failed)? {
            None if !is_new && minor == UNMARKED => return Ok(()),
            None => own.create(KEY, text.clone().into(), None).await,
            Some(stored) if **stored.value() == *text.as_bytes() => return Ok(()),
            Some(stored) => own.update(KEY, stored.revision(), text.clone().into(), None).await,
        };
        // Another replica may be starting too.
        if !matches!(outcome, Err(Error::AlreadyExists | Error::Conflict)) {
            return outcome.map(drop).map_err(failed);
        }
    }
}
