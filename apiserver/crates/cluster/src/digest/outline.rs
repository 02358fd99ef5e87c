//! The digest of every kind but pods and nodes: enough to tell who has to look at it.

use std::ops::Deref;

use coracle_kinds::selector::LabelSelector;
use coracle_kinds::storage_class;
use coracle_schema::Text;
use coracle_storage::Entry;

use super::{Digest, Index, Interner, Labels, Meta};
use crate::{Document, Kind, key, kinds};

static WITH_SELECTOR: [&Kind; 8] = [
    &kinds::DAEMON_SETS,
    &kinds::DEPLOYMENTS,
    &kinds::DISRUPTION_BUDGETS,
    &kinds::JOBS,
    &kinds::REPLICA_SETS,
    &kinds::REPLICATION_CONTROLLERS,
    &kinds::SERVICES,
    &kinds::STATEFUL_SETS,
];
static WITH_REFERENCES: [&Kind; 6] = [
    &kinds::CLAIMS,
    &kinds::DEVICE_CLAIMS,
    &kinds::DEVICE_SLICES,
    &kinds::SECRETS,
    &kinds::VOLUME_ATTACHMENTS,
    &kinds::VOLUMES,
];

#[derive(Debug)]
pub struct Outline {
    pub meta: Meta,
    /// `None` if it selects nothing.
    pub selector: Option<LabelSelector>,
    references: Box<[(Index, Text)]>,
}

impl Deref for Outline {
    type Target = Meta;

    fn deref(&self) -> &Meta {
        &self.meta
    }
}

impl Outline {
    pub fn selects(&self, labels: &Labels) -> bool {
        self.selector.as_ref().is_some_and(|selector| labels.satisfy(selector))
    }

    /// What it refers to in this way.
    pub fn references(&self, index: Index) -> impl Iterator<Item = &str> {
        self.references.iter().filter(move |(own, _)| *own == index).map(|(_, target)| target.as_str())
    }
}

fn references(object: &Document) -> Vec<(Index, Text)> {
    let named =
        |index, path| object.get(path).opt_str().filter(|name| !name.is_empty()).map(|name| (index, name.into()));
    let unbound = || (Index::UnboundClass, storage_class(&object.root()).unwrap_or_default().into());
    match object.kind.name {
        "PersistentVolumeClaim" => vec![named(Index::Volume, "spec.volumeName").unwrap_or_else(unbound)],
        "PersistentVolume" => vec![object.get("spec.claimRef").present().map_or_else(unbound, |claim| {
            (Index::Claim, key(claim.get("namespace").str(), claim.get("name").str()).into())
        })],
        "VolumeAttachment" => {
            let volume = named(Index::Volume, "spec.source.persistentVolumeName");
            volume.into_iter().chain(named(Index::Node, "spec.nodeName")).collect()
        }
        "ResourceSlice" => Vec::from_iter(named(Index::Pool, "spec.pool.name")),
        "ResourceClaim" => {
            let results = object.get("status.allocation.devices.results").items();
            results.map(|result| (Index::Pool, result.get("pool").str().into())).collect()
        }
        "Service" => {
            let first = object.get("spec.selector").entries().next();
            Vec::from_iter(
                first.map(|(name, value)| (Index::Label, super::label_place(object.namespace(), name, value.str()))),
            )
        }
        "EndpointSlice" => {
            let service = object.labels.get("kubernetes.io/service-name");
            Vec::from_iter(service.map(|name| (Index::Service, object.neighbour(name).into())))
        }
        "Secret" => {
            let account = object.annotation("kubernetes.io/service-account.name");
            Vec::from_iter(account.map(|name| (Index::Account, object.neighbour(name).into())))
        }
        _ => Vec::new(),
    }
}

impl Digest for Outline {
    fn read(object: &Document, interner: &mut Interner) -> Self {
        Outline {
            meta: object.meta.shared(interner),
            selector: WITH_SELECTOR.contains(&object.kind).then(|| object.selector()).flatten(),
            references: references(object).into(),
        }
    }

    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn places(&self) -> Vec<(Index, Text)> {
        self.references.to_vec()
    }

    /// Of Secrets, only tokens matter.
    fn wants(kind: &Kind, entry: &Entry) -> bool {
        const TOKENS: [&str; 2] = ["kubernetes.io/service-account-token", "bootstrap.kubernetes.io/token"];
        *kind != kinds::SECRETS || entry.attributes().field("type").is_some_and(|own| TOKENS.contains(&own))
    }

    fn reads_only_metadata(kind: &Kind) -> bool {
        !WITH_SELECTOR.contains(&kind) && !WITH_REFERENCES.contains(&kind)
    }
}
