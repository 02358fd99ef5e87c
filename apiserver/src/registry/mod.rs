//! The verbs, written once for every kind. HTTP handlers and the server's own code both come through here.
//!
//! Objects cross this boundary as JSON values in the served version, or as an [`Object`], which is still bytes.

mod call;
mod change;
mod commit;
mod conversions;
mod create;
mod creates;
mod custom;
mod delete;
mod describer;
mod object;
mod pages;
mod read;
pub(crate) mod record;
mod review;
mod scale;
mod sieve;
mod table;
mod undecodable;
mod update;

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use coracle_kinds::{Rejection, Resource};
use coracle_schema::Value;
use coracle_storage::{Collection, Store};
use parking_lot::RwLock;
use tokio::sync::watch;

pub(crate) use call::{Call, FieldValidation, read_dry_run};
pub(crate) use change::{Change, PatchKind};
pub(crate) use create::generate_name;
pub(crate) use custom::CustomResource;
pub(crate) use delete::{DeleteOptions, Deleted};
pub(crate) use object::Object;
pub(crate) use pages::Pages;
pub(crate) use read::{Listing, Selectors};
pub(crate) use record::Envelope;
pub(crate) use review::complete;
pub(crate) use scale::scale_type;
pub(crate) use sieve::Sieve;
use table::Table;
pub(crate) use table::{Derived, ResourceChanges};

use crate::access::Access;
use crate::behaviours::{Behaviour, Behaviours};
use crate::status::{ApiError, Reason, Subject};
use crate::turns::Turns;

/// Every resource that the server offers.
pub(crate) struct Registry {
    store: Store,
    /// Replaced whole when resources come and go.
    table: watch::Sender<Arc<Table>>,
    /// Unset while the server writes its first objects, and again once the store has closed, since it refers back here.
    /// It is an [`Access`]. Naming the type would make this one recursive, and the compiler would then spend minutes
    /// on proving futures `Send`.
    access: RwLock<Option<Arc<dyn Any + Send + Sync>>>,
    pub(crate) creates: creates::Creates,
}

struct Served {
    resource: Arc<Resource>,
    /// All the resources that share these objects, this one included.
    faces: Vec<Arc<Resource>>,
    collection_name: String,
    collection: Collection,
    behaviour: Option<Arc<dyn Behaviour>>,
    ttl: Option<Duration>,
    custom: Option<CustomResource>,
    /// Writers that lost a race take turns, by key, instead of racing each other again.
    turns: Turns<8>,
}

/// One resource, ready for any verb. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Endpoint {
    registry: Arc<Registry>,
    served: Arc<Served>,
}

/// The name of a resource's collection in the store: `pods`, `deployments.apps`. It is part of the disk format.
pub(crate) fn collection_name(resource: &Resource) -> String {
    let group = resource.stored_api_version.rsplit_once('/').map_or("", |(group, _)| group);
    Subject { group, kind: &resource.plural, name: "" }.qualified()
}

impl Registry {
    pub(crate) fn new(
        store: Store,
        resources: Vec<Resource>,
        behaviours: &Behaviours,
        event_ttl: Duration,
    ) -> Arc<Self> {
        let named: Vec<(String, Arc<Resource>)> =
            resources.into_iter().map(|resource| (collection_name(&resource), Arc::new(resource))).collect();
        let served = named.iter().map(|(name, resource)| {
            let faces: Vec<Arc<Resource>> =
                named.iter().filter(|(other, _)| other == name).map(|(_, face)| face.clone()).collect();
            let expires = faces.iter().any(|face| face.expires) && !event_ttl.is_zero();
            Arc::new(Served {
                behaviour: behaviours.get(name),
                ttl: expires.then_some(event_ttl),
                ..Served::new(&store, name, resource, &faces)
            })
        });
        let table = watch::Sender::new(Arc::new(Table::new(served.collect(), 0)));
        Arc::new(Registry { store, table, access: RwLock::default(), creates: Default::default() })
    }

    pub(crate) fn set_access(&self, access: Option<Arc<Access>>) {
        *self.access.write() = access.map(|access| access as _);
    }

    fn gates(&self) -> Option<Arc<Access>> {
        self.access.read().clone()?.downcast().ok()
    }

    pub(crate) fn access(&self) -> Result<Arc<Access>, ApiError> {
        self.gates().ok_or_else(|| ApiError::new(Reason::ServiceUnavailable, "the server is not serving"))
    }

    pub(crate) fn resource_changes(&self) -> ResourceChanges {
        ResourceChanges(self.table.subscribe())
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    pub(crate) fn endpoint(self: &Arc<Self>, api_version: &str, plural: &str) -> Result<Endpoint, ApiError> {
        let table = self.table.borrow();
        let served =
            table.index.get(api_version).and_then(|by_plural| by_plural.get(plural)).ok_or_else(ApiError::no_route)?;
        Ok(Endpoint { registry: self.clone(), served: served.clone() })
    }

    pub(crate) fn find(self: &Arc<Self>, wanted: impl Fn(&Resource) -> bool) -> Option<Endpoint> {
        let served = self
            .table
            .borrow()
            .resources
            .iter()
            .find(|served| served.is_offered() && wanted(&served.resource))?
            .clone();
        Some(Endpoint { registry: self.clone(), served })
    }

    /// One endpoint for each set of stored objects: that of the version in which they are stored.
    pub(crate) fn collections(self: &Arc<Self>) -> impl Iterator<Item = Endpoint> {
        self.those(Served::is_main_face)
    }

    /// The one of [`Self::collections`] that has this name.
    pub(crate) fn collection(self: &Arc<Self>, name: &str) -> Option<Endpoint> {
        let table = self.table.borrow();
        let served = table.resources.iter().find(|served| served.collection_name == name && served.is_main_face())?;
        Some(Endpoint { registry: self.clone(), served: served.clone() })
    }

    pub(crate) fn endpoints(self: &Arc<Self>) -> impl Iterator<Item = Endpoint> {
        self.those(Served::is_offered)
    }

    fn those(self: &Arc<Self>, wanted: fn(&Served) -> bool) -> impl Iterator<Item = Endpoint> {
        let resources: Vec<_> = self.table.borrow().resources.iter().filter(|served| wanted(served)).cloned().collect();
        resources.into_iter().map(|served| Endpoint { registry: self.clone(), served })
    }
}

impl Served {
    fn new(store: &Store, collection_name: &str, resource: &Arc<Resource>, faces: &[Arc<Resource>]) -> Self {
        let stored = faces.iter().find(|face| face.conversion.is_none()).unwrap_or(resource);
        Served {
            resource: resource.clone(),
            faces: faces.to_vec(),
            collection_name: collection_name.to_owned(),
            collection: store.collection(collection_name, Arc::new(describer::Describer::of(stored))),
            behaviour: None,
            ttl: None,
            custom: None,
            turns: Turns::new(),
        }
    }

    fn is_offered(&self) -> bool {
        self.resource.custom.as_ref().is_none_or(|version| version.served)
    }

    fn is_main_face(&self) -> bool {
        self.resource.api_version == self.resource.storage_api_version()
    }
}

impl Endpoint {
    pub(crate) fn resource(&self) -> &Resource {
        &self.served.resource
    }

    pub(crate) fn registry(&self) -> &Arc<Registry> {
        &self.registry
    }

    /// Tells this resource from the others that share its objects.
    pub(crate) fn face(&self) -> u8 {
        self.served.faces.iter().take_while(|face| !Arc::ptr_eq(face, &self.served.resource)).count() as u8
    }

    pub(crate) fn collection_name(&self) -> &str {
        &self.served.collection_name
    }

    /// The stored bytes, for watching. Writing to it skips every rule.
    pub(crate) fn collection(&self) -> &Collection {
        &self.served.collection
    }

    pub(crate) fn subject<'a>(&'a self, name: &'a str) -> Subject<'a> {
        Subject::resource(self.resource(), name)
    }

    /// An object as a value in this endpoint's version.
    pub(crate) fn value(&self, object: &Object) -> Result<Value, ApiError> {
        self.resource().to_served(object.stored_value(self.resource())?).map_err(ApiError::internal)
    }

    fn key(&self, namespace: &str, name: &str) -> String {
        if self.resource().namespaced { [namespace, "/", name].concat() } else { name.to_owned() }
    }

    fn rejected<'a>(&'a self, name: &'a str) -> impl Fn(Rejection) -> ApiError + 'a {
        move |rejection| ApiError::rejected(self.resource(), name, rejection)
    }
}

/// The namespace, empty for a cluster-scoped object, and the name in a storage key.
pub(crate) fn split_key(key: &str) -> (&str, &str) {
    key.split_once('/').unwrap_or(("", key))
}

/// A string in an object's `metadata`, or the empty string.
pub(crate) fn meta<'a>(object: &'a Value, field: &str) -> &'a str {
    object["metadata"][field].as_str().unwrap_or_default()
}
