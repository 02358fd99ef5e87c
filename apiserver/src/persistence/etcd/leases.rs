//! The keys by which API servers on one etcd say where they are.

use std::net::IpAddr;

use coracle_storage::{At, Collection, Error as StorageError, Selection, Store};

use super::{paths, plain_collection};

/// The collection whose keys are the addresses of the live API servers.
pub(crate) fn leases(store: &Store) -> Collection {
    plain_collection(store, paths::MASTER_LEASES)
}

pub(crate) async fn live_addresses(store: &Store) -> Result<Vec<IpAddr>, StorageError> {
    let entries = leases(store).list(&Selection::all(), At::Present, None).await?.entries;
    Ok(entries.iter().filter_map(|entry| entry.key().parse().ok()).collect())
}
