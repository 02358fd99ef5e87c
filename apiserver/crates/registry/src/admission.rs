//! What admission is shown of a write, and what it may do about it.

use std::collections::BTreeMap;
use std::sync::Arc;

use coracle_schema::{Quantity, Value};
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use crate::{ApiError, Call, DeleteOptions, Endpoint};

/// Sees every write twice: before the rules of its kind, and after them. `object` is null for a deletion.
pub trait Admission: Send + Sync {
    /// Whether validation would look at this request at all. If not, nothing is converted for it.
    fn handles(&self, request: &Request<'_>) -> bool;

    fn mutate<'a>(&'a self, request: &'a Request<'a>, object: &'a mut Value) -> BoxFuture<'a, Result<(), ApiError>>;

    fn validate<'a>(&'a self, request: &'a Request<'a>, object: &'a Value) -> BoxFuture<'a, Result<(), ApiError>>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

/// A write under review. Objects are in the version, and of the kind, that the request used: a Scale for `scale`,
/// an Eviction for `eviction`.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub endpoint: &'a Endpoint,
    pub call: &'a Call,
    pub operation: Operation,
    /// Empty while a create with `generateName` is being mutated, and for each deletion of a `deletecollection`.
    pub name: &'a str,
    /// Set for updates and deletions.
    pub old: Option<&'a Value>,
    pub delete_options: Option<&'a DeleteOptions>,
}

/// What a request has paid so far, by the uid of the quota. A write that starts again, after a lost race or with
/// another generated name, pays only the rest.
#[derive(Debug, Clone, Default)]
pub struct Charges(pub Arc<Mutex<Paid>>);

#[derive(Debug, Default)]
pub struct Paid {
    pub by_quota: BTreeMap<String, BTreeMap<String, Quantity>>,
    in_flight: Option<tokio::sync::OwnedRwLockReadGuard<()>>,
}

impl Request<'_> {
    /// Comes before a charge, so that [`crate::Registry::settle_creates`] waits for an update as it does for a create.
    /// Else a quota could be counted again, without this write, between the charge and the commit.
    pub fn announce_charge(&self) {
        if self.operation == Operation::Update {
            let enter = || self.endpoint.registry.creates.enter(&self.call.namespace);
            self.call.charges.0.lock().in_flight.get_or_insert_with(enter);
        }
    }
}
