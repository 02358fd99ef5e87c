//! CustomResourceDefinitions at work: serves the established ones, settles their names, and deletes their objects.
//!
//! The informer changes the registry before it counts as synced, and requests for custom paths wait for that.
//! So whoever has seen a definition established can use it.

mod cleanup;
mod naming;
mod webhook;

use std::sync::Arc;

use coracle_kinds::Resource;
use coracle_kinds::custom::{CLEANUP_FINALIZER, DefinitionSource};
use coracle_registry::{ApiError, Behaviour, CustomResource, Endpoint, Exemption, Object, Registry, meta, record};
use coracle_runtime::informer::{Informer, Subscription};
use coracle_runtime::{Queue, Runtime};
use coracle_schema::{Value, json};
use coracle_storage::Entry;

use self::naming::Names;
use self::webhook::Webhook;
use crate::net::outbound::Resolver;

pub(crate) const COLLECTION: &str = "customresourcedefinitions.apiextensions.k8s.io";

/// What the server keeps of one definition.
pub(crate) struct Definition {
    name: String,
    group: String,
    requested_names: Value,
    /// `acceptedNames` and `conditions` are read from it.
    status: Value,
    approval: Option<String>,
    awaits_cleanup: bool,
    /// Set once it is established.
    served: Option<(Vec<Resource>, CustomResource)>,
}

/// A deleted definition first gets the finalizer that holds it until its objects are gone.
pub(crate) struct DefinitionBehaviour;

impl Behaviour for DefinitionBehaviour {
    fn terminates_first(&self) -> bool {
        true
    }
}

impl Definition {
    fn read(endpoint: &Endpoint, entry: &Arc<Entry>, resolver: &Resolver) -> Result<Self, ApiError> {
        let object = &endpoint.value(&Object::Stored(entry.clone()))?;
        let (spec, status) = (&object["spec"], &object["status"]);
        let terminating = !meta(object, "deletionTimestamp").is_empty();
        let served = coracle_runtime::conditions::is_true(object, "Established").then(|| {
            let webhook = Webhook::of(&spec["conversion"], resolver).map(|webhook| Arc::new(webhook) as _);
            let identity =
                format!("{}/{}/{}", meta(object, "uid"), object["metadata"]["generation"], status["acceptedNames"]);
            // The cache has these bytes anyway, and they have just been parsed, so that cannot fail.
            let (ty, entry) = (endpoint.resource().stored_ty.clone(), entry.repacked());
            let source: DefinitionSource = Arc::new(move || {
                let entry = entry.repacked();
                record::body(entry.value()).ok().and_then(|text| json::read_stored(text, &ty).ok()).unwrap_or_default()
            });
            let versions = coracle_kinds::custom::resources(object, &source, endpoint.resource().release);
            (versions, CustomResource::new(identity, webhook, terminating))
        });
        let finalizers = object["metadata"]["finalizers"].as_array();
        Ok(Definition {
            name: meta(object, "name").to_owned(),
            group: spec["group"].as_str().unwrap_or_default().to_owned(),
            requested_names: spec["names"].clone(),
            status: status.clone(),
            approval: object["metadata"]["annotations"]["api-approved.kubernetes.io"].as_str().map(str::to_owned),
            awaits_cleanup: terminating && finalizers.is_some_and(|all| all.iter().any(|one| one == CLEANUP_FINALIZER)),
            served,
        })
    }
}

pub(crate) fn start(
    runtime: &Runtime,
    registry: &Arc<Registry>,
    resolver: Resolver,
    exemption: Exemption,
) -> Result<Informer<Definition>, ApiError> {
    let endpoint = registry.endpoint("apiextensions.k8s.io/v1", "customresourcedefinitions")?;
    let (groups, doomed) = (Queue::new(), Queue::new());
    let (registry, queues) = (registry.clone(), (groups.clone(), doomed.clone()));
    let names = Arc::new(Names::default());
    let told = names.clone();
    let informer = Subscription::unparsed("custom-resources", endpoint.clone(), move |endpoint, entry| {
        Definition::read(endpoint, entry, &resolver).map(Some)
    })
    .essential()
    .on_change(move |name, old, new| {
        registry.set_custom(name, new.and_then(|definition| definition.served.clone()));
        told.note(old.map(Arc::as_ref), new.map(Arc::as_ref));
        new.or(old).inspect(|definition| queues.0.add(definition.group.clone()));
        if new.is_some_and(|new| new.awaits_cleanup) {
            queues.1.add(name.to_owned());
        }
    })
    .start(runtime);

    let shared = Arc::new((runtime.clone(), endpoint, informer.clone(), doomed.clone()));
    let naming = shared.clone();
    groups.start(runtime, "custom-resource-names", move |group| {
        let (shared, names) = (naming.clone(), names.clone());
        async move { names.settle(&shared.1, &shared.2, &group).await }
    });
    doomed.start(runtime, "custom-resource-cleanup", move |name| {
        let shared = shared.clone();
        async move { cleanup::finish(&shared.0, &shared.1, &shared.2, &shared.3, exemption, &name).await }
    });
    Ok(informer)
}
