//! The verbs, written once for every kind. HTTP handlers and the server's own code both come through here.
//!
//! Objects cross this boundary as JSON values in the served version, or as an [`Object`], which is still bytes.

pub mod account;
mod admission;
mod audit;
mod authorization;
mod behaviour;
mod call;
mod change;
mod commit;
mod conversions;
mod create;
mod creates;
mod custom;
mod delete;
mod describer;
mod exemption;
mod gates;
mod late_defaults;
pub mod long_work;
mod lookup;
mod object;
mod pages;
mod read;
pub mod record;

mod field_filter;
mod review;
mod rule;
mod scale;
pub mod status;
mod stored;
mod table;
mod turns;
mod undecodable;
mod update;

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use coracle_kinds::{Rejection, Release, Resource};
use coracle_schema::Value;
use coracle_storage::{Collection, Slot, Store};
use parking_lot::RwLock;
use tokio::sync::broadcast;

pub use admission::{Admission, Charges, Operation, Request};
pub use audit::{Audit, AuditTrail};
pub use authorization::{About, AccessRequest, Authorizer, Decision, MASTERS, ResourceAttributes, Verdict, is_master};
pub use behaviour::{Behaviour, Behaviours, Transaction};
pub use call::{Call, FieldValidation, read_dry_run};
pub use change::{Change, PatchKind};
pub use commit::{LIFECYCLE_FIELDS, MAX_BODY_BYTES};
pub use create::{ensure, generate_name};
pub use creates::CREATE_GRACE;
pub use custom::{Converter, CustomResource};
pub use delete::{DeleteOptions, Deleted};
use exemption::Skips;
pub use exemption::{Exempt, Exemption};
pub use field_filter::FieldFilter;
use gates::Gates;
pub use lookup::Source;
pub use object::{Derivation, Object};
pub use pages::Pages;
pub use read::{Listing, Selectors};
pub use record::Envelope;
pub use review::complete;
pub use rule::{Right, Rule, missing_rights};
pub use scale::scale_type;
pub use status::{ApiError, Reason, Subject, unless_gone};
pub use stored::Stored;
use table::Table;
pub use table::{Derived, ResourceChange, ResourceChanges};
pub use turns::Turns;

/// How long an Event lives, unless the server is told otherwise.
pub const DEFAULT_EVENT_TTL: Duration = Duration::from_secs(60 * 60);

/// Every resource that the server offers.
pub struct Registry {
    store: Store,
    release: Release,
    table: RwLock<Table>,
    changes: broadcast::Sender<Arc<ResourceChange>>,
    editions: AtomicU32,
    gates: RwLock<Gates>,
    creates: creates::Creates,
}

struct Served {
    resource: Arc<Resource>,
    /// All the resources that share these objects, this one included.
    versions: Vec<Arc<Resource>>,
    collection_name: String,
    /// Tells what is derived from objects for this resource from that for any other, and for its earlier definitions.
    edition: u32,
    stored: Stored,
    behaviour: Option<Arc<dyn Behaviour>>,
    ttl: Option<Duration>,
    custom: Option<CustomResource>,
    /// Writers that lost a race take turns, by key, instead of racing each other again.
    turns: Turns<8>,
}

/// One resource, ready for any verb. Cheap to clone.
#[derive(Clone)]
pub struct Endpoint {
    registry: Arc<Registry>,
    served: Arc<Served>,
    skips: Skips,
}

/// The name of a resource's collection in the store: `pods`, `deployments.apps`. It is part of the disk format.
pub fn collection_name(resource: &Resource) -> String {
    let group = resource.stored_api_version.rsplit_once('/').map_or("", |(group, _)| group);
    Subject { group, kind: &resource.plural, name: "" }.qualified()
}

impl Registry {
    /// Its writes skip admission until [`Self::finish_bootstrap`].
    pub fn new(store: Store, resources: Vec<Resource>, behaviours: &Behaviours, event_ttl: Duration) -> Arc<Self> {
        let release = resources.first().map(|resource| resource.release).unwrap_or_default();
        let named: Vec<(String, Arc<Resource>)> =
            resources.into_iter().map(|resource| (collection_name(&resource), Arc::new(resource))).collect();
        let editions = AtomicU32::new(0);
        let served = named.iter().map(|(name, resource)| {
            let versions: Vec<Arc<Resource>> =
                named.iter().filter(|(other, _)| other == name).map(|(_, version)| version.clone()).collect();
            let expires = versions.iter().any(|version| version.expires) && !event_ttl.is_zero();
            Arc::new(Served {
                behaviour: behaviours.get(name),
                ttl: expires.then_some(event_ttl),
                ..Served::new(&store, &editions, name, resource, &versions)
            })
        });
        let (table, changes) = (RwLock::new(Table::new(served.collect())), ResourceChanges::channel());
        let gates = RwLock::new(Gates::Bootstrapping);
        Arc::new(Registry { store, release, table, changes, editions, gates, creates: Default::default() })
    }

    /// Whether other servers may be writing to the store.
    pub fn is_shared(&self) -> bool {
        self.store.is_shared()
    }

    pub fn resource_changes(&self) -> ResourceChanges {
        ResourceChanges(self.changes.subscribe())
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn release(&self) -> Release {
        self.release
    }

    /// For the server's own use, so it also finds a built-in resource that is switched off.
    pub fn endpoint(self: &Arc<Self>, api_version: &str, plural: &str) -> Result<Endpoint, ApiError> {
        self.offered_endpoint(api_version, plural).or_else(|no_route| {
            let is_wanted = |it: &&Arc<Served>| it.resource.plural == plural && it.resource.api_version == api_version;
            Ok(self.endpoint_of(self.table.read().built_in().iter().find(is_wanted).ok_or(no_route)?.clone()))
        })
    }

    /// One that clients can reach.
    pub fn offered_endpoint(self: &Arc<Self>, api_version: &str, plural: &str) -> Result<Endpoint, ApiError> {
        let table = self.table.read();
        let served = table.offered(api_version).and_then(|by_plural| by_plural.get(plural));
        Ok(self.endpoint_of(served.ok_or_else(ApiError::no_route)?.clone()))
    }

    /// A served resource of this version: one of this kind, or any.
    pub fn endpoint_in(self: &Arc<Self>, api_version: &str, kind: Option<&str>) -> Option<Endpoint> {
        let table = self.table.read();
        let is_wanted = |served: &&Arc<Served>| kind.is_none_or(|kind| served.resource.kind == kind);
        Some(self.endpoint_of(table.offered(api_version)?.values().find(is_wanted)?.clone()))
    }

    /// One endpoint for each set of stored objects: that of the version in which they are stored.
    pub fn collections(self: &Arc<Self>) -> impl Iterator<Item = Endpoint> {
        self.those(Served::is_storage_version)
    }

    /// The one of [`Self::collections`] that has this name.
    pub fn collection(self: &Arc<Self>, name: &str) -> Option<Endpoint> {
        Some(self.endpoint_of(self.table.read().collection(name)?.clone()))
    }

    pub fn endpoints(self: &Arc<Self>) -> impl Iterator<Item = Endpoint> {
        self.those(Served::is_offered)
    }

    fn endpoint_of(self: &Arc<Self>, served: Arc<Served>) -> Endpoint {
        Endpoint { registry: self.clone(), served, skips: Skips::Nothing }
    }

    fn those(self: &Arc<Self>, wanted: fn(&Served) -> bool) -> impl Iterator<Item = Endpoint> {
        let resources: Vec<_> = self.table.read().all().filter(|served| wanted(served)).cloned().collect();
        resources.into_iter().map(|served| self.endpoint_of(served))
    }
}

impl Served {
    fn new(
        store: &Store,
        editions: &AtomicU32,
        collection_name: &str,
        resource: &Arc<Resource>,
        versions: &[Arc<Resource>],
    ) -> Self {
        let stored = versions.iter().find(|version| version.conversion.is_none()).unwrap_or(resource);
        Served {
            resource: resource.clone(),
            versions: versions.to_vec(),
            collection_name: collection_name.to_owned(),
            edition: editions.fetch_add(1, Ordering::Relaxed),
            stored: Stored(store.collection(collection_name, Arc::new(describer::Describer::of(stored)))),
            behaviour: None,
            ttl: None,
            custom: None,
            turns: Turns::default(),
        }
    }

    fn is_offered(&self) -> bool {
        self.resource.served && self.resource.custom.as_ref().is_none_or(|version| version.served)
    }

    fn is_storage_version(&self) -> bool {
        self.resource.api_version == self.resource.storage_api_version()
    }
}

impl Endpoint {
    pub fn resource(&self) -> &Resource {
        &self.served.resource
    }

    pub fn registry(&self) -> &Arc<Registry> {
        &self.registry
    }

    /// Where a stored object keeps what has been derived from it for this resource.
    pub fn slot(&self, derivation: Derivation) -> Slot {
        let Served { versions, resource, edition, .. } = &*self.served;
        let position = versions.iter().take_while(|version| !Arc::ptr_eq(version, resource)).count();
        Slot { form: derivation as u8 | (position as u8) << 3, edition: *edition }
    }

    pub fn collection_name(&self) -> &str {
        &self.served.collection_name
    }

    fn collection(&self) -> &Collection {
        &self.served.stored.0
    }

    pub fn subject<'a>(&'a self, name: &'a str) -> Subject<'a> {
        Subject::resource(self.resource(), name)
    }

    /// An object as a value in this endpoint's version.
    pub fn value(&self, object: &Object) -> Result<Value, ApiError> {
        self.resource().to_served(object.stored_value(self.resource())?).map_err(ApiError::internal)
    }

    /// That of an object in the store.
    pub fn key(&self, namespace: &str, name: &str) -> String {
        if self.resource().namespaced { [namespace, "/", name].concat() } else { name.to_owned() }
    }

    fn rejected<'a>(&'a self, name: &'a str) -> impl Fn(Rejection) -> ApiError + 'a {
        move |rejection| ApiError::rejected(self.resource(), name, rejection)
    }
}

/// The namespace, empty for a cluster-scoped object, and the name in a storage key.
pub fn split_key(key: &str) -> (&str, &str) {
    key.split_once('/').unwrap_or(("", key))
}

/// A string in an object's `metadata`, or the empty string.
pub fn meta<'a>(object: &'a Value, field: &str) -> &'a str {
    object["metadata"][field].as_str().unwrap_or_default()
}
